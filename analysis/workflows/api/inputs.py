"""Taking a script's paths and tables as the workflows want them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from analysis.errors import InputError
from analysis.geometry.boxes import Box
from analysis.imaging.box_table import parse_boxes
from analysis.imaging.tables.reading import table_bytes
from analysis.workflows.options import IMPORTED

FilePath: TypeAlias = str | Path
Table: TypeAlias = str | Path | pd.DataFrame


def bytes_of(table: Table, name: str) -> bytes:
    """Give a table as the file that it is or would be. `name` is what messages call it."""
    return table.to_csv(index=False).encode() if isinstance(table, pd.DataFrame) else table_bytes(Path(table), name)


def marks_of(boxes: Table | None, trajectory: Table | None = None) -> tuple[list[Box] | bytes, dict[str, Any]]:
    """Give the boxes' table, or else a trajectory's rows and the option that keeps them from being tracked."""
    if boxes is not None and trajectory is not None:
        raise InputError("Give boxes to track from, or a trajectory to measure, but not both.")
    if trajectory is not None:
        return parse_boxes(bytes_of(trajectory, "trajectory"), name="trajectory"), {"tracker": IMPORTED}
    return [] if boxes is None else bytes_of(boxes, "boxes"), {}


def parsed(
    marks: list[Box] | bytes, read_options: Callable[[bytes], dict[str, Any]]
) -> tuple[list[Box], dict[str, Any]]:
    """Read what `marks_of` gave, and with `read_options` the options that its table holds."""
    return (parse_boxes(marks), read_options(marks)) if isinstance(marks, bytes) else (marks, {})


def given(**options: Any) -> dict[str, Any]:
    """Keep the options that have a value."""
    return {name: value for name, value in options.items() if value is not None}
