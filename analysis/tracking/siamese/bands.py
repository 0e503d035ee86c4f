"""Taking from a series, pace by pace, what its own noise could have made.

Each series comes with samples of its noise, which go through the same filters. So the noise is known at every pace,
and slow errors from gas or a beating heart are treated like the quick ones from grain.
"""

from typing import NamedTuple

import cv2
import numpy as np

from analysis.tracking.siamese.tridiagonal import solve_tridiagonal

# The quickest band's spline. Each further one is twice as slow, and so sixteen times as stiff.
FIRST_STIFFNESS = 0.1
SLOWEST_FRAMES = 64
# A band is kept as far as it exceeds this many times its noise: over the whole clip, or else over a few frames.
NOISE_MARGIN = 2.5
LOCAL_NOISE_MARGIN = 10
# The quickest band is nearly all noise, and usually this many times its samples. Where it is more, all noise is.
USUAL_NOISE = 1.6
MAX_EXTRA_NOISE = 4
# What was taken from a band may have been movement. That counts in full where the band fits this often into the clip.
SLOW_BANDS_IN_A_CLIP = 16


class Denoised(NamedTuple):
    """Both are (frames, series)."""

    values: np.ndarray
    variances: np.ndarray


def denoised(series: np.ndarray, weights: np.ndarray) -> Denoised:
    """Keep what stands out from the noise. A sudden step does, in the frames round it, and so comes through.

    `series` is (frames, series, 1 + samples): each value, and samples of its noise whose squares add up to its
    variance. `weights` is (frames, series), about 1 for a usual frame and 0 for a mere guess.
    """
    count = len(series)
    paces = 2 ** np.arange(int(np.log2(np.clip(count / 5, 1, SLOWEST_FRAMES))) + 2)
    mean = np.broadcast_to(weighted_mean(series, weights), series.shape)
    values = mean[..., 0].copy()
    variances = np.zeros_like(values)
    quicker = series
    for pace in paces.tolist():
        slower = mean if pace == paces[-1] else _spline(series, weights, FIRST_STIFFNESS * pace**4)
        band = quicker - slower
        quicker = slower
        power = np.square(band[..., 0])
        noise = np.einsum("fsn,fsn->fs", band[..., 1:], band[..., 1:])
        if pace == 1:
            seen = weighted_mean(power, weights) / (USUAL_NOISE * weighted_mean(noise, weights) + 1e-12)
            extra = seen.clip(1, MAX_EXTRA_NOISE)
        noise *= extra
        window = max(7, 4 * pace + 1)
        noise_here = _local_mean(noise, weights, window)
        signal = np.maximum(
            weighted_mean(power - NOISE_MARGIN * noise, weights),
            _local_mean(power, weights, window) - LOCAL_NOISE_MARGIN * noise_here,
        ).clip(min=0)
        kept = signal / (signal + NOISE_MARGIN * noise_here + 1e-12)
        values += kept * band[..., 0]
        variances += noise_here * (kept + (1 - kept) * min(1, SLOW_BANDS_IN_A_CLIP * pace / count))
    return Denoised(values, variances)


def weighted_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Average (frames, series, ...) over the frames."""
    return np.einsum("fs,fs...->s...", weights / weights.sum(axis=0), values)


def _local_mean(values: np.ndarray, weights: np.ndarray, window: int) -> np.ndarray:
    sums, counts = (cv2.blur(one, (1, window), borderType=cv2.BORDER_CONSTANT) for one in (weights * values, weights))
    return sums.clip(min=0) / counts.clip(min=1e-9)


def _spline(series: np.ndarray, weights: np.ndarray, stiffness: float) -> np.ndarray:
    """Smooth by weighted least squares, with a cost on second differences. Frames are solved in blocks of two."""
    count = len(series)
    spare = count % 2
    weights = np.pad(weights, ((0, spare), (0, 0)), constant_values=1)
    right = weights[..., None] * np.pad(series, ((0, spare), (0, 0), (0, 0)))
    weights, right = (one.reshape(-1, 2, *one.shape[1:]).swapaxes(1, 2) for one in (weights, right))
    diagonal, upper = stiffness * _roughness(count)[:, :, None]
    diagonal = diagonal + weights[..., None] * np.eye(2)
    solution = solve_tridiagonal(diagonal, np.broadcast_to(upper, diagonal.shape), right)
    return solution.swapaxes(1, 2).reshape(-1, *series.shape[1:])[:count]


def _roughness(count: int) -> np.ndarray:
    """The sum of squared second differences, as a matrix: its diagonal and upper blocks, (2, blocks, 2, 2)."""
    taps = np.array([1, -2, 1])
    blocks = np.zeros((2, -(-count // 2), 2, 2))
    for offset in range(3):
        band = np.convolve(np.ones(count - 2), taps[offset:] * taps[: 3 - offset])
        block, row = np.divmod(np.arange(len(band)), 2)
        beyond, column = np.divmod(row + offset, 2)
        blocks[beyond, block, row, column] = band
    blocks[0] += np.triu(blocks[0], 1).mT
    return blocks
