"""What is reported of a segment. The fields are the columns of segments.csv, measures.csv and motion.csv."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

from analysis.measures.catalogue import DEGREES, MM, Measure, Unit, percent_of
from analysis.measures.findings import OF_MOTION, Finding
from analysis.measures.motion.segments import View

OF_UPPER_DEPTH = percent_of("the upper body's depth")
OF_LOWER_DEPTH = percent_of("the lower body's depth")
OF_ENDPLATE = percent_of("the lower endplate")
SegmentName = Annotated[str, Measure("Segment", "The upper and the lower vertebra, as in L4-L5")]
range_measure = partial(Measure, compared=True, in_dicom=True, needs_movement=True)
turn_measure = partial(Measure, needs_movement=True)
disc_measure = partial(Measure, needs_corners=True)


@dataclass(frozen=True)
class SegmentFinding:
    """A segment's ranges, and what the criteria make of them."""

    segment: SegmentName
    rotation_range_deg: Annotated[
        float | None,
        range_measure(
            "Rotation range",
            "The largest less the smallest angle between the two midplanes",
            DEGREES,
            error="rotation_sd_deg",
        ),
    ]
    translation_range_mm: Annotated[
        float | None,
        range_measure(
            "Translation range",
            "The range of the centres' offset along the bisector of the midplanes",
            MM,
            error="translation_sd_mm",
        ),
    ]
    translation_range_pct: Annotated[
        float | None,
        range_measure(
            "Translation range, of body depth",
            "The range of the centres' offset along the bisector of the midplanes",
            OF_UPPER_DEPTH,
        ),
    ]
    finding: Annotated[
        Finding, Measure("Finding", "within, exceeds or not_assessable. The last is never normal", wording=OF_MOTION)
    ]
    criteria: Annotated[str, Measure("Criteria", "What judged the segment. versions.csv has the limits")]
    reason: Annotated[str, Measure("Why", "Why the finding is what it is")]
    tracked_pct: Annotated[
        float, Measure("Frames tracked", "In how many frames both vertebrae have a pose", percent_of("frames"), 0)
    ]
    rotation_sd_deg: Annotated[
        float | None, Measure("Rotation's error", "One standard error of the rotation range", DEGREES)
    ]
    translation_sd_mm: Annotated[
        float | None, Measure("Translation's error", "One standard error of the translation range", MM)
    ]
    whole_movement: Annotated[bool, Measure("Whole movement", "False where the ranges are only lower bounds")]
    view: Annotated[View, Measure("View", "lateral, or frontal for side-bending. Do not pool the two")]
    near_limit: Annotated[
        bool | None, Measure("Near the limit", "True where two standard errors either way would change the finding")
    ] = None


@dataclass(frozen=True)
class SegmentMeasures:
    """Everything that is measured of a segment beside its ranges."""

    segment: SegmentName
    corners_marked: Annotated[
        bool, Measure("Corners marked", "False where a body has only a box. Disc height and slip need corners")
    ]
    flexion_deg: Annotated[
        float | None,
        turn_measure("Flexion", "The greatest turn forwards from the first tracked frame", DEGREES, compared=True),
    ] = None
    extension_deg: Annotated[
        float | None,
        turn_measure("Extension", "The greatest turn backwards from the first tracked frame", DEGREES, compared=True),
    ] = None
    disc_height_mm: Annotated[
        float | None,
        disc_measure(
            "Disc height", "The mean of the front and back disc height in the first tracked frame", MM, compared=True
        ),
    ] = None
    disc_height_pct: Annotated[
        float | None, disc_measure("Disc height, of body depth", "The same height", OF_UPPER_DEPTH, 0, compared=True)
    ] = None
    disc_front_mm: Annotated[
        float | None, disc_measure("Disc height, front", "The distance between the facing front corners", MM)
    ] = None
    disc_back_mm: Annotated[
        float | None, disc_measure("Disc height, back", "The distance between the facing back corners", MM)
    ] = None
    slip_pct: Annotated[
        float | None,
        disc_measure(
            "Greatest slip, forwards",
            "The back corners' greatest offset, forwards positive",
            OF_ENDPLATE,
            0,
            compared=True,
            needs_movement=True,
        ),
    ] = None
    slip_grade: Annotated[
        str | None, disc_measure("Slip grade", "None under 5%, then Meyerding's grade, or retrolisthesis")
    ] = None
    centre_forward_pct: Annotated[
        float | None,
        turn_measure(
            "Centre of rotation, forwards",
            "The centre of rotation in front of the lower body's centre",
            OF_LOWER_DEPTH,
            0,
            error="centre_sd_pct",
            compared=True,
        ),
    ] = None
    centre_up_pct: Annotated[
        float | None,
        turn_measure(
            "Centre of rotation, upwards",
            "The centre of rotation above the lower body's centre",
            OF_LOWER_DEPTH,
            0,
            error="centre_sd_pct",
            compared=True,
        ),
    ] = None
    centre_sd_pct: Annotated[
        float | None, turn_measure("Centre's error", "One standard error of the centre of rotation", OF_LOWER_DEPTH, 0)
    ] = None
    translation_mm_per_deg: Annotated[
        float | None,
        turn_measure(
            "Translation per degree", "The translation range over the rotation range", Unit("mm per degree", " mm"), 2
        ),
    ] = None
    translation_pct_per_deg: Annotated[
        float | None,
        turn_measure(
            "Translation per degree, of body depth", "The same ratio", Unit("% per degree", "%"), 2, compared=True
        ),
    ] = None
    laxity: Annotated[
        float | None,
        turn_measure(
            "Laxity",
            "The slope of the segment's angle on the highest vertebra's over the first 10 degrees",
            decimals=2,
            error="laxity_sd",
            compared=True,
        ),
    ] = None
    laxity_sd: Annotated[
        float | None, turn_measure("Laxity's error", "One standard error of the laxity", decimals=2)
    ] = None
    share_pct: Annotated[
        float | None,
        turn_measure(
            "Share of the motion", "The segment's mean share of the total turn", Unit("%", "%"), 0, compared=True
        ),
    ] = None
    sharing_inequality: Annotated[
        float | None,
        turn_measure(
            "Sharing inequality (all segments)", "The mean of the largest share less the smallest", decimals=2
        ),
    ] = None
    sharing_variability: Annotated[
        float | None,
        turn_measure(
            "Sharing variability (all segments)",
            "The standard deviation of the largest share less the smallest",
            decimals=2,
        ),
    ] = None
    bend_left_deg: Annotated[
        float | None,
        turn_measure(
            "Bend to the picture's left",
            "The greatest turn towards the picture's left from the first tracked frame of a frontal clip",
            DEGREES,
            compared=True,
        ),
    ] = None
    bend_right_deg: Annotated[
        float | None,
        turn_measure("Bend to the picture's right", "The same towards the picture's right", DEGREES, compared=True),
    ] = None


@dataclass(frozen=True)
class SegmentCurves:
    """A segment through the clip. Each array has a value for each frame, which is NaN where it is unknown."""

    segment: SegmentName
    angle_deg: Annotated[
        np.ndarray,
        Measure(
            "Rotation", "Between the midplanes: flexion positive, or clockwise where the facing is unknown", DEGREES
        ),
    ]
    translation_mm: Annotated[
        np.ndarray,
        Measure("Translation", "The centres' offset: forwards positive, or rightwards where the facing is unknown", MM),
    ]
    translation_pct: Annotated[np.ndarray, Measure("Translation, of body depth", "The same offset", OF_UPPER_DEPTH)]
    disc_front_mm: Annotated[np.ndarray, Measure("Front disc height", "Between the facing front corners", MM)]
    disc_back_mm: Annotated[np.ndarray, Measure("Back disc height", "Between the facing back corners", MM)]
    slip_pct: Annotated[np.ndarray, Measure("Slip, forwards", "The back corners' offset", OF_ENDPLATE)]

    @property
    def upper_level(self) -> str:
        """The level whose colour the segment is drawn in."""
        return self.segment.partition("-")[0]


@dataclass(frozen=True)
class PhaseCurves:
    """A segment's course from full extension to full flexion, which cohorts are averaged by."""

    segment: SegmentName
    angle_deg: np.ndarray
    translation_pct: np.ndarray
