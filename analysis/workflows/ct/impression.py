"""What a measured scan shows, in a few sentences, each with its finding."""

from collections.abc import Iterator, Sequence

from analysis.measures.bone import (
    OSTEOPOROSIS_LIKELY_HU,
    OSTEOPOROSIS_POSSIBLE_HU,
    Vertebra,
    density_body,
    has_low_density,
)
from analysis.measures.catalogue import shown
from analysis.measures.curves.angle import Angle
from analysis.measures.curves.sagittal import SAGITTAL_CURVES
from analysis.measures.findings import LOW_DENSITY, OF_CURVES, OF_FRACTURES, Finding
from analysis.workflows.ct.result import SpineResult
from analysis.workflows.ct.sections import angle_text
from analysis.workflows.impression import MEASURED, Line, flagged_first
from analysis.workflows.tables import PELVIS

USUAL_KVP = 120


def impression_of(result: SpineResult) -> list[Line]:
    """Sum up the fractures, the curves, the density, the pelvis and any variants, with what is flagged first."""
    vertebrae = result.vertebrae
    cobb_angles = [angle for angle in result.angles if angle.method == "cobb"]
    largest_first = sorted(cobb_angles, key=lambda angle: -angle.angle_deg)
    return flagged_first(
        [
            *_of_the_fractures(vertebrae),
            *(_of_a_curve(angle, vertebrae) for angle in largest_first if angle.plane == "coronal"),
            *_of_the_density(vertebrae),
            *(_of_a_curve(angle, vertebrae) for angle in cobb_angles if angle.plane == "sagittal"),
            *(
                Line(MEASURED, f"Pelvic incidence {shown(one, 'pelvic_incidence_deg')}.", (one.level,))
                for one in result.rows_of(PELVIS)
            ),
            *(Line(MEASURED, f"{one.name}: {one.variant}.", (one.level,)) for one in vertebrae if one.variant),
        ]
    )


def warnings_of(result: SpineResult) -> list[str]:
    """List what a reader must check first."""
    return [] if result.names_are_certain else ["The level names are uncertain. Check them."]


def _of_the_fractures(vertebrae: Sequence[Vertebra]) -> Iterator[Line]:
    broken = [one for one in vertebrae if one.fracture == Finding.FLAGGED]
    for one in sorted(broken, key=lambda one: (-(one.genant_grade or 0), -(one.height_loss_pct or 0))):
        loss = "" if one.height_loss_pct is None else f", {shown(one, 'height_loss_pct')} of its height lost"
        sentence = f"{one.name}: grade {one.genant_grade} {one.genant_type} fracture{loss}."
        yield Line(OF_FRACTURES[Finding.FLAGGED], sentence, (one.level,))
    by_reason: dict[str, list[Vertebra]] = {}
    for one in vertebrae:
        if one.fracture == Finding.NOT_ASSESSABLE:
            by_reason.setdefault(one.genant_reason or "", []).append(one)
    for reason, some in by_reason.items():
        doubt = "not graded for fractures" if some[0].genant_grade is None else "a fracture is not ruled out"
        sentence = f"{_listed(some, vertebrae)}: {doubt}."
        yield Line(OF_FRACTURES[Finding.NOT_ASSESSABLE], sentence, (some[0].level,), detail=reason)
    if sound := [one for one in vertebrae if one.fracture == Finding.CLEAR]:
        sentence = f"{_listed(sound, vertebrae)}: heights within limits."
        yield Line(OF_FRACTURES[Finding.CLEAR], sentence, (sound[0].level, sound[-1].level))


def _of_a_curve(angle: Angle, vertebrae: Sequence[Vertebra]) -> Line:
    ends = (angle.upper_level, angle.lower_level)
    term = OF_CURVES[angle.finding] if angle.criteria else MEASURED
    if angle.plane == "sagittal":
        name = SAGITTAL_CURVES.get(angle.region or "", "Sagittal angle")
        return Line(term, f"{name}, {angle.levels}: {angle_text(angle)}.", ends, detail=angle.reason)
    name = f"{angle.side} {angle.region} curve".capitalize() if angle.side and angle.region else "Coronal angle"
    detail = angle.reason
    for apex in vertebrae:
        if apex.level == angle.apex_level and (turn_deg := round(apex.axial_rotation_deg or 0)):
            detail += (
                f" Its apex, {apex.name}, is turned {abs(turn_deg)}° to the {'left' if turn_deg > 0 else 'right'}."
            )
    return Line(term, f"{name}, {angle.levels}: {angle_text(angle)}.", ends, detail=detail)


def _of_the_density(vertebrae: Sequence[Vertebra]) -> Iterator[Line]:
    body = density_body(vertebrae)
    if body is None or body.trabecular_hu is None:
        return
    reading = f"{body.name} marrow {shown(body, 'trabecular_hu')}"
    cautions = []
    if body.contrast_phase != "no contrast":
        cautions.append(f"Contrast raises it, and this scan is {_phase_text(body.contrast_phase)}.")
    if body.kvp and body.kvp != USUAL_KVP:
        cautions.append(f"The limits are for {USUAL_KVP} kV, and this scan used {body.kvp:g}.")
    if has_low_density(body):
        term, verdict = LOW_DENSITY, f"osteoporosis is likely at {OSTEOPOROSIS_LIKELY_HU} or less"
    elif body.trabecular_hu <= OSTEOPOROSIS_POSSIBLE_HU:
        term, verdict = MEASURED, f"osteoporosis is possible at {OSTEOPOROSIS_POSSIBLE_HU} or less"
    else:
        term, verdict = MEASURED, f"osteoporosis is unlikely over {OSTEOPOROSIS_POSSIBLE_HU}"
    yield Line(term, f"{reading}: {verdict}.", (body.level,), detail=" ".join(cautions))


def _phase_text(phase: str | None) -> str:
    if phase is None:
        return "of an unknown phase"
    return f"in the {phase}" if phase.endswith("phase") else phase


def _listed(some: Sequence[Vertebra], column: Sequence[Vertebra]) -> str:
    """Name bodies, with each unbroken run as its two ends."""
    runs: list[list[Vertebra]] = []
    for above, one in zip([None, *column], column, strict=False):
        if one in some and above in some:
            runs[-1].append(one)
        elif one in some:
            runs.append([one])
    return ", ".join(run[0].name if len(run) == 1 else f"{run[0].name} to {run[-1].name}" for run in runs)
