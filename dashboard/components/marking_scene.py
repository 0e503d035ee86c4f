"""Marking vertebrae on a frame, and measuring an object of known size."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from analysis.geometry.boxes import MIN_BOX_PX, Box
from analysis.geometry.levels import LEVELS, USUAL_LEVELS
from analysis.geometry.poses import local_to_image
from analysis.workflows.report.colours import LEVEL_COLOURS
from analysis.workflows.review.offers import Offers
from dashboard.components import viewer_component

NEXT_LEVELS = {
    level: next((below for below in LEVELS[number + 1 :] if below in USUAL_LEVELS), level)
    for number, level in enumerate(LEVELS)
}


def mark_boxes(
    picture: str,
    size_xy: tuple[int, int],
    frame: int,
    start: Sequence[Box],
    *,
    tracked: Sequence[Box],
    offers: Offers,
    study_id: int,
    is_clip: bool,
    key: str,
) -> tuple[list[Box], float | None]:
    """Let the user mark a frame, and give the boxes of all frames and the ruler's length in px.

    The `tracked` boxes are offered dashed. A drawn box snaps to one of the `offers`, and a click adds one.
    """
    marks = [_mark(box) for box in start]
    data = {
        "study": study_id,
        "picture": picture,
        "size": size_xy,
        "frame": frame,
        "isClip": is_clip,
        "marks": marks,
        "tracked": [_mark(box) for box in tracked],
        "found": [_mark(box) for box in offers.named],
        "spare": offers.unnamed.tolist(),
        "colours": LEVEL_COLOURS,
        "usualLevels": USUAL_LEVELS,
        "nextLevels": NEXT_LEVELS,
        "minSidePx": MIN_BOX_PX,
    }
    untouched = {"drawn": {"marks": marks, "ruler": None}}
    drawn = viewer_component("marking")(data=data, default=untouched, on_drawn_change=lambda: None, key=key)["drawn"]
    boxes = [_box(mark, dict(zip(map(_key, marks), start, strict=True))) for mark in drawn["marks"]]
    # The femoral heads are not shown here, and stay with S1 wherever that is moved.
    hips = {box.frame: box.landmarks_px for box in start if box.level == "S1"}
    boxes = [replace(box, landmarks_px=hips.get(box.frame, ()) if box.level == "S1" else ()) for box in boxes]
    return boxes, float(np.linalg.norm(np.diff(drawn["ruler"], axis=0))) if drawn["ruler"] else None


def _mark(box: Box) -> dict[str, Any]:
    return {
        "frame": box.frame,
        "level": box.level,
        "corners": local_to_image(box.pose, box.outline_px).tolist(),
        "placed": [box.corners_px is not None] * 4,
        "isOutline": box.is_outline,
        "isCertain": box.level_certain,
        "confidence": box.confidence if box.source == "automatic" else None,
    }


def _key(mark: dict[str, Any]) -> tuple:
    return mark["frame"], *np.ravel(mark["corners"]).tolist(), *mark["placed"]


def _box(mark: dict[str, Any], untouched: Mapping[tuple, Box]) -> Box:
    """A mark that was not moved stays the very box that it was."""
    # Nothing is measured below S1, so its endplate is enough.
    needed = mark["placed"][:2] if mark["level"] == "S1" else mark["placed"]
    corners_px = np.array(mark["corners"], float)
    box = untouched.get(_key(mark)) or Box.around(mark["frame"], mark["level"], corners_px, on_bone=all(needed))
    return replace(
        box,
        level=mark["level"],
        is_outline=mark["isOutline"],
        level_certain=mark["isCertain"],
        source="reader" if mark["confidence"] is None else "automatic",
        confidence=mark["confidence"],
    )
