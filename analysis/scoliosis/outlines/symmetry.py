"""A vertebra's own left and back, from the plane in which it mirrors itself."""

import numpy as np

from analysis.imaging.resampling import sample
from analysis.imaging.volume import Volume
from analysis.scoliosis.detection.line import body_axes

STEP_DEG = 2
TURNS_DEG = np.arange(-44, 45, STEP_DEG)
# Only the back half is compared with its mirror image, because spurs and the aorta make the front lopsided.
SPREAD_DEG = np.arange(STEP_DEG, 85, STEP_DEG)
REACH_DEG = TURNS_DEG[-1] + SPREAD_DEG[-1]
# In pitches from the body's centre: they take in the canal, the pedicles, the laminae and the ribs' heads.
RADII = np.linspace(0.4, 1.9, 12)
HEIGHTS = np.array([-0.25, -0.05, 0.15, 0.35])
WINDOW_HU = (80, 400)


def symmetric_axes(volume: Volume, centre_mm: np.ndarray, up: np.ndarray, pitch_mm: float) -> np.ndarray:
    """Find left, back and up, turned about `up` until the vertebra's arch is its own mirror image."""
    left, back, up = body_axes(up)
    angles = np.radians(np.arange(-REACH_DEG, REACH_DEG + 1, STEP_DEG))[:, None]
    arcs = (np.cos(angles) * back - np.sin(angles) * left) * RADII[:, None, None]
    points_mm = centre_mm + pitch_mm * (arcs + HEIGHTS[:, None, None, None] * up)
    bone = sample(volume, points_mm, outside=None).clip(*WINDOW_HU).reshape(-1, len(angles))
    one, other = (bone[:, (REACH_DEG + TURNS_DEG[:, None] + way * SPREAD_DEG) // STEP_DEG] for way in (1, -1))
    mean = (one + other).mean(axis=-1, keepdims=True) / 2
    variance = (np.square(one - mean) + np.square(other - mean)).sum(axis=(0, 2))
    # Where no bone shows, the slight preference for no turn decides.
    mismatch = np.square(one - other).sum(axis=(0, 2)) / (variance + 1) + (TURNS_DEG / 300) ** 2
    best = int(mismatch[1:-1].argmin()) + 1
    before, least, after = mismatch[best - 1 : best + 2]
    between = np.clip((before - after) / (2 * (before - 2 * least + after) + 1e-9), -1, 1)
    turn = np.radians(TURNS_DEG[best] + STEP_DEG * between)
    return np.stack([np.cos(turn) * left + np.sin(turn) * back, np.cos(turn) * back - np.sin(turn) * left, up])
