"""The finder's part in a clip's analysis: marking a clip that has no boxes, and checking the boxes of one that has."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import torch

from analysis.errors import InputError, NoSpineSeen
from analysis.geometry.boxes import MIN_BOX_PX, Box
from analysis.geometry.trajectory import Track
from analysis.imaging.cine import Cine
from analysis.marking.checks.marks import checked_marks
from analysis.marking.checks.sight import check_boxes_hold_bodies, dispute_of_names, spine_near
from analysis.marking.clips import mark_average, mark_one_frame
from analysis.marking.finder import load_finder
from analysis.marking.found import Aspect, FoundSpine
from analysis.tracking.marks import starting_boxes, with_outlines

# In pitches: two looks that put a body's centre this near each other saw the same body.
SAME_BODY = 0.3
# A body that is fainter than this at the end of a column is lost in glare or shadow, and cannot be tracked.
MIN_END_CONFIDENCE = 0.5
# How many bodies may go from the top and from the bottom of a column, in the order tried, and how many must remain.
DROPPED_ENDS = ((0, 0), (0, 1), (1, 0), (1, 1), (2, 0), (2, 1), (3, 0))
MIN_SHORTENED = 5


@dataclass(frozen=True)
class MarkedTrack:
    """A track, the marks that it has its outlines from, and what the finder made of the picture."""

    track: Track
    marks: Sequence[Box]
    aspect: Aspect | None
    dispute: str | None = None


def find_and_track(cine: Cine, track_from: Callable[[Sequence[Box]], Track], device: torch.device) -> MarkedTrack:
    """Mark one frame, track from it, and take the outlines and names from the mean of the tracked frames."""
    network = load_finder(device)
    usable = sorted(set(range(len(cine.frames))) - {*cine.repeats, *cine.damaged})
    frame, first = mark_one_frame(cine.frames, usable, network) or (0, None)
    if first is None:
        raise NoSpineSeen
    first = first.with_sure_ends(MIN_END_CONFIDENCE)
    track = track_from(marks_of(first, frame))
    averaged = mark_average(cine.frames, track.trajectory, frame, first, network) or first
    spine = averaged.with_sure_ends(MIN_END_CONFIDENCE)
    gaps_px = np.linalg.norm(spine.centres_px[:, None] - first.centres_px, axis=-1)
    pairs = np.argwhere(gaps_px < SAME_BODY * first.pitch_px)
    if first.names_are_certain:
        # A landmark that one frame showed plainly still counts, whether it bears the names out or contradicts them.
        names_agree = len(pairs) > 0 and all(spine.levels[own] == first.levels[other] for own, other in pairs)
        spine = replace(spine, names_are_certain=names_agree)
    marks = marks_of(spine, frame)
    if not len(pairs) == len(marks) == len(spine.levels) == len(first.levels):
        return MarkedTrack(track_from(marks), marks, spine.aspect)
    shapes = zip(track.trajectory.shapes, spine.levels, strict=True)
    renamed = replace(track.trajectory, shapes=tuple(replace(shape, level=level) for shape, level in shapes))
    return MarkedTrack(replace(track, trajectory=with_outlines(renamed, marks)), marks, spine.aspect)


def check_and_track(
    cine: Cine, marks: Sequence[Box], track_from: Callable[[Sequence[Box]], Track], device: torch.device
) -> MarkedTrack:
    """Track a reader's marks, unless the picture plainly shows that one of them holds no body."""
    starts = starting_boxes(marks)
    frames = [box.frame for box in starts]
    frame = max(frames, key=frames.count)
    column = [box for box in starts if box.frame == frame]
    spine = spine_near(cine.frames[frame], column, load_finder(device))
    if spine is None:
        return MarkedTrack(track_from(marks), marks, None)
    check_boxes_hold_bodies(column, spine)
    return MarkedTrack(track_from(marks), marks, spine.aspect, dispute_of_names(column, spine))


def marks_of(spine: FoundSpine, frame: int) -> list[Box]:
    """Give the bodies as marks. They pass the same check as a reader's, or count as not found.

    The ends of a column are its least sure part, so a long one that fails is tried again without them.
    """
    boxes = spine.boxes(frame)
    for top, bottom in DROPPED_ENDS:
        kept = boxes[top : len(boxes) - bottom]
        is_enough = kept == boxes or len(kept) >= MIN_SHORTENED
        if is_enough and min(box.size_px.min() for box in kept) >= MIN_BOX_PX / 2:
            with suppress(InputError):
                return checked_marks(kept, upside_down=spine.aspect.upside_down)
    raise NoSpineSeen
