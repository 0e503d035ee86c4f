"""Tables of boxes, as people and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from analysis.errors import InputError
from analysis.geometry.boxes import Box
from analysis.geometry.levels import parse_level

POSE_COLUMNS = ("x_px", "y_px", "width_px", "height_px", "angle_deg")
COLUMNS = ("frame", "level", *POSE_COLUMNS)
CORNER_COLUMNS = tuple(f"{axis}{corner}_px" for corner in range(1, 5) for axis in "xy")
MAX_BYTES = 128 * 2**20
MAX_LINES_BEFORE_HEADER = 30
NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")
UNKNOWN = ("", "nan", "na", "n/a", "#n/a")


def read_boxes(path: Path, *, name: str = "boxes") -> list[Box]:
    if not path.is_file():
        raise InputError(f"The {name} file does not exist. Check the path.")
    with path.open("rb") as file:
        return parse_boxes(file.read(MAX_BYTES + 1), name=name)


def parse_boxes(data: bytes, *, name: str = "boxes") -> list[Box]:
    """`name` is what messages call the table. A row with no position, as for a lost vertebra, is no box."""
    if len(data) > MAX_BYTES:
        raise InputError(f"The {name} table is over the limit of {MAX_BYTES // 2**20} MB.")
    boxes: dict[tuple[int, str], Box] = {}
    for line, cells in _rows(str(charset_normalizer.from_bytes(data).best()), name):
        try:
            box = _box(cells)
            if box and boxes.setdefault((box.frame, box.level), box) != box:
                raise InputError(f"{box.level} already has another box on frame {box.frame}. Keep one.")
        except InputError as error:
            raise InputError(f"Line {line} of the {name} table: {error}") from error
    if not boxes:
        raise InputError(f"The {name} table has no box in it. Give one row for each vertebra.")
    return list(boxes.values())


def _rows(text: str, name: str) -> Iterator[tuple[int, dict[str, str]]]:
    lines = io.StringIO(text, newline=None).readlines()
    headers = [
        (start, delimiter, [_column_name(cell) for cell in line.split(delimiter)])
        for start, line in enumerate(lines[:MAX_LINES_BEFORE_HEADER], 1)
        for delimiter in ",;\t|"
    ]
    start, delimiter, header = max(headers, key=lambda header: len(set(COLUMNS) & set(header[2])), default=(0, ",", []))
    if missing := [column for column in COLUMNS if column not in header]:
        raise InputError(
            f"The {name} table has no column {', '.join(missing)}. "
            f"Save it as CSV, with the header {', '.join(COLUMNS)}."
        )
    if doubled := [column for column in COLUMNS + CORNER_COLUMNS if header.count(column) > 1]:
        raise InputError(f"The {name} table has the column {doubled[0]} twice. Keep one.")
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            cells, line = [cell.strip() for cell in row], start + reader.line_num
            if not any(cells) or cells[0].startswith("#") or list(map(_column_name, cells)) == header:
                continue
            if any(cells[len(header) :]):
                raise InputError(
                    f"Line {line} of the {name} table has more cells than the header. "
                    "With decimal commas, separate the cells by semicolons."
                )
            yield line, dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise InputError(f"The {name} table has a quotation mark that is not closed properly.") from error


def _column_name(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def _number(cells: dict[str, str], column: str) -> float:
    text = cells.get(column, "").replace("−", "-")
    if text.lower() in UNKNOWN:
        return math.nan
    if not NUMBER.fullmatch(text) or math.isinf(value := float(text.replace(",", "."))):
        raise InputError(f"{column} is '{text[:20]}', which is not a number.")
    return value


def _box(cells: dict[str, str]) -> Box | None:
    frame, level = _number(cells, "frame"), parse_level(cells.get("level", ""))
    if not (frame.is_integer() and frame >= 0):
        raise InputError("the frame must be a whole number, counted from 0.")
    x, y, width, height, angle = pose = [_number(cells, column) for column in POSE_COLUMNS]
    if math.isnan(x) and math.isnan(y) and "confidence" in cells:
        return None
    if empty := [column for column, value in zip(POSE_COLUMNS, pose, strict=True) if math.isnan(value)]:
        raise InputError(f"{empty[0]} is empty.")
    if min(width, height) <= 0:
        raise InputError("the width and the height must be above zero.")
    corners = tuple(_number(cells, column) for column in CORNER_COLUMNS)
    given = sum(map(math.isfinite, corners))
    if 0 < given < len(corners):
        raise InputError("give all four corners, or none.")
    return Box(int(frame), level, x, y, width, height, angle, corners if given else None)
