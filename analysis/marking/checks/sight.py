"""Holding a reader's boxes against the bodies that the finder sees in the picture."""

from collections.abc import Sequence

import numpy as np

from analysis.errors import InputError
from analysis.geometry.boxes import Box
from analysis.geometry.levels import USUAL_POSITIONS
from analysis.geometry.poses import local_to_image
from analysis.marking.checks.column import ODD_LEVELS
from analysis.marking.close_look import Hint, look_closely
from analysis.marking.finder import find_spine
from analysis.marking.found import FoundSpine
from analysis.marking.network import MarkingNetwork

# A reader is contradicted only by bodies of this confidence.
PLAIN_CONFIDENCE = 0.55
MIN_PLAIN_BODIES = 3
# In pitches: a box's centre this far from every body's is on a disc, or beside the spine.
OFF_THE_BODY = 0.42
PITCH_PER_BOX_SIDE = 1.25


def spine_near(picture: np.ndarray, boxes: Sequence[Box], network: MarkingNetwork) -> FoundSpine | None:
    """Find the spine at the boxes of one frame, or else anywhere. Give None unless it is plain to see."""
    pitch_px = PITCH_PER_BOX_SIDE * float(np.median([np.sqrt(box.size_px.prod()) for box in boxes]))
    ends_px = [
        local_to_image(box.pose, np.array([0, way * pitch_px / 2])) for box, way in ((boxes[0], -1), (boxes[-1], 1))
    ]
    centres_px = np.array([ends_px[0], *(box.pose[:2] for box in boxes), ends_px[1]])
    spine = look_closely(picture, network, Hint(centres_px, pitch_px, has_dark_bone=True), is_hurried=True)
    spine = spine or find_spine(picture, network, is_hurried=True)
    return spine if spine and is_plain(spine) else None


def is_plain(spine: FoundSpine) -> bool:
    """Say whether a spine was seen well enough to contradict a reader."""
    return bool((spine.confidence > PLAIN_CONFIDENCE).sum() >= MIN_PLAIN_BODIES)


def check_boxes_hold_bodies(boxes: Sequence[Box], spine: FoundSpine) -> None:
    """Refuse a box that lies on a disc or beside the column. Past the column's ends, the finder cannot tell."""
    down_px = np.gradient(spine.centres_px, axis=0)
    for box in boxes:
        offsets_px = box.pose[:2] - spine.centres_px
        nearest = int(np.linalg.norm(offsets_px, axis=1).argmin())
        pitch_px = np.linalg.norm(down_px[nearest])
        along = offsets_px[nearest] @ down_px[nearest] / pitch_px**2
        is_beyond = (nearest == 0 and along < -0.25) or (nearest == len(down_px) - 1 and along > 0.25)
        is_sure = spine.confidence[nearest] > PLAIN_CONFIDENCE and box.level not in ODD_LEVELS
        if is_sure and not is_beyond and np.linalg.norm(offsets_px[nearest]) > OFF_THE_BODY * pitch_px:
            x_px, y_px = spine.centres_px[nearest]
            raise InputError(
                f"The box of {box.level} on frame {box.frame} holds no vertebral body. The nearest body is at "
                f"x = {x_px:.0f}, y = {y_px:.0f}. Move the box, or give no boxes, and the vertebrae will be found."
            )


def dispute_of_names(boxes: Sequence[Box], spine: FoundSpine) -> str | None:
    """Say how a landmark in the picture contradicts the boxes' names, if it does."""
    # With an extra vertebra, the reader knows better than a count.
    if not spine.names_are_certain or any(box.level in ("T13", "L6") for box in boxes):
        return None
    for box in reversed(boxes):
        gaps_px = np.linalg.norm(spine.centres_px - box.pose[:2], axis=1)
        level = spine.levels[gaps_px.argmin()]
        if gaps_px.min() < OFF_THE_BODY * spine.pitch_px and USUAL_POSITIONS[level] != USUAL_POSITIONS[box.level]:
            return f"By the picture's landmarks, the body marked as {box.level} is {level}. Check the names."
    return None
