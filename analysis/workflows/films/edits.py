"""A reader's changes to the marks of measured films. Each gives all the marks anew, and says what was done."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from analysis.errors import InputError
from analysis.geometry.boxes import HIPS, Box
from analysis.geometry.levels import shifted_levels
from analysis.geometry.poses import local_to_image
from analysis.imaging.film import film_name
from analysis.workflows.films.result import FilmsResult

MARK_EDITS = {"corner", "corners", "shift", "remove", "hips"}


def edited_marks(result: FilmsResult, edit: Mapping[str, Any]) -> tuple[list[Box], str]:
    """Apply one edit of the film `frame`, which is the first by default."""
    frame = edit.get("frame", 0)
    match edit:
        case {"level": level, "corner": 0 | 1 | 2 | 3 as corner, "to": [_, _] as point}:
            box = _box_of(result, frame, level)
            corners_px = local_to_image(box.pose, box.outline_px)
            corners_px[corner] = point
            return _with_corners(result, box, corners_px), f"Moved a corner of {level} on {film_name(frame)}"
        case {"level": level, "corners": [[_, _], [_, _], [_, _], [_, _]] as corners}:
            marks = _with_corners(result, _box_of(result, frame, level), np.array(corners, float))
            return marks, f"Moved {level} on {film_name(frame)}"
        case {"shift": int(shift)}:
            return _with_shifted_names(result, frame, shift)
        case {"remove": level}:
            # A body that stayed on a registered film would be found again from there.
            frames = _films_with(result, _box_of(result, frame, level).frame)
            return [box for box in result.marks if not (box.frame in frames and box.level == level)], f"Removed {level}"
        case {"hips": [] | [[_, _]] | [[_, _], [_, _]] as points}:
            verb = "Placed" if points else "Removed"
            return _with_hips(result, frame, points), f"{verb} the femoral heads on {film_name(frame)}"
    raise InputError("A correction must move a corner, shift the names, remove a body or place the femoral heads.")


def in_present_names(edit: Mapping[str, Any], seen: FilmsResult, present: FilmsResult) -> dict[str, Any]:
    """Give an edit that was made while looking at an earlier run under the names that its body has now."""
    renamed = {}
    for key in {"level", "remove"} & edit.keys():
        before = _box_of(seen, edit.get("frame", 0), edit[key])
        boxes = present.marked[before.frame].boxes
        near = [box for box in boxes if np.linalg.norm(box.pose[:2] - before.pose[:2]) < before.height_px / 2]
        if not near:
            raise InputError(f"The body that was {before.level} is no longer there.")
        renamed[key] = near[0].level
    return {**edit, **renamed}


def _box_of(result: FilmsResult, frame: int, level: str) -> Box:
    if box := next((box for box in result.marks if (box.frame, box.level) == (frame, level)), None):
        return box
    raise InputError(f"No body on {film_name(frame)} is named {str(level)[:20]}.")


def _films_with(result: FilmsResult, frame: int) -> set[int]:
    """The film, and those that are registered with it."""
    own = result.alignments.get(frame)
    return {frame, *(other for other, one in result.alignments.items() if own and one.reference == own.reference)}


def _with_corners(result: FilmsResult, before: Box, corners_px: np.ndarray) -> list[Box]:
    frame = before.frame
    level = before.level
    after = replace(
        Box.around(frame, level, corners_px.round(3), on_bone=True),
        is_outline=True,
        level_certain=before.level_certain,
        landmarks_px=before.landmarks_px,
    )
    frames = _films_with(result, frame)
    others = [box for box in result.marks if box is not before]
    return [
        after,
        *(replace(box, is_outline=False) if box.frame in frames and box.level == level else box for box in others),
    ]


def _with_shifted_names(result: FilmsResult, frame: int, shift: int) -> tuple[list[Box], str]:
    frames = _films_with(result, frame)
    boxes = [box for box in result.marks if box.frame in frames]
    names = shifted_levels([box.level for box in boxes], shift)
    hips = {box.frame: box.landmarks_px for box in boxes if box.level == "S1"}
    renamed = [
        replace(box, level=name, level_certain=True, landmarks_px=hips.get(box.frame, ()) if name == "S1" else ())
        for box, name in zip(boxes, names, strict=True)
        if name
    ]
    if len(own := [box.level for box in renamed if box.frame == frame]) < 2:
        raise InputError(f"That would leave fewer than two named bodies on {film_name(frame)}.")
    change = f"{'Named' if shift else 'Confirmed'} the bodies on {film_name(frame)} as {own[0]} to {own[-1]}"
    return [*renamed, *(box for box in result.marks if box.frame not in frames)], change


def _with_hips(result: FilmsResult, frame: int, points_px: Sequence[Sequence[float]]) -> list[Box]:
    if not result.takes_hips(frame):
        raise InputError("The femoral heads are placed on a lateral film that shows S1, and whose facing is known.")
    sacrum = _box_of(result, frame, "S1")
    landmarks_px = tuple((name, float(x), float(y)) for name, (x, y) in zip(HIPS, points_px, strict=False))
    return [replace(box, landmarks_px=landmarks_px) if box is sacrum else box for box in result.marks]
