"""Measuring how much of each frame a machine's filter carries into the next.

Such a filter leaves a fading trail behind a bone that moves, so the bone matches its own picture less strongly the
faster it goes. The lag is the share of the frame before whose removal makes it match as strongly at every speed.
The filter also makes each frame's noise like that of the one before. Compression does so too, so that gives only a
limit, which keeps a bone that fades for another reason from passing for lag.
"""

from functools import partial

import cv2
import numpy as np

from analysis.tracking.detail import DetailFilter

TRIED_LAGS = np.arange(0, 0.86, 0.05)
PATCH_PX_PER_BODY = 30
PATCH_YX = (30, 60)
REACH_PX = 7
SAMPLED_FRAMES = 12
# Below this speed, in body sizes a frame, a trail neither shows nor matters.
MIN_SPEED = 0.012
# A smaller lag does less harm than undoing it would.
MIN_LAG = 0.2
# Fast bones must match less strongly than slow ones by this many standard errors.
MIN_EVIDENCE = 1.5
# Finer grain than this, in body sizes, is largely the rounding of greys, which no filter has carried.
GRAIN_BODIES = 0.06
TILE_BINS = 8
NOISE_SAMPLES = 4
SECOND_DIFFERENCE = np.array([1.0, -2.0, 1.0])


def measure_lag(detail: DetailFilter, poses: np.ndarray, held: np.ndarray) -> float:
    """Give the share of each frame that is carried into the next, or 0 where no trail shows.

    `poses` (frames, levels, 3) may be rough, and count where they are `held`.
    """
    if len(poses) <= SAMPLED_FRAMES or (limit := _noise_carried(detail)) < MIN_LAG:
        return 0.0
    speeds = np.linalg.norm(np.gradient(poses[..., :2], axis=0), axis=2) / detail.body_px
    levels = np.flatnonzero(held.mean(axis=0) >= 0.8 * held.mean(axis=0).max())
    usable = np.flatnonzero(held[1:, levels].all(axis=1)) + 1
    if len(usable) < SAMPLED_FRAMES or np.percentile(speeds[usable][:, levels], 90) < MIN_SPEED:
        return 0.0
    by_speed = usable[np.argsort(speeds[usable][:, levels].mean(axis=1), kind="stable")]
    # The slowest and the fastest frames say the most.
    ranks = (1 - np.cos(np.linspace(0, np.pi, SAMPLED_FRAMES))) / 2 * (len(usable) - SAMPLED_FRAMES)
    frames = by_speed[ranks.astype(int) + np.arange(SAMPLED_FRAMES)]
    strengths = _strengths(detail, poses[:, levels], frames)
    pace = np.tanh(speeds[frames][:, levels] / 0.1)
    pace -= pace.mean(axis=0)
    # For each tried lag, how the strength rises with the speed, in standard errors.
    slopes = (strengths * pace).sum(axis=(1, 2)) / np.square(pace).sum()
    scatter = (strengths[0] - slopes[0] * pace).std() / np.sqrt(np.square(pace).sum())
    if slopes[0] > -MIN_EVIDENCE * scatter:
        return 0.0
    lag = min(float(np.interp(0, np.maximum.accumulate(slopes), TRIED_LAGS)), limit)
    return lag if lag >= MIN_LAG else 0.0


def _noise_carried(detail: DetailFilter) -> float:
    """Estimate the share from the grain, which under a lag changes by 1 + lag times as much in two frames as in one."""
    frames = detail.frames
    bin_px = max(1, round(GRAIN_BODIES * detail.body_px))
    ratios = []
    for last in np.linspace(2, len(frames) - 1, NOISE_SAMPLES).astype(int):
        first, second, third = (
            cv2.sepFilter2D(_binned(frames[index], bin_px), -1, SECOND_DIFFERENCE, SECOND_DIFFERENCE)
            for index in range(last - 2, last + 1)
        )
        in_one = _binned(np.square(second - first) + np.square(third - second), TILE_BINS) / 2
        in_two = _binned(np.square(third - first), TILE_BINS)
        # The collimator and burnt-out skin have no grain.
        grainy = in_one > 0.05 * np.percentile(in_one, 75)
        ratios += (in_two[grainy] / in_one[grainy]).tolist()
    return float(np.median(ratios)) - 1 if ratios else 0.0


def _binned(pixels: np.ndarray, side: int) -> np.ndarray:
    rows, columns = (max(1, length // side) for length in pixels.shape)
    whole = pixels[: rows * side, : columns * side].astype(np.float32)
    return cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA)


def _strengths(detail: DetailFilter, poses: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """How strongly each body matches its picture in the other frames, against its usual: (lags, frames, levels)."""
    shape_yx = (PATCH_YX[0] + 2 * REACH_PX, PATCH_YX[1] + 2 * REACH_PX)
    step_px = detail.body_px / PATCH_PX_PER_BODY
    now, before = (
        np.array([detail.window(frame - back, poses[frame]).cut(poses[frame], shape_yx, step_px) for frame in frames])
        for back in (0, 1)
    )
    own = now[..., REACH_PX:-REACH_PX, REACH_PX:-REACH_PX]
    others = (own.sum(axis=0) - own).reshape(-1, *PATCH_YX)
    correlate = partial(cv2.matchTemplate, method=cv2.TM_CCORR)
    now, before = (np.array(list(map(correlate, patches.reshape(-1, *shape_yx), others))) for patches in (now, before))
    peaks = np.array([(now - lag * before).max(axis=(1, 2)) for lag in TRIED_LAGS]).reshape(-1, *own.shape[:2])
    strengths = np.log(peaks.clip(min=1e-6))
    return strengths - strengths.mean(axis=1, keepdims=True)
