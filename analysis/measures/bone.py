"""What is reported of a vertebral body, and what its heights and its marrow say of the bone's health."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import Annotated, NamedTuple

import numpy as np

from analysis.geometry.levels import LEVELS, USUAL_LEVELS, head_to_foot
from analysis.measures.catalogue import DEGREES, HU, MM, Measure, Unit, percent_of
from analysis.measures.findings import Finding

GRADED_LEVELS = LEVELS[LEVELS.index("T4") : LEVELS.index("L4") + 1]
# Where the front, middle and back heights are taken, in half-depths from the body's middle.
HEIGHT_DEPTHS = (-0.8, 0.0, 0.8)
GRADE_FROM_LOSS_PCT = (20, 25, 40)
# Thicker slices round a body's corners off, so they can show a clear fracture but cannot rule out a mild one.
MAX_SLICE_FOR_MILD_MM = 3.1
MAX_LOSS_ERROR_PCT = 16
# A sound back wall is at least this share of the height that its neighbours lead one to expect.
SOUND_BACK_SHARE = 0.95
# Pickhardt's limits for L1. The levels beside it are nearly as dense, and stand in where it is broken or out of view.
OSTEOPOROSIS_LIKELY_HU = 110
OSTEOPOROSIS_POSSIBLE_HU = 160
DENSITY_LEVELS = ("L1", "T12", "L2")
BONE_CRITERIA = f"a Genant height loss over {GRADE_FROM_LOSS_PCT[0]}%; L1 marrow of {OSTEOPOROSIS_LIKELY_HU} HU or less"
bone_measure = partial(Measure, decimals=0, compared=True, in_dicom=True)
OF_HEIGHT = percent_of("height")


@dataclass(frozen=True)
class Vertebra:
    """One body of a scan. The fields are the columns of vertebrae.csv."""

    level: Annotated[str, Measure("Level", "The vertebra")]
    x_mm: Annotated[float, Measure("x", "The body's centre towards the patient's left (DICOM LPS)", MM)]
    y_mm: Annotated[float, Measure("y", "The body's centre towards the back", MM)]
    z_mm: Annotated[float, Measure("z", "The body's centre towards the head", MM)]
    level_certain: Annotated[bool, Measure("Name certain", "False where the name may be off by a level or more")]
    whole: Annotated[bool, Measure("Whole", "False where the scan cuts the body")]
    front_height_mm: Annotated[
        float | None, bone_measure("Front height", "The body's height at 10% of its depth", MM)
    ] = None
    middle_height_mm: Annotated[
        float | None, bone_measure("Middle height", "The body's height at half its depth", MM)
    ] = None
    back_height_mm: Annotated[
        float | None, bone_measure("Back height", "The body's height at 90% of its depth", MM)
    ] = None
    genant_grade: Annotated[int | None, Measure("Genant grade", "0 to 3, from T4 to L4", in_dicom=True)] = None
    genant_type: Annotated[str | None, Measure("Genant type", "wedge, biconcave or crush")] = None
    trabecular_hu: Annotated[float | None, bone_measure("Trabecular density", "The mean density of the marrow", HU)] = (
        None
    )
    contrast_phase: Annotated[
        str | None, Measure("Contrast", "The phase, as far as the header tells it. Contrast raises the density")
    ] = None
    kvp: Annotated[float | None, Measure("Tube voltage", "From the header", Unit("kV", " kV", "kV"), decimals=0)] = None
    kernel: Annotated[str | None, Measure("Kernel", "The reconstruction's, from the header")] = None
    slice_mm: Annotated[float | None, Measure("Slices", "Their thickness or their spacing, whichever is more", MM)] = (
        None
    )
    height_loss_pct: Annotated[
        float | None,
        bone_measure("Height loss", "The greatest of Genant's three losses", OF_HEIGHT, error="height_loss_error_pct"),
    ] = None
    height_loss_error_pct: Annotated[
        float | None, Measure("Error of the loss", "One standard error", OF_HEIGHT, decimals=0)
    ] = None
    genant_reason: Annotated[str | None, Measure("Why", "Why the body has no grade, or why its grade is in doubt")] = (
        None
    )
    axial_rotation_deg: Annotated[
        float | None,
        bone_measure(
            "Axial rotation", "Of the body's front to the patient's left, against the scanner's axes", DEGREES
        ),
    ] = None
    variant: Annotated[
        str | None, Measure("Variant", "Stub ribs, an extra level, or whatever else is unusual for its name")
    ] = None

    @property
    def name(self) -> str:
        """The level, with a question mark if it is uncertain."""
        return self.level if self.level_certain else f"{self.level}?"

    @property
    def centre_mm(self) -> np.ndarray:
        """The centre in LPS."""
        return np.array([self.x_mm, self.y_mm, self.z_mm])

    @property
    def fracture(self) -> Finding | None:
        """Whether the body is fractured. One that is cut, or outside T4 to L4, has no finding."""
        if not self.whole or self.level not in GRADED_LEVELS:
            return None
        if self.genant_grade is None or self.genant_reason:
            return Finding.NOT_ASSESSABLE
        return Finding.FLAGGED if self.genant_grade else Finding.CLEAR


class Heights(NamedTuple):
    """A body's front, middle and back heights, and their standard errors."""

    mm: np.ndarray
    sd_mm: np.ndarray

    def are_sharp(self, slice_mm: float) -> bool:
        """Say whether the heights are sure enough to report, on slices of that thickness."""
        return slice_mm <= MAX_SLICE_FOR_MILD_MM and bool(100 * self.sd_mm.max() / self.mm.max() < MAX_LOSS_ERROR_PCT)


class Grading(NamedTuple):
    """Genant's verdict on one body. Grade 0 has no type. `reason` says why there is no grade, or doubts it."""

    grade: int | None = None
    type: str | None = None
    loss_pct: float | None = None
    error_pct: float | None = None
    reason: str | None = None


def genant(level: str, heights: Mapping[str, Heights], slice_mm: float) -> Grading:
    """Grade a body by its greatest loss of height. `heights` holds those of each whole body."""
    if level not in GRADED_LEVELS:
        return Grading(reason="Grades are given from T4 to L4.")
    if level not in heights:
        return Grading(reason="The scan cuts this body.")
    (front, middle, back), shares = heights[level].mm, heights[level].sd_mm / heights[level].mm
    expected_mm = _expected_back_mm(level, heights)
    kept = {
        "wedge": (front / back, np.hypot(shares[0], shares[2])),
        "biconcave": (middle / back, np.hypot(shares[1], shares[2])),
        "crush": (back / expected_mm, np.sqrt(2) * shares[2]),
    }
    kind = min(kept, key=kept.__getitem__)
    # Where the back wall has given way too, it hides some of what the front and the middle have lost.
    share = min(kept[kind][0], min(front, middle) / (SOUND_BACK_SHARE * expected_mm))
    loss_pct, error_pct = float(100 * (1 - share)), float(100 * share * kept[kind][1])
    grade = int(np.searchsorted(GRADE_FROM_LOSS_PCT, loss_pct, side="right"))
    graded = Grading(grade, kind if grade else None, loss_pct, error_pct)
    mild_pct, moderate_pct, _ = GRADE_FROM_LOSS_PCT
    if loss_pct - error_pct > moderate_pct:
        return graded
    if slice_mm > MAX_SLICE_FOR_MILD_MM:
        return Grading(reason=f"It shows no clear fracture, but {slice_mm:.1f} mm slices cannot rule one out.")
    if error_pct > MAX_LOSS_ERROR_PCT:
        return Grading(reason="Its endplates are too indistinct to measure.")
    if grade and loss_pct - error_pct < mild_pct:
        return graded._replace(reason=f"Over {mild_pct}% by less than its uncertainty: too close to call.")
    if not grade and loss_pct + error_pct > moderate_pct:
        return graded._replace(reason="Its endplates are too faint to rule a fracture out.")
    return graded


def density_body(vertebrae: Sequence[Vertebra]) -> Vertebra | None:
    """Choose the body whose marrow speaks for the patient: L1, or else one beside it. A collapse packs the marrow."""
    usable = {one.level: one for one in vertebrae if one.trabecular_hu is not None and (one.genant_grade or 0) < 2}
    return next((usable[level] for level in DENSITY_LEVELS if level in usable), None)


def has_low_density(vertebra: Vertebra) -> bool:
    """Say whether a body's marrow makes osteoporosis likely."""
    return vertebra.trabecular_hu is not None and vertebra.trabecular_hu <= OSTEOPOROSIS_LIKELY_HU


def _expected_back_mm(level: str, heights: Mapping[str, Heights]) -> float:
    """The taller of two neighbours on each side, because fractures come in runs."""
    column = head_to_foot([*USUAL_LEVELS, *heights])
    index = column.index(level)
    above, below = (
        [heights[other].mm[2] for other in takewhile(heights.__contains__, side[:2])]
        for side in (column[index - 1 :: -1], column[index + 1 :])
    )
    return (max(above) + max(below)) / 2 if above and below else next(iter(above + below), heights[level].mm[2])
