"""What is reported of single films. The fields are the columns of films.csv, discs.csv, heights.csv and balance.csv."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from analysis.measures.catalogue import DEGREES, MM, Measure, percent_of
from analysis.measures.curves.angle import FRAME, POSTURE
from analysis.measures.findings import OF_CURVES, Finding
from analysis.measures.motion.rows import OF_ENDPLATE, OF_UPPER_DEPTH, SegmentName

Frame = Annotated[int, FRAME]
Verdict = Annotated[
    Finding, Measure("Finding", "normal, abnormal or not_assessable. The last is never normal", wording=OF_CURVES)
]
Reason = Annotated[str, Measure("Why", "Why the finding is what it is")]
reported = partial(Measure, compared=True, in_dicom=True)


@dataclass(frozen=True)
class FilmFacts:
    """How one film was read."""

    frame: Frame
    view: Annotated[str | None, Measure("View", "frontal or lateral. Empty where the film could not be measured")] = (
        None
    )
    posture: Annotated[str | None, POSTURE] = None
    bend: Annotated[
        str | None, Measure("Bend", "flexion, extension, neutral or bending, or a side that the patient bent to")
    ] = None
    anterior: Annotated[str | None, Measure("Facing", "The side of the picture that the patient faces")] = None
    left: Annotated[str | None, Measure("Patient's left", "The side of the picture that shows the patient's left")] = (
        None
    )
    pixel_mm: Annotated[float | None, Measure("Pixel size", "The size of this film's pixel at the spine", MM, 3)] = None
    scale_source: Annotated[str | None, Measure("Scale", "Where this film's pixel size came from")] = None
    levels: Annotated[str | None, Measure("Levels", "The highest and the lowest marked vertebra")] = None
    level_certain: Annotated[bool, Measure("Names certain", "False where the names may be off by a level or more")] = (
        False
    )


@dataclass(frozen=True)
class FilmDisc:
    """One disc on one lateral film."""

    frame: Frame
    segment: SegmentName
    disc_angle_deg: Annotated[
        float | None, reported("Disc angle", "Between the facing endplates, positive where open in front", DEGREES)
    ]
    disc_front_mm: Annotated[
        float | None, Measure("Front height", "Between the facing front corners", MM, in_dicom=True)
    ]
    disc_back_mm: Annotated[float | None, Measure("Back height", "Between the facing back corners", MM, in_dicom=True)]
    disc_height_pct: Annotated[
        float | None, reported("Disc height, of body depth", "The mean of the two heights", OF_UPPER_DEPTH, 0)
    ]
    slip_mm: Annotated[float | None, reported("Slip", "The back corners' offset, forwards positive", MM)]
    slip_pct: Annotated[
        float | None, reported("Slip, of the endplate", "The back corners' offset, forwards positive", OF_ENDPLATE, 0)
    ]
    slip_grade: Annotated[str | None, Measure("Slip grade", "None under 5%, then Meyerding's grade, or retrolisthesis")]
    finding: Verdict
    reason: Reason


@dataclass(frozen=True)
class FilmBody:
    """One body on one lateral film."""

    frame: Frame
    level: Annotated[str, Measure("Level", "The vertebra")]
    front_height_mm: Annotated[float | None, reported("Body's front height", "Between its front corners", MM, 0)]
    back_height_mm: Annotated[float | None, reported("Body's back height", "Between its back corners", MM, 0)]
    front_height_pct: Annotated[
        float,
        reported("Front height, of the back", "Under 100 where the body is wedged", percent_of("the back height"), 0),
    ]


@dataclass(frozen=True)
class Balance:
    """How the trunk stands on the pelvis, on one film."""

    frame: Frame
    finding: Verdict
    reason: Reason
    sacral_slope_deg: Annotated[
        float | None, reported("Sacral slope", "S1's endplate against the film's horizontal", DEGREES, 0)
    ] = None
    pelvic_tilt_deg: Annotated[
        float | None,
        reported(
            "Pelvic tilt", "The line from the hip axis to the middle of S1's endplate, against the vertical", DEGREES, 0
        ),
    ] = None
    pelvic_incidence_deg: Annotated[
        float | None, reported("Pelvic incidence", "That line against the endplate's normal", DEGREES, 0)
    ] = None
    incidence_less_lordosis_deg: Annotated[
        float | None,
        reported("Incidence less lordosis", "With the lordosis from the top of L1 to the top of S1", DEGREES, 0),
    ] = None
    sagittal_axis_mm: Annotated[
        float | None,
        reported("Sagittal vertical axis", "From S1's back corner forwards to the plumb line from C7's centre", MM, 0),
    ] = None
    coronal_balance_mm: Annotated[
        float | None, reported("Coronal balance", "From the middle of S1 to that plumb line, to either side", MM, 0)
    ] = None
    coronal_side: Annotated[str | None, Measure("Leans to", "The patient's side on which that plumb line falls")] = None
    is_judged: Annotated[bool, Measure("Judged", "True where a limit applies: to a measure of a standing film")] = False
