"""Drawing turned boxes on a frame."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from analysis.geometry.boxes import MIN_BOX_PX, Box
from analysis.geometry.levels import LEVELS, USUAL_LEVELS
from dashboard.colours import LEVEL_COLOURS
from dashboard.components import component

NEXT_LEVELS = {
    level: next((below for below in LEVELS[number + 1 :] if below in USUAL_LEVELS), level)
    for number, level in enumerate(LEVELS)
}


def mark_boxes(picture: str, size_xy: tuple[int, int], frame: int, start: Sequence[Box], *, key: str) -> list[Box]:
    """The boxes on all frames, as the user has left them."""
    boxes = [asdict(box) for box in start]
    data = {
        "picture": picture,
        "size": size_xy,
        "frame": frame,
        "boxes": boxes,
        "colours": LEVEL_COLOURS,
        "nextLevels": NEXT_LEVELS,
        "minSidePx": MIN_BOX_PX,
    }
    state = component("box_marker")(data=data, default={"boxes": boxes}, on_boxes_change=lambda: None, key=key)
    drawn = [Box(**fields) for fields in state["boxes"]]
    return [replace(box, corners_px=tuple(box.corners_px or ()) or None) for box in drawn]
