"""A clip with its tracked outlines and its curves, as the viewer plays it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from analysis.measures.catalogue import measures_of
from analysis.measures.motion.kinematics import change_from_start
from analysis.measures.motion.rows import SegmentCurves
from analysis.workflows.records.stored_run import StoredRun
from analysis.workflows.report.colours import LEVEL_COLOURS, LEVEL_DASHES
from analysis.workflows.report.pictures import frame_pictures, playback_frames
from analysis.workflows.track.overlay import extent_px
from analysis.workflows.track.result import MotionResult
from analysis.workflows.track.sections import curve_titles, time_axis
from dashboard.components.scene import Reel, Scene

MAX_SIDE_PX = 1000
MARGIN_BODIES = 0.8
DOUBTFUL_CONFIDENCE = 0.6
POSE_TITLES = ("x (px, right positive)", "y (px, down positive)", "Angle (°, clockwise positive)")
DISC_CURVES = ("disc_front_mm", "disc_back_mm", "slip_pct")


def clip_scene(stored: StoredRun, result: MotionResult) -> Scene:
    """Give the first frame, the outlines and the curves, with the other frames to follow."""
    image = stored.study.image
    frames = playback_frames(image.pages)
    size_xy = (image.columns, image.rows)
    low, high = extent_px(result.trajectory, size_xy, margin_bodies=MARGIN_BODIES)
    times, time_title = time_axis(result)

    def pictures(part: range) -> list[str]:
        return frame_pictures(stored.store, image, frames[part.start : part.stop], max_side_px=MAX_SIDE_PX)

    data = {
        "firstPicture": pictures(range(1))[0],
        "frames": frames,
        "timesMs": (1000 * result.playing_times_s[frames]).tolist(),
        "axis": {"title": time_title, "values": times[frames].tolist(), "isTime": times is result.tracked.times_s},
        "size": size_xy,
        "spine": [*low.tolist(), *(high - low).tolist()],
        "colours": LEVEL_COLOURS,
        "tracks": _tracks(result, frames),
        "trouble": _trouble(result, frames),
        "keyFrames": result.key_frames(),
        "charts": _charts(result, frames),
    }
    return Scene("clip", data, Reel(image.blob, len(frames), pictures))


def _tracks(result: MotionResult, frames: list[int]) -> dict[str, Any]:
    corners_px = result.trajectory.corners_px()[frames]
    uncertain = {box.level for box in result.tracked.marks if not box.level_certain}
    return {
        level: {"corners": _known(corners_px[:, number]), "isCertain": level not in uncertain}
        for number, level in enumerate(result.trajectory.levels)
    }


def _trouble(result: MotionResult, frames: list[int]) -> list[str]:
    """Say what is wrong with each shown frame. In a long clip it answers for the skipped ones after it."""
    track = result.trajectory
    lost = np.logical_or.reduceat(~track.found.all(axis=1), frames)
    doubtful = np.logical_or.reduceat((track.confidence < DOUBTFUL_CONFIDENCE).any(axis=1), frames)
    return np.select([lost, doubtful], ["lost", "doubtful"], "").tolist()


def _charts(result: MotionResult, frames: list[int]) -> dict[str, list[dict[str, Any]]]:
    """Give each set of charts that has a curve, by its name."""
    track = result.trajectory
    titles = curve_titles(directed=result.directed, has_scale=bool(result.calibration))
    sets = {
        "Movement between vertebrae, from the start": {
            title: {one.segment: change_from_start(getattr(one, name)) for one in result.curves}
            for name, title in titles.items()
        },
        "Disc height and slip": {
            measures_of(SegmentCurves)[name].title: {one.segment: getattr(one, name) for one in result.curves}
            for name in DISC_CURVES
        },
        "Each vertebra, from the start": {
            title: {level: change_from_start(track.poses_of(level)[:, axis]) for level in track.levels}
            for axis, title in enumerate(POSE_TITLES)
        },
    }
    charts = {
        name: [
            {"title": title, "curves": _curves(lines, frames)}
            for title, lines in panels.items()
            if np.isfinite(list(lines.values())).any()
        ]
        for name, panels in sets.items()
    }
    return {name: panels for name, panels in charts.items() if panels}


def _curves(lines: Mapping[str, np.ndarray], frames: list[int]) -> list[dict[str, Any]]:
    """A segment's curve has the colour of its upper level."""
    curves = []
    for name, values in lines.items():
        level = name.partition("-")[0]
        pen = {"colour": LEVEL_COLOURS[level], "dashes": LEVEL_DASHES[level]}
        curves.append({"name": name, "values": _known(values[frames])} | pen)
    return curves


def _known(values: np.ndarray) -> list[Any]:
    known = np.isfinite(values).reshape(len(values), -1).all(axis=1)
    return [value if is_known else None for value, is_known in zip(values.round(2).tolist(), known, strict=True)]
