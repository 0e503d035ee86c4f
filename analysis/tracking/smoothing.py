"""Smoothing that is only as strong as the poses' own noise calls for."""

import numpy as np
from scipy import sparse
from scipy.linalg import solveh_banded
from scipy.linalg.lapack import dpbsv

STIFFNESSES = 10.0 ** np.arange(-1.5, 5.1, 0.75)
MIN_FRAMES = 20
STEADY_SHARE = 0.97
MIN_LEVELS_FOR_BEND = 3
# No pose is moved further than this many times its noise, so a sudden slip comes through whole.
MAX_MOVE_SIGMAS = 2.5


def smooth_poses(poses: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Poses (frames, levels, 3). An infinite variance marks a mere guess.

    What the whole column does, its peaks and tremor included, is known far better than any one level's part in it.
    So only each level's departure from that is smoothed.
    """
    if len(poses) < MIN_FRAMES:
        return poses
    variances = variances.clip(1e-8, 1e6)
    tracked = (variances[..., 2] < 1e6).mean(axis=0)
    steady = poses[:, tracked >= min(STEADY_SHARE, tracked.max())]
    x, y, lean = (steady - steady.mean(axis=0)).mean(axis=1).T
    bend = steady[..., 2] @ np.linspace(-1, 1, steady.shape[1]) if steady.shape[1] >= MIN_LEVELS_FOR_BEND else lean
    # Noise in the bend would pass into every segment, and lengthen its range.
    bend = _smooth(bend[:, None], np.ones((len(bend), 1)), order=3)[:, 0]
    shared = np.column_stack([np.ones(len(poses)), x, y, lean, lean**2, bend, (bend - bend.mean()) ** 2])
    smoothed = np.empty_like(poses)
    for axis in range(3):
        values, spreads = poses[..., axis], np.sqrt(variances[..., axis])
        fits = [
            np.linalg.lstsq(shared / spread[:, None], one / spread)[0]
            for one, spread in zip(values.T, spreads.T, strict=True)
        ]
        common = shared @ np.transpose(fits)
        smoothed[..., axis] = common + _smooth(values - common, spreads**2, order=1)
    return smoothed


def _smooth(values: np.ndarray, variances: np.ndarray, *, order: int) -> np.ndarray:
    """One coordinate of every level, (frames, levels).

    Each level's course is held smooth, and so is its difference from the next. Each of those series has the
    stiffness that makes it likeliest.
    """
    frames, levels = values.shape
    weights = 1 / variances
    differences = sparse.diags_array(
        np.diff(np.eye(order + 1), order)[:, 0].tolist(), offsets=range(order + 1), shape=(frames - order, frames)
    )
    roughness = differences.T @ differences
    series = np.vstack([np.eye(levels), np.diff(np.eye(levels), axis=0)])
    bands = _upper_bands(roughness, order)
    fits = np.array([_likeliest(values @ mix, 1 / ((1 / weights) @ mix**2), bands) for mix in series])
    stiffness, noise = fits[:, 0], np.median(fits[:, 1])
    coupling = series.T @ (series * stiffness[:, None] * np.where(np.arange(len(series)) < levels, 0.5, 1)[:, None])
    system = sparse.diags_array(weights.ravel()) + sparse.kron(roughness, coupling)
    # Solving for the change keeps the precision that large coordinates would use up.
    pull = -(roughness @ values @ coupling).ravel()
    change = solveh_banded(_upper_bands(system, order * levels + 1), pull).reshape(values.shape)
    limit = MAX_MOVE_SIGMAS * np.sqrt(noise / weights)
    return values + change.clip(-limit, limit)


def _likeliest(values: np.ndarray, weights: np.ndarray, bands: np.ndarray) -> tuple[float, float]:
    """By restricted maximum likelihood: the stiffness, and the noise as a multiple of the stated variance."""
    order = len(bands) - 1
    scale, free = np.percentile(weights, 75), len(values) - order
    values, fits = values - values.mean(), []
    for stiffness in STIFFNESSES * scale:
        system = stiffness * bands
        system[-1] += weights + 1e-9 * scale
        factor, fitted, _ = dpbsv(system, weights * values)
        misfit = weights @ (values - fitted) ** 2 + stiffness * (np.diff(fitted, order) ** 2).sum()
        cost = free * np.log((misfit + 1e-12) / stiffness) + 2 * np.log(factor[-1]).sum()
        fits.append((cost, stiffness, misfit / free))
    return min(fits)[1:]


def _upper_bands(matrix: sparse.sparray, count: int) -> np.ndarray:
    rows = sparse.csr_array(matrix)
    return np.stack([np.pad(rows.diagonal(offset), (offset, 0)) for offset in range(count, -1, -1)])
