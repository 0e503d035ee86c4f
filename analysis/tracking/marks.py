"""Tying a track, which knows only how a vertebra moved, to the boxes that say where it is and what shape."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from analysis.geometry.boxes import Box
from analysis.geometry.levels import head_to_foot
from analysis.geometry.poses import compose, relative
from analysis.geometry.trajectory import Trajectory
from analysis.marking.checks.marks import with_top_towards

# A box whose centre lies within this many body sizes of the track's is on the same bone.
SAME_BONE_BODIES = 0.45


def anchored(poses: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Move one level's `poses` (frames, 3) rigidly onto the first of its `marks`, which are NaN on unmarked frames.

    Later marks have no say, so that the hand's error never passes for movement.
    """
    first = int(np.isfinite(marks[:, 0]).argmax())
    return compose(poses, relative(poses[first], marks[first]))


def starting_boxes(boxes: Sequence[Box]) -> list[Box]:
    """Choose each level's box to track from: that on the frame with the most boxes, and of those the earliest."""
    counts = Counter(box.frame for box in boxes)
    chosen = {box.level: box for box in sorted(boxes, key=lambda box: (counts[box.frame], -box.frame))}
    return [chosen[level] for level in head_to_foot(chosen)]


def level_under(track: Trajectory, box: Box, body_px: float) -> str | None:
    """Name the tracked level whose bone the box lies on."""
    gaps_px = np.nan_to_num(np.linalg.norm(track.poses[box.frame, :, :2] - box.pose[:2], axis=1), nan=np.inf)
    return track.levels[gaps_px.argmin()] if gaps_px.min() < SAME_BONE_BODIES * body_px else None


def held_level_under(track: Trajectory, box: Box, body_px: float) -> str | None:
    """Name the level whose bone the box lies on, if the picture itself bore that level's pose out there."""
    level = level_under(track, box, body_px)
    return level if level and track.confidence[box.frame, track.levels.index(level)] > 0 else None


def with_outlines(track: Trajectory, boxes: Sequence[Box]) -> Trajectory:
    """Give each level the outline of its best box throughout. How it moves stays exactly as it was.

    The best is the one that the reader drew last. Where that is unknown, corners come before a plain box, then a
    correction of a few levels before a frame with all of them, and then the later frame.
    """
    counts = Counter(box.frame for box in boxes)
    ranked = sorted(boxes, key=lambda box: (box.is_outline, bool(box.corners_px), -counts[box.frame], box.frame))
    shapes = list(track.shapes)
    poses = track.poses.copy()
    for level, box in {box.level: box for box in ranked}.items():
        index = track.levels.index(level)
        tracked = track.poses[box.frame, index]
        if box == shapes[index] or np.isnan(tracked).any():
            continue
        box = with_top_towards(box, tracked[2])
        if box.is_upright and not box.corners_px:
            box = replace(box, angle_deg=float(tracked[2]))
        shapes[index] = box
        poses[:, index] = compose(poses[:, index], relative(tracked, box.pose))
    return replace(track, shapes=tuple(shapes), poses=poses)
