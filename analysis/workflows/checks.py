"""Refusing what cannot be analysed, before anything is stored or computed."""

from collections.abc import Sequence

from analysis.errors import InputError
from analysis.geometry.boxes import Box
from analysis.imaging.volume import Volume
from analysis.motion.criteria import criteria_of
from analysis.scoliosis.suitability import check_scan
from analysis.tracking.interface import check_boxes, check_frames, find_tracker
from analysis.workflows.choices import DETECTORS, OUTLINES
from analysis.workflows.options import IMPORTED, CtOptions, TrackOptions


def check_options(options: TrackOptions) -> None:
    options.calibration(None)
    criteria_of(options.criteria)
    if options.anterior not in (None, "left", "right"):
        raise InputError("The anterior side must be left or right.")
    if options.tracker != IMPORTED:
        find_tracker(options.tracker)


def check_request(shape: Sequence[int], boxes: Sequence[Box], options: TrackOptions, truth: Sequence[Box]) -> None:
    """`shape` is the clip's frames, rows and columns."""
    check_options(options)
    if options.tracker == IMPORTED and boxes:
        check_frames(boxes, shape[0], name="trajectory")
    else:
        check_boxes(boxes, shape[0], shape[1:])
    if truth:
        check_frames(truth, shape[0], name="truth")
        if not {box.level for box in truth} & {box.level for box in boxes}:
            raise InputError("The truth names none of the marked levels. Check that both tables are of this clip.")


def check_ct_request(volume: Volume, options: CtOptions) -> None:
    if options.detector not in DETECTORS or options.outline not in OUTLINES:
        raise InputError(
            f"The detector must be one of {', '.join(DETECTORS)}, and the outline {' or '.join(OUTLINES)}."
        )
    check_scan(volume)
