"""Tying a track, which knows only how a vertebra moved, to the boxes that say where it is."""

import numpy as np

from analysis.geometry.poses import compose, relative

# Two boxes of one vertebra may differ this much by carelessness alone: in body sizes, and in degrees.
CARELESS_BODIES, CARELESS_DEG = 0.15, 7.0


def anchored(poses: np.ndarray, marks: np.ndarray, body_px: float) -> np.ndarray:
    """One level's `poses` (frames, 3), moved onto its `marks`, which are NaN on unmarked frames.

    Boxes that agree are averaged, so that the hand's error does not pass for movement. A box that differs by
    more is a correction: the track passes through it, and eases to the boxes on either side.
    """
    marked = np.flatnonzero(np.isfinite(marks[:, 0]))
    offsets = relative(poses[marked], marks[marked])
    limits = np.array([CARELESS_BODIES * body_px, CARELESS_BODIES * body_px, CARELESS_DEG])
    agreeing = (np.abs(offsets - offsets[0]) <= limits).all(axis=1)
    offsets[agreeing] = offsets[agreeing].mean(axis=0)
    eased = [np.interp(np.arange(len(poses)), marked, column) for column in offsets.T]
    return compose(poses, np.column_stack(eased))
