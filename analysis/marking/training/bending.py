"""Other spines made from one: bent, slipped, narrowed and fractured."""

import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator

from analysis.geometry.poses import turn

WARP_STEP_PX = 4
# Far more laterals slip than in life, or the network would line the corners up where it is unsure.
SLIP_SHARE = 0.65


def bent(corners_px: np.ndarray, rng: np.random.Generator, *, is_frontal: bool, strength: float) -> np.ndarray:
    """Move a column's corners (bodies, 4, 2) as posture, wear and fractures move them. `strength` is 1 for a CT."""
    count = len(corners_px)
    if is_frontal:
        wave = np.sin(2 * np.pi * (np.arange(count) / rng.uniform(9, 18) + rng.random()))
        hinges_deg = wave * rng.uniform(0, 13) * (rng.random() < 0.6)
    else:
        hinges_deg = np.full(count, rng.normal(0, 3.5))
    hinges_deg = strength * (hinges_deg + rng.normal(0, 1.5, count))
    slips = rng.normal(0, 0.015, count)
    if rng.random() < (0.25 if is_frontal else SLIP_SHARE):
        slips[-min(rng.geometric(0.4), count - 1) - 1] += rng.normal(0, 0.07 if is_frontal else 0.22)
    widening = rng.normal(0.03, 0.05) + rng.normal(0, 0.04, count)
    moved = corners_px.copy()
    for index in range(count - 1):
        top_left, top_right, bottom_right, bottom_left = moved[index]
        down_px = (bottom_left + bottom_right - top_left - top_right) / 2
        if rng.random() < 0.04 * strength:
            losses = rng.uniform(0, [0.4, 0.15])[rng.permutation(2), None]
            moved[index, :2] += losses * down_px
            moved[:index] += losses.mean() * down_px
        disc_px = (moved[index, 2:].mean(axis=0) + moved[index + 1, :2].mean(axis=0)) / 2
        gaps_px = (moved[index + 1, :2] - moved[index, :1:-1]) @ down_px / np.linalg.norm(down_px)
        # A disc opens on one side as far as it would have closed past nothing on the other.
        closing_px = np.radians(hinges_deg[index]) * np.linalg.norm(bottom_right - bottom_left) / 2
        least_px = (gaps_px + np.array([closing_px, -closing_px])).min()
        lift = max(strength * widening[index], (0.5 - least_px) / np.linalg.norm(down_px))
        shift_px = strength * slips[index] * (bottom_right - bottom_left) - lift * down_px
        moved[: index + 1] = disc_px + turn(moved[: index + 1] - disc_px, hinges_deg[index]) + shift_px
    return moved


def source_of_each_pixel(corners_px: np.ndarray, sources_px: np.ndarray, shape_yx: tuple[int, int]) -> np.ndarray:
    """Make the smooth map (rows, columns, 2) that takes `corners_px` in a crop to `sources_px` in its picture."""
    rows, columns = (np.arange(WARP_STEP_PX / 2 - 0.5, side, WARP_STEP_PX) for side in shape_yx)
    grid = np.stack(np.meshgrid(columns, rows), axis=-1)
    spline = RBFInterpolator(
        corners_px.reshape(-1, 2), sources_px.reshape(-1, 2), kernel="linear", degree=1, smoothing=0.3
    )
    coarse = spline(grid.reshape(-1, 2)).reshape(grid.shape).astype(np.float32)
    return cv2.resize(coarse, shape_yx[::-1])
