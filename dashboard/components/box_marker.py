"""Marking vertebrae on a frame, and measuring an object of known size."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from analysis.geometry.boxes import MIN_BOX_PX, Box
from analysis.geometry.levels import LEVELS, USUAL_LEVELS
from analysis.geometry.poses import local_to_image
from analysis.workflows.colours import LEVEL_COLOURS
from dashboard.components import component

NEXT_LEVELS = {
    level: next((below for below in LEVELS[number + 1 :] if below in USUAL_LEVELS), level)
    for number, level in enumerate(LEVELS)
}


def mark_boxes(
    picture: str, size_xy: tuple[int, int], frame: int, start: Sequence[Box], tracked: Sequence[Box], *, key: str
) -> tuple[list[Box], float | None]:
    """The boxes on all frames as the user has left them, and the ruler's length in px. `tracked` are offered dashed."""
    marks = [_mark(box) for box in start]
    data = {
        "picture": picture,
        "size": size_xy,
        "frame": frame,
        "marks": marks,
        "tracked": [_mark(box) for box in tracked],
        "colours": LEVEL_COLOURS,
        "nextLevels": NEXT_LEVELS,
        "minSidePx": MIN_BOX_PX,
    }
    untouched = {"drawn": {"marks": marks, "ruler": None}}
    drawn = component("box_marker")(data=data, default=untouched, on_drawn_change=lambda: None, key=key)["drawn"]
    # A mark that was left alone stays the very box that it was.
    boxes = [
        start[marks.index(mark)]
        if mark in marks
        else Box.around(mark["frame"], mark["level"], np.array(mark["corners"], float), on_bone=mark["onBone"])
        for mark in drawn["marks"]
    ]
    return boxes, float(np.linalg.norm(np.diff(drawn["ruler"], axis=0))) if drawn["ruler"] else None


def _mark(box: Box) -> dict[str, Any]:
    corners = local_to_image(box.pose, box.outline_px)
    return {"frame": box.frame, "level": box.level, "corners": corners.tolist(), "onBone": box.corners_px is not None}
