"""The clip with its tracked boxes, played in the browser."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from analysis.geometry.boxes import BOX_CORNERS
from dashboard.colours import LEVEL_COLOURS
from dashboard.components import component

# Only for playing a clip that has no timing. No measure uses it.
UNTIMED_INTERVAL_MS = 70
MARGIN_BODIES = 2.0


def play_overlay(
    pictures: Sequence[str], frames: Sequence[int], size_xy: tuple[int, int], trajectory: pd.DataFrame, *, key: str
) -> None:
    """`pictures` are those of `frames`. `trajectory` is the table of trajectory.csv."""
    shown = trajectory[trajectory["frame"].isin(frames)]
    interval_ms = 1000 * shown.drop_duplicates("frame")["time_s"].diff().median()
    body_px, centres = trajectory["width_px"].median(), trajectory[["x_px", "y_px"]]
    low = (centres.min().to_numpy() - MARGIN_BODIES * body_px).clip(min=0)
    high = (centres.max().to_numpy() + MARGIN_BODIES * body_px).clip(max=size_xy)
    data = {
        "pictures": list(pictures),
        "frames": list(frames),
        "size": size_xy,
        "spine": [*low.tolist(), *(high - low).tolist()],
        "bodyPx": float(body_px),
        "intervalMs": UNTIMED_INTERVAL_MS if np.isnan(interval_ms) else float(interval_ms),
        "tracks": {level: _track(level, rows, frames) for level, rows in trajectory.groupby("level", sort=False)},
    }
    component("player")(data=data, key=key)


def _track(level: str, rows: pd.DataFrame, frames: Sequence[int]) -> dict[str, Any]:
    # A tracker that gives no angle is drawn at the marked one.
    poses = rows[["x_px", "y_px"]].assign(angle_deg=rows["angle_deg"].ffill().bfill()).to_numpy()[frames]
    return {
        "colour": LEVEL_COLOURS[level],
        "outline": (BOX_CORNERS * rows[["width_px", "height_px"]].max().to_numpy()).tolist(),
        "poses": [pose.tolist() if np.isfinite(pose).all() else None for pose in poses],
    }
