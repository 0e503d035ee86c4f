"""The clip with its tracked boxes and its curves, played in the browser."""

from typing import Any

import numpy as np
import streamlit as st

from analysis.measures.motion.kinematics import change_from_start
from analysis.workflows.records.studies import Run, Study
from analysis.workflows.report.colours import LEVEL_COLOURS, LEVEL_DASHES
from analysis.workflows.report.pictures import frame_pictures, playback_frames
from analysis.workflows.track.overlay import extent_px
from analysis.workflows.track.result import MotionResult
from analysis.workflows.track.sections import curve_titles
from dashboard.access import current_store
from dashboard.components import component, unseen_component
from dashboard.navigation import go_to
from dashboard.recovery import fragment

MAX_SIDE_PX = 1000
MARGIN_BODIES = 1.5
DOUBTFUL_CONFIDENCE = 0.6


@fragment
def play_overlay(study: Study, run: Run, result: MotionResult) -> None:
    """Draw the player. The first frame and the curves show at once, and the other frames follow."""
    store = current_store()
    image = study.image
    frames = playback_frames(image.pages)
    size_xy = (image.columns, image.rows)
    reel_follows = st.session_state.get("reel sent") != image.blob
    low, high = extent_px(result.trajectory, size_xy, margin_bodies=MARGIN_BODIES)
    titles = curve_titles(directed=result.directed, has_scale=bool(result.calibration))
    data = {
        "reel": image.blob,
        "firstPicture": frame_pictures(store, image, [0], max_side_px=MAX_SIDE_PX)[0],
        "reelFollows": reel_follows,
        "frames": frames,
        "timesMs": (1000 * result.playing_times_s[frames]).tolist(),
        "size": size_xy,
        "spine": [*low.tolist(), *(high - low).tolist()],
        "bodyPx": float(np.median([shape.width_px for shape in result.trajectory.shapes])),
        "tracks": _tracks(result, frames),
        "trouble": _trouble(result, frames),
        "keyFrames": result.key_frames(),
        "charts": [{"title": title, "curves": _curves(result, name, frames)} for name, title in titles.items()],
    }
    asked = component("player")(
        data=data, key=f"player-{run.id}", on_correct_change=lambda: None, on_reel_change=lambda: None
    )
    if asked["correct"]:
        go_to("mark", study=study.id, run=run.id, frame=int(asked["correct"]["frame"]))
    if reel_follows or asked["reel"]:
        pictures = frame_pictures(store, image, frames, max_side_px=MAX_SIDE_PX)
        unseen_component("reel", {"name": image.blob, "pictures": pictures})
        st.session_state["reel sent"] = image.blob


def _tracks(result: MotionResult, frames: list[int]) -> dict[str, Any]:
    corners_px = result.trajectory.corners_px()[frames]
    return {
        level: {"colour": LEVEL_COLOURS[level], "corners": _known(corners_px[:, number])}
        for number, level in enumerate(result.trajectory.levels)
    }


def _trouble(result: MotionResult, frames: list[int]) -> list[str]:
    """Say what is wrong with each shown frame. In a long clip it answers for the skipped ones after it."""
    track = result.trajectory
    lost = np.logical_or.reduceat(~track.found.all(axis=1), frames)
    doubtful = np.logical_or.reduceat((track.confidence < DOUBTFUL_CONFIDENCE).any(axis=1), frames)
    return np.select([lost, doubtful], ["lost", "doubtful"], "").tolist()


def _curves(result: MotionResult, name: str, frames: list[int]) -> list[dict[str, Any]]:
    return [
        {
            "name": curves.segment,
            "colour": LEVEL_COLOURS[curves.upper_level],
            "dashes": LEVEL_DASHES[curves.upper_level],
            "values": _known(change_from_start(getattr(curves, name))[frames]),
        }
        for curves in result.curves
    ]


def _known(values: np.ndarray) -> list[Any]:
    known = np.isfinite(values).reshape(len(values), -1).all(axis=1)
    return [value if is_known else None for value, is_known in zip(values.round(2).tolist(), known, strict=True)]
