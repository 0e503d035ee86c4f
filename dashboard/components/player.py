"""The clip with its tracked boxes and its curves, played in the browser."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from analysis.workflows.colours import LEVEL_COLOURS, LEVEL_DASHES
from analysis.workflows.overlay import corners_px, key_frames, playing_times_s
from analysis.workflows.readable import change, curve_titles
from analysis.workflows.studies import Run, Study
from dashboard.components import component

MARGIN_BODIES = 1.5
DOUBTFUL_CONFIDENCE = 0.6


def play_overlay(
    study: Study, run: Run, pictures: Sequence[str], frames: list[int], trajectory: pd.DataFrame, motion: pd.DataFrame
) -> int | None:
    """`pictures` are those of `frames`. Returns the frame that the user asks to correct."""
    corners, body_px, size_xy = corners_px(trajectory), trajectory["width_px"].median(), (study.columns, study.rows)
    low = (np.nanmin(corners, axis=(0, 1, 2)) - MARGIN_BODIES * body_px).clip(min=0)
    high = (np.nanmax(corners, axis=(0, 1, 2)) + MARGIN_BODIES * body_px).clip(max=size_xy)
    # In a long clip, a shown frame answers for the skipped ones after it.
    rows = trajectory.assign(shown=np.searchsorted(frames, trajectory["frame"], side="right"))
    lost, doubtful = (
        flags.groupby(rows["shown"]).any() for flags in (rows["x_px"].isna(), rows["confidence"] < DOUBTFUL_CONFIDENCE)
    )
    data = {
        "pictures": list(pictures),
        "frames": frames,
        "timesMs": (1000 * playing_times_s(trajectory)[frames]).tolist(),
        "size": size_xy,
        "spine": [*low.tolist(), *(high - low).tolist()],
        "bodyPx": float(body_px),
        "tracks": {
            level: {"colour": LEVEL_COLOURS[level], "corners": _known(corners[frames, number])}
            for number, level in enumerate(trajectory["level"].unique())
        },
        "trouble": np.select([lost, doubtful], ["lost", "doubtful"], "").tolist(),
        "keyFrames": key_frames(motion, directed=bool(run.parameters["anterior"])),
        "charts": [
            {"title": title, "curves": _curves(motion, column, frames)} for column, title in curve_titles(run).items()
        ],
    }
    asked = component("player")(data=data, key=f"player-{run.id}", on_correct_change=lambda: None)["correct"]
    return int(asked["frame"]) if asked else None


def _curves(motion: pd.DataFrame, column: str, frames: list[int]) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "colour": LEVEL_COLOURS[upper],
            "dashes": LEVEL_DASHES[upper],
            "values": _known(change(rows[column]).to_numpy()[frames]),
        }
        for name, rows in motion.groupby("segment", sort=False)
        for upper in name.split("-")[:1]
    ]


def _known(values: np.ndarray) -> list[Any]:
    return [value.round(2).tolist() if np.isfinite(value).all() else None for value in values]
