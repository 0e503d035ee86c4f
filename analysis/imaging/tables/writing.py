"""Result tables as CSV that scripts and spreadsheets both read safely."""

import codecs
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from analysis.geometry.boxes import HIPS, Box
from analysis.geometry.levels import LEVELS
from analysis.geometry.trajectory import Trajectory
from analysis.imaging.box_table import COLUMNS, CORNER_COLUMNS

# Spreadsheets in many countries split at semicolons or tabs, even inside quotes, and would run what follows one.
BEFORE_A_FORMULA = re.compile(r'^(?=[-=+@\t\r])|(?<=[;\t\r\n])(?="*[-=+@])')
NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')
DECIMALS = 4


def csv_bytes(table: pd.DataFrame) -> bytes:
    """Write a table as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    rows = zip(*(_column(column) for _, column in table.items()), strict=True)
    lines = [",".join(map(_cell, table.columns)), *map(",".join, rows), ""]
    return _marked_as_utf8("\n".join(lines).encode())


def _marked_as_utf8(content: bytes) -> bytes:
    """Put the byte order mark in front of text that Excel would garble without it. Plain ASCII stays as it is."""
    return content if content.isascii() else codecs.BOM_UTF8 + content


def _column(column: pd.Series) -> list[str]:
    if pd.api.types.infer_dtype(column) == "floating":
        numbers = (column.to_numpy(float, na_value=np.nan).round(DECIMALS) + 0).tolist()
        return ["" if number != number else repr(number) for number in numbers]
    # Each distinct value is looked at once. The last text is for the empty cells.
    codes, values = pd.factorize(column)
    return np.array([*map(_cell, values), ""], object)[codes].tolist()


def _cell(value: Any) -> str:
    if not isinstance(value, str):
        return str(round(value, DECIMALS)) if isinstance(value, float) else str(value).lower()
    text = BEFORE_A_FORMULA.sub("'", value)
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text


def rows_table(rows: Sequence[Sequence[Any]], columns: Sequence[str]) -> pd.DataFrame:
    """Make a table in which whole numbers stay whole beside empty cells."""
    return pd.DataFrame(list(rows), columns=list(columns), dtype=object)


def boxes_table(boxes: Sequence[Box]) -> pd.DataFrame:
    """Give boxes as the table that users bring. It has the corners' columns only if some box has corners."""
    has_corners = any(box.corners_px for box in boxes)
    return pd.DataFrame(map(_box_row, boxes), columns=[*COLUMNS, *(CORNER_COLUMNS if has_corners else ())])


def marks_table(boxes: Sequence[Box], *, with_hips: bool = False, **options: Any) -> pd.DataFrame:
    """Give the marks that were used, with their picture's options, as a table that can be edited and given back."""
    ordered = sorted(boxes, key=lambda box: (box.frame, LEVELS.index(box.level)))
    hip_columns = [f"{name}_{axis}_px" for name in HIPS for axis in "xy" if with_hips]
    columns = [*COLUMNS, *CORNER_COLUMNS, *hip_columns, "confidence", "level_certain", "source"]
    table = pd.DataFrame(map(_box_row, ordered), columns=columns)
    return table.astype(dict.fromkeys(["confidence", *hip_columns], float)).assign(**options)


def _box_row(box: Box) -> dict[str, Any]:
    landmarks = {f"{name}_{axis}_px": value for name, x, y in box.landmarks_px for axis, value in (("x", x), ("y", y))}
    return vars(box) | landmarks | dict(zip(CORNER_COLUMNS, box.corners_px or (), strict=False))


def frames_table(names: Mapping[str, Sequence[str]], times_s: np.ndarray, values: dict[str, Any]) -> pd.DataFrame:
    """Make a table with a row for each frame and name. Each of `values` is (frames, names)."""
    index = pd.MultiIndex.from_product([range(len(times_s)), *names.values()], names=["frame", *names])
    table = pd.DataFrame({name: np.ravel(column) for name, column in values.items()}, index, dtype=float).reset_index()
    return table.assign(time_s=times_s[table["frame"].to_numpy(int)])


def trajectory_table(trajectory: Trajectory, times_s: np.ndarray) -> pd.DataFrame:
    """Give a row for each frame and level."""
    x, y, angle = np.moveaxis(trajectory.poses, -1, 0)
    width, height = (
        np.where(trajectory.found, side, np.nan) for side in np.array([box.size_px for box in trajectory.shapes]).T
    )
    poses = {"x_px": x, "y_px": y, "width_px": width, "height_px": height, "angle_deg": angle}
    table = frames_table({"level": trajectory.levels}, times_s, poses).assign(confidence=trajectory.confidence.ravel())
    if any(box.corners_px for box in trajectory.shapes):
        corners_px = trajectory.corners_px()
        # A plain box's corners must not come back as the bone's.
        corners_px[:, [box.corners_px is None for box in trajectory.shapes]] = np.nan
        table[list(CORNER_COLUMNS)] = corners_px.reshape(-1, len(CORNER_COLUMNS))
    return table
