"""A reader's changes to the marks of a tracked clip. Each gives all the marks anew."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from analysis.errors import InputError
from analysis.geometry.boxes import Box
from analysis.geometry.levels import shifted_levels

MARK_EDITS = {"corners", "shift", "remove"}


def edited_marks(marks: Sequence[Box], edit: Mapping[str, Any]) -> list[Box]:
    """Put a vertebra's corners somewhere on a frame, shift all the names, or remove a level."""
    match edit:
        case {"frame": int(frame), "level": level, "corners": [[_, _], [_, _], [_, _], [_, _]] as corners_px}:
            return _with_corners(marks, frame, level, np.array(corners_px, float))
        case {"shift": int(shift)}:
            names = shifted_levels([box.level for box in marks], shift)
            return [
                replace(box, level=name, level_certain=True) for box, name in zip(marks, names, strict=True) if name
            ]
        case {"remove": level}:
            if others := [box for box in marks if box.level != level]:
                return others
            raise InputError("At least one vertebra must stay.")
    raise InputError("A correction must move a vertebra's corners, shift the names or remove a vertebra.")


def _with_corners(marks: Sequence[Box], frame: int, level: str, corners_px: np.ndarray) -> list[Box]:
    own = [box for box in marks if box.level == level]
    if not own:
        raise InputError(f"No vertebra is named {str(level)[:20]}.")
    outline = next((box for box in own if box.is_outline), own[0])
    # One corner of a plain box does not put the other three on the bone.
    moved = Box.around(frame, level, corners_px.round(3), on_bone=outline.corners_px is not None)
    return [
        replace(moved, is_outline=True, level_certain=outline.level_certain),
        *(replace(box, is_outline=False) for box in own if box.frame != frame),
        *(box for box in marks if box.level != level),
    ]
