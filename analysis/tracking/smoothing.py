"""Smoothing that is only as strong as the poses' own noise calls for."""

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve_banded, cholesky_banded, solveh_banded

# Third differences leave a parabola, and so the top of a peak, untouched.
ORDER = 3
STIFFNESSES = 10.0 ** np.arange(-2, 5.1, 0.5)
MIN_FRAMES = 12
# No pose is moved further than this many times its noise, so a sudden slip comes through whole.
MAX_MOVE_SIGMAS = 2.5


def smooth(values: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """One coordinate of every level, (frames, levels). An infinite variance marks a mere guess.

    Each level's course is held smooth, and so is its difference from the next. Each of those series has the
    stiffness that makes it likeliest.
    """
    frames, levels = values.shape
    weights = 1 / variances.clip(1e-8, 1e6)
    if frames < MIN_FRAMES:
        return values
    differences = sparse.diags_array([-1.0, 3.0, -3.0, 1.0], offsets=range(ORDER + 1), shape=(frames - ORDER, frames))
    roughness = differences.T @ differences
    series = np.vstack([np.eye(levels), np.diff(np.eye(levels), axis=0)])
    bands = _upper_bands(roughness, ORDER)
    fits = np.array([_likeliest(values @ mix, 1 / ((1 / weights) @ mix**2), bands) for mix in series])
    stiffness, noise = fits[:, 0], np.median(fits[:, 1])
    coupling = series.T @ (series * stiffness[:, None] * np.where(np.arange(len(series)) < levels, 0.5, 1)[:, None])
    system = sparse.diags_array(weights.ravel()) + sparse.kron(roughness, coupling)
    # Solving for the change keeps the precision that large coordinates would use up.
    pull = -(roughness @ values @ coupling).ravel()
    change = solveh_banded(_upper_bands(system, ORDER * levels + 1), pull).reshape(values.shape)
    limit = MAX_MOVE_SIGMAS * np.sqrt(noise / weights)
    return values + change.clip(-limit, limit)


def _likeliest(values: np.ndarray, weights: np.ndarray, bands: np.ndarray) -> tuple[float, float]:
    """By restricted maximum likelihood: the stiffness, and the noise as a multiple of the stated variance."""
    scale, free = np.percentile(weights, 75), len(values) - ORDER
    fits = []
    for stiffness in STIFFNESSES * scale:
        system = stiffness * bands
        system[-1] += weights + 1e-9 * scale
        factor = cholesky_banded(system, check_finite=False)
        fitted = cho_solve_banded((factor, False), weights * (values - values.mean()), check_finite=False)
        misfit = weights @ (values - values.mean() - fitted) ** 2 + stiffness * (np.diff(fitted, ORDER) ** 2).sum()
        cost = free * np.log((misfit + 1e-12) / stiffness) + 2 * np.log(factor[-1]).sum()
        fits.append((cost, stiffness, misfit / free))
    return min(fits)[1:]


def _upper_bands(matrix: sparse.sparray, count: int) -> np.ndarray:
    rows = sparse.csr_array(matrix)
    return np.stack([np.pad(rows.diagonal(offset), (offset, 0)) for offset in range(count, -1, -1)])
