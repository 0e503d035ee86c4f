"""Refusing a clip's marks and options that cannot be analysed, before anything is stored or computed."""

from collections.abc import Sequence
from statistics import median

from analysis.errors import InputError
from analysis.geometry.boxes import Box
from analysis.geometry.trajectory import Trajectory
from analysis.imaging.image import Calibration
from analysis.marking.checks.column import size_against_adult
from analysis.marking.checks.marks import checked_marks
from analysis.marking.checks.tracks import column_of, trajectory_from_table
from analysis.measures.motion.criteria import criteria_of
from analysis.tracking.interface import check_boxes, check_frames, find_tracker
from analysis.workflows.options import IMPORTED, Stated, TrackOptions

# A spine's size against an adult's. The smallest is a child's of about four.
SMALLEST_SPINE = 0.58
LARGEST_SPINE = 1.6
MISTYPED_SPINE = 2.5


def check_options(options: TrackOptions) -> None:
    """Refuse a scale, criteria, facing, view or tracker that cannot be used."""
    options.calibration(None)
    criteria_of(options.criteria)
    if options.anterior not in (None, "left", "right"):
        raise InputError("The anterior side must be left or right.")
    if options.view not in (None, "lateral", "frontal"):
        raise InputError("The view must be lateral or frontal.")
    if options.tracker != IMPORTED:
        find_tracker(options.tracker)


def check_request(shape: Sequence[int], boxes: Sequence[Box], options: TrackOptions, truth: Sequence[Box]) -> None:
    """Refuse marks that fit neither the clip, of `shape` frames, rows and columns, nor a spine."""
    check_options(options)
    if truth:
        check_frames(truth, shape[0], name="truth")
    if not boxes and options.tracker != IMPORTED:
        return
    if options.tracker == IMPORTED and boxes:
        check_frames(boxes, shape[0], name="trajectory")
        column = column_of(
            trajectory_from_table(boxes, shape[0], upside_down=options.upside_down)[0], upside_down=options.upside_down
        )
    else:
        check_boxes(boxes, shape[0], shape[1:])
        marks = Trajectory.from_boxes(checked_marks(boxes, upside_down=options.upside_down), shape[0])
        column = column_of(marks, upside_down=options.upside_down)
    plausible_calibration(column, options, None)
    if truth and not {box.level for box in truth} & {box.level for box in boxes}:
        raise InputError("The truth names none of the marked levels. Check that both tables are of this clip.")


def plausible_calibration(
    column: Sequence[Box], options: TrackOptions | Stated, own: Calibration | None
) -> tuple[Calibration | None, str | None]:
    """Give the calibration to measure by, and a note where it had to be set aside. `own` is the clip's.

    Bodies that come out too small may be boxes drawn on a preview, which spoils percentages too, so they are refused.
    """
    calibration = options.calibration(own)
    if calibration is None or not column:
        return calibration, None
    size = size_against_adult(column, calibration.pixel_mm)
    if SMALLEST_SPINE <= size <= LARGEST_SPINE:
        return calibration, None
    depth_mm = calibration.pixel_mm * median(box.width_px for box in column)
    fact = f"At {calibration.pixel_mm:.3g} mm a pixel the marked bodies would be {depth_mm:.0f} mm deep"
    if size < SMALLEST_SPINE:
        raise InputError(
            f"{fact}, which is too small. Check the pixel size, and that the boxes were drawn on the full-size picture."
        )
    if size > MISTYPED_SPINE and calibration is not own:
        raise InputError(f"{fact}, which is too large. Give the size of one pixel in mm, such as 0.45.")
    return None, f"{fact}, which is too large, so that scale is not used."
