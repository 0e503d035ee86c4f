"""Tables of boxes, as people and spreadsheets save them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from analysis.errors import InputError
from analysis.geometry.boxes import HIPS, Box
from analysis.geometry.levels import parse_level
from analysis.imaging.tables.reading import NO, YES, number_in, table_bytes, table_rows

POSE_COLUMNS = ("x_px", "y_px", "width_px", "height_px", "angle_deg")
COLUMNS = ("frame", "level", *POSE_COLUMNS)
CORNER_COLUMNS = tuple(f"{axis}{corner}_px" for corner in range(1, 5) for axis in "xy")
CLIP_OPTIONS = ("view", "anterior", "upside_down")
FILM_OPTIONS = (*CLIP_OPTIONS, "left", "posture", "pixel_mm")


def read_boxes(path: str | Path, *, name: str = "boxes") -> list[Box]:
    """Read a table of boxes from a CSV or xlsx file."""
    return parse_boxes(table_bytes(Path(path), name), name=name)


def parse_boxes(data: bytes, *, name: str = "boxes") -> list[Box]:
    """Read the boxes of a table.

    `name` is what messages call the table. A row with no position, as for a lost vertebra, is no box.
    """
    boxes: dict[tuple[int, str], Box] = {}
    for line, cells in table_rows(data, name, COLUMNS):
        try:
            box = _box(cells)
            if box and boxes.setdefault((box.frame, box.level), box) != box:
                raise InputError(f"{box.level} already has another box on frame {box.frame}. Keep one.")
        except InputError as error:
            raise InputError(f"Line {line} of the {name} table: {error}") from error
    if not boxes:
        raise InputError(f"The {name} table has no box in it. Give one row for each vertebra.")
    return list(boxes.values())


def options_beside_boxes(data: bytes) -> dict[str, Any]:
    """Read a clip's view, facing and way up from a marks.csv. In another table, such columns are the user's own."""
    return _options_in(_rows_of_marks(data), CLIP_OPTIONS)


def options_by_frame(data: bytes) -> dict[str, dict[str, Any]]:
    """Read what a marks.csv says of each film, under the film's frame as a text."""
    by_frame = defaultdict(list)
    for cells in _rows_of_marks(data):
        by_frame[f"{number_in(cells, 'frame'):.0f}"].append(cells)
    return {frame: _options_in(rows, FILM_OPTIONS) for frame, rows in by_frame.items()}


def _rows_of_marks(data: bytes) -> list[dict[str, str]]:
    return [cells for _, cells in table_rows(data, "boxes", COLUMNS) if "level_certain" in cells]


def _options_in(rows: Sequence[dict[str, str]], names: Sequence[str]) -> dict[str, Any]:
    options = {}
    for name in names:
        values = {_option(cells, name) for cells in rows if cells.get(name)}
        if len(values) > 1:
            raise InputError(f"The rows of the boxes table differ in '{name}'. Give the same in each.")
        if values:
            options[name] = values.pop()
    return options


def _option(cells: dict[str, str], name: str) -> str | float | bool:
    if name == "pixel_mm":
        return number_in(cells, name)
    return cells[name].lower() in YES if name == "upside_down" else cells[name].lower()


def _box(cells: dict[str, str]) -> Box | None:
    frame = number_in(cells, "frame")
    level = parse_level(cells.get("level", ""))
    if not (frame.is_integer() and frame >= 0):
        raise InputError("the frame must be a whole number, counted from 0.")
    x, y, width, height, angle = pose = [number_in(cells, column) for column in POSE_COLUMNS]
    if math.isnan(x) and math.isnan(y) and "confidence" in cells:
        return None
    if empty := [column for column, value in zip(POSE_COLUMNS, pose, strict=True) if math.isnan(value)]:
        raise InputError(f"{empty[0]} is empty.")
    if min(width, height) <= 0:
        raise InputError("the width and the height must be above zero.")
    corners = tuple(number_in(cells, column) for column in CORNER_COLUMNS)
    given = sum(map(math.isfinite, corners))
    if 0 < given < len(corners):
        raise InputError("give all four corners, or none.")
    box = Box(int(frame), level, x, y, width, height, angle, corners if given else None)
    box = replace(box, level_certain=cells.get("level_certain", "").lower() not in NO, landmarks_px=_hips(cells))
    if cells.get("source", "").lower() != "automatic":
        return box
    confidence = number_in(cells, "confidence")
    return replace(box, source="automatic", confidence=confidence if math.isfinite(confidence) else None)


def _hips(cells: dict[str, str]) -> tuple[tuple[str, float, float], ...]:
    points = [(name, number_in(cells, f"{name}_x_px"), number_in(cells, f"{name}_y_px")) for name in HIPS]
    if any(math.isnan(x) != math.isnan(y) for _, x, y in points):
        raise InputError("give both x and y of a femoral head, or neither.")
    return tuple(point for point in points if math.isfinite(point[1]))
