"""Each segment's ranges, judged against a named criterion."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from analysis.geometry.levels import USUAL_LEVELS, USUAL_POSITIONS
from analysis.measures.findings import Finding
from analysis.measures.motion.criteria import FUSED_ROTATION_DEG, FUSED_TRANSLATION_MM, FUSION, Criteria
from analysis.measures.motion.rows import SegmentFinding
from analysis.measures.motion.segments import Segment, View

MIN_MEAN_TURN_DEG = 4.0
# A gap in the track hides the end of the movement if the angle beside it is this near its extreme.
NEAR_EXTREME_SHARE = 0.15
MAX_HARMLESS_GAP_SHARE = 0.025
MIN_TRACKED_SHARE = 0.6
# No body is deeper than this, so a small enough percentage is within a limit in mm at any scale.
MAX_BODY_DEPTH_MM = 50
# A range is near its limit within this many standard errors.
NEAR_LIMIT_ERRORS = 2
# A spine twists as it bends sideways. From the front, that carries the whole arch across the body like a slide.
FRONTAL_SLIDE_ERRORS = 2
NO_CRITERIA = "No criteria"
NOT_COVERED = "The criteria do not cover this level."
NAME_IN_DOUBT = "The finding depends on which level this is, and the names are uncertain. Confirm or correct them."


@dataclass(frozen=True)
class Judging:
    """What a study's segments are judged by. `doubt` is the reason to give where a vertebra was not followed.

    `film_names` are given where the frames are still films.
    """

    criteria: Criteria
    pixel_mm: float | None
    view: View = "lateral"
    fused: Collection[str] = ()
    doubt: str | None = None
    uncertain_levels: Collection[str] = ()
    film_names: Sequence[str] = ()


@dataclass(frozen=True)
class _Test:
    """One of a segment's ranges against its limit. `ends` are the frames between which it was measured."""

    measure: str
    unit: str
    value: float
    error: float | None
    limit: float
    is_exceeded: bool
    ends: Sequence[int]

    @property
    def is_near(self) -> bool:
        return self.error is not None and abs(self.value - self.limit) <= NEAR_LIMIT_ERRORS * self.error


def judge_segments(segments: Sequence[Segment], judging: Judging) -> list[SegmentFinding]:
    """Give each segment's ranges and finding.

    Where a segment's names are uncertain, its finding stands only if it would under the names above and below too.
    """
    effort_doubt = _doubt_of_the_effort(segments, judging)
    findings = []
    for segment in segments:
        namings = [segment, *(_renamed(segment) if segment.upper in judging.uncertain_levels else ())]
        own, *others = (_judged(one, judging, effort_doubt) for one in namings)
        hangs_on_name = {Finding.FLAGGED, Finding.CLEAR} <= {one.finding for one in (own, *others)}
        if hangs_on_name:
            own = replace(own, finding=Finding.NOT_ASSESSABLE, reason=NAME_IN_DOUBT, near_limit=None)
        findings.append(own)
    return findings


def _doubt_of_the_effort(segments: Sequence[Segment], judging: Judging) -> str | None:
    """Say why the study may not show the patient bending, if it may not."""
    free = [segment for segment in segments if segment.name not in judging.fused]
    # Thoracic segments hardly turn, however far the patient bends.
    judged = [segment for segment in free if segment.name in judging.criteria.rotation_deg] or free
    turns = [turn for segment in judged if (turn := _range(segment.angle_deg)) is not None]
    if not turns:
        return "No level that is free to move was followed, so nothing shows that the patient bent."
    if np.mean(turns) < MIN_MEAN_TURN_DEG:
        return f"The patient barely moved: under {MIN_MEAN_TURN_DEG:g}° a segment on average."
    return None


def _renamed(segment: Segment) -> list[Segment]:
    """The same movement, had it been of the segment above or the one below."""
    places = [USUAL_POSITIONS[segment.upper] + shift for shift in (-1, 1)]
    return [
        replace(segment, upper=USUAL_LEVELS[place], lower=USUAL_LEVELS[place + 1])
        for place in places
        if 0 <= place < len(USUAL_LEVELS) - 1
    ]


def _judged(segment: Segment, judging: Judging, effort_doubt: str | None) -> SegmentFinding:
    pixel_mm = judging.pixel_mm
    rotation = _range(segment.angle_deg)
    finding, reason = _verdict(segment, judging, effort_doubt)
    rotation_sd, translation_sd_px = _errors(segment, judging.view)
    near_limit = None
    if finding != Finding.NOT_ASSESSABLE and rotation_sd is not None:
        doubt = _doubt_of_the_limit(_tests(segment, judging))
        near_limit = doubt is not None
        reason = f"{reason} {doubt}" if doubt else reason
    criteria = FUSION if segment.name in judging.fused else judging.criteria.name
    return SegmentFinding(
        segment=segment.name,
        rotation_range_deg=rotation,
        translation_range_mm=_range(segment.translation_px * pixel_mm) if pixel_mm else None,
        translation_range_pct=_range(segment.translation_pct),
        finding=finding,
        criteria=criteria if judging.view == "lateral" else NO_CRITERIA,
        reason=reason,
        tracked_pct=100 * float(np.isfinite(segment.angle_deg).mean()),
        rotation_sd_deg=rotation_sd,
        translation_sd_mm=translation_sd_px * pixel_mm if translation_sd_px is not None and pixel_mm else None,
        whole_movement=rotation is not None and not (effort_doubt or _missed_an_end(segment.angle_deg)),
        view=judging.view,
        near_limit=near_limit,
    )


def _verdict(segment: Segment, judging: Judging, effort_doubt: str | None) -> tuple[Finding, str]:
    is_fused = segment.name in judging.fused
    if _range(segment.angle_deg) is None:
        return Finding.NOT_ASSESSABLE, judging.doubt or "The two vertebrae were not tracked together with their angles."
    if judging.view == "frontal":
        subject = "The films are" if judging.film_names else "The clip is"
        return Finding.NOT_ASSESSABLE, f"{subject} frontal, and no criteria cover side-bending."
    if not (is_fused or segment.name in judging.criteria.rotation_deg):
        return Finding.NOT_ASSESSABLE, NOT_COVERED
    if excesses := [_excess(test, judging) for test in _tests(segment, judging) if test.is_exceeded]:
        return Finding.FLAGGED, " ".join([*(["The fused level moves."] if is_fused else []), *excesses])
    if _missed_an_end(segment.angle_deg):
        doubt = judging.doubt or "Tracking may have missed the end of the movement."
        return Finding.NOT_ASSESSABLE, f"{doubt} The ranges are lower bounds."
    if effort_doubt:
        return Finding.NOT_ASSESSABLE, effort_doubt
    if not is_fused:
        return Finding.CLEAR, "No limit is exceeded."
    if (
        not judging.pixel_mm
        and (_range(segment.translation_pct) or 0) * MAX_BODY_DEPTH_MM >= 100 * FUSED_TRANSLATION_MM
    ):
        return Finding.NOT_ASSESSABLE, "A fused level's slide is judged in millimetres, and the scale is unknown."
    return Finding.CLEAR, f"The fused level moves by under {FUSED_ROTATION_DEG:g}° and {FUSED_TRANSLATION_MM:g} mm."


def _tests(segment: Segment, judging: Judging) -> list[_Test]:
    """Hold each range that has a limit against it. A fused level need only reach one."""
    is_fused = segment.name in judging.fused
    limit_deg, limit_pct, limit_mm = judging.criteria.limits_of(segment.name, is_fused=is_fused)
    error_deg, error_px = _errors(segment, judging.view)
    tests = []
    for measure, unit, curve, error, scale, limit in (
        ("Rotation", "°", segment.angle_deg, error_deg, 1.0, limit_deg),
        ("Translation", " mm", segment.translation_px, error_px, judging.pixel_mm or np.nan, limit_mm),
        ("Translation", "%", segment.translation_px, error_px, 100 / segment.upper_depth_px, limit_pct),
    ):
        value = _range(curve * scale)
        if value is not None and limit is not None:
            is_exceeded = value > limit or (is_fused and value == limit)
            tests.append(_Test(measure, unit, value, error and error * scale, limit, is_exceeded, _ends(curve)))
    return tests


def _excess(test: _Test, judging: Judging) -> str:
    """Say which limit a range passes, where, and by how much."""
    first, last = test.ends
    names = judging.film_names
    where = f"from {names[first]} to {names[last]}" if names else f"from frame {first} to {last}"
    excess = f"{test.value - test.limit:.1f}{test.unit} over the limit of {test.limit:g}{test.unit}"
    return f"{test.measure} of {test.value:.1f}{test.unit}, {where}, is {excess}."


def _doubt_of_the_limit(tests: Sequence[_Test]) -> str | None:
    """Say that the finding could be the other one, if the ranges that decide it are within their error of a limit."""
    exceeded = [test for test in tests if test.is_exceeded]
    near = [test for test in exceeded or tests if test.is_near]
    if not near or len(near) < len(exceeded):
        return None
    test = near[0]
    return (
        f"This is uncertain: the {test.measure.lower()} of {test.value:.1f} ± {test.error:.1f}{test.unit} is within "
        f"two standard errors of the limit of {test.limit:g}{test.unit}."
    )


def _errors(segment: Segment, view: View) -> tuple[float | None, float | None]:
    """The standard errors of the rotation range in degrees, and of the translation range in px."""
    if segment.errors is None or _range(segment.angle_deg) is None:
        return None, None
    at_turn, at_slide = (np.hypot(*segment.errors[_ends(one)]) for one in (segment.angle_deg, segment.translation_px))
    # A slide that is lost in its noise has its ends anywhere. The true ones are likeliest where the turn has its own.
    slide_px = max(at_turn[0], at_slide[0]) * (FRONTAL_SLIDE_ERRORS if view == "frontal" else 1)
    return float(at_turn[2]), float(slide_px)


def _ends(values: np.ndarray) -> list[int]:
    return sorted([int(np.nanargmin(values)), int(np.nanargmax(values))])


def _range(values: np.ndarray) -> float | None:
    known = values[np.isfinite(values)]
    return float(np.ptp(known)) if len(known) > 1 else None


def _missed_an_end(angle_deg: np.ndarray) -> bool:
    frames = np.flatnonzero(np.isfinite(angle_deg))
    known = angle_deg[frames]
    near_extreme = np.minimum(known - known.min(), known.max() - known) <= NEAR_EXTREME_SHARE * np.ptp(known)
    missing = np.diff(frames, prepend=-1, append=len(angle_deg)) - 1
    gap = missing > MAX_HARMLESS_GAP_SHARE * len(angle_deg)
    # After the track ends, or before it starts, the patient may have gone anywhere.
    open_ended = max(missing[0], missing[-1]) > NEAR_EXTREME_SHARE * len(angle_deg)
    return bool(
        open_ended or len(frames) < MIN_TRACKED_SHARE * len(angle_deg) or (near_extreme & (gap[:-1] | gap[1:])).any()
    )
