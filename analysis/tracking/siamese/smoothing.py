"""Taking the noise out of how each vertebra moves on the next, and saying how much error is left.

A range is a largest less a smallest value, so any noise that stays in a curve lengthens it. The parts of a vertebra
each have noise and clutter of their own, and their disagreement in every frame is a sample of that noise.
"""

import numpy as np

from analysis.geometry.poses import compose, turn
from analysis.tracking.siamese.bands import NOISE_MARGIN, denoised, weighted_mean
from analysis.tracking.siamese.refinement import Refined

MIN_FRAMES = 4
STEADY_SHARE = 0.97
# The variance of a mere guess.
UNKNOWN = 1e6
# The parts cannot show all that they share, such as a twist or the rays' slant. That follows the bend, and grows with
# what they do show. These multiples, for the slide, the lift and the turn, put 95% of simulated ranges within two
# standard errors: the first for what follows the bend, and the second for the rest.
WITH_THE_BEND = np.array([5.9, 5.9, 4.0])
APART_FROM_THE_BEND = np.array([1.1, 1.1, 1.7])
# In body sizes and degrees.
LEAST_ERROR = np.array([0.0015, 0.0015, 0.04])


def smooth_poses(fit: Refined, held: np.ndarray, body_px: float) -> tuple[np.ndarray, np.ndarray | None]:
    """Give the smoothed poses, and the standard errors of each level's place on the next, (frames, levels - 1, 3).

    What the whole column does, its jolts and tremor included, is left as it is.
    """
    count, levels = held.shape
    if count < MIN_FRAMES or levels < 2:
        return fit.poses, None
    linked = held[:, :-1] & held[:, 1:]
    links, effects = _links(fit.poses)
    variances = np.where(held[..., None], fit.variances.clip(1e-6, UNKNOWN), UNKNOWN)
    dissent = fit.dissent * held[..., None, None]
    series = np.concatenate([links[..., None], effects[0] @ dissent[:, :-1], effects[1] @ dissent[:, 1:]], axis=-1)
    noises = (effects[0] ** 2 @ variances[:, :-1, :, None] + effects[1] ** 2 @ variances[:, 1:, :, None])[..., 0]
    counted = (linked | ~linked.any(axis=0))[..., None]
    weights = np.nanmedian(np.where(counted, noises, np.nan), axis=0) / noises

    bend = _bend(series[:, :, 2], noises[..., 2], linked)
    values, *left = _denoised_with(bend, series.reshape(count, -1, series.shape[-1]), weights.reshape(count, -1))
    changes = (values.reshape(links.shape) - links) * linked[..., None]
    poses = compose(fit.poses, _least_steps(changes, effects, variances, linked))
    with_bend, apart = (variance.reshape(links.shape) for variance in left)
    least = LEAST_ERROR * [body_px, body_px, 1]
    return poses, np.sqrt(WITH_THE_BEND**2 * with_bend + APART_FROM_THE_BEND**2 * apart + least**2)


def _links(poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each level's slide, lift and turn on the next, along their bisector: (frames, links, 3).

    With them comes what a small step of the upper and of the lower level does to those: (2, frames, links, 3, 3).
    """
    upper = poses[:, :-1]
    lower = poses[:, 1:]
    angles = upper[..., 2] - lower[..., 2]
    offsets = turn(upper[..., :2] - lower[..., :2], -lower[..., 2] - angles / 2)
    effects = np.zeros((2, *angles.shape, 3, 3))
    for effect, sign in zip(effects, (1, -1), strict=True):
        effect[..., :2, :2] = sign * turn(np.eye(2), sign * angles[..., None] / 2).mT
        effect[..., :2, 2] = offsets[..., ::-1] * [1, -1] * np.radians(0.5)
        effect[..., 2, 2] = sign
    return np.dstack([offsets, angles]), effects


def _bend(turns: np.ndarray, noises: np.ndarray, linked: np.ndarray) -> np.ndarray:
    """The whole column's bend without its noise, from the links that show nearly throughout."""
    shares = linked.mean(axis=0)
    steady = shares >= min(STEADY_SHARE, shares.max())
    # A level between two such links adds to one what it takes from the other.
    as_upper, as_lower = np.split(turns[..., 1:] * steady[:, None], 2, axis=-1)
    samples = np.pad(as_upper, ((0, 0), (0, 1), (0, 0))) + np.pad(as_lower, ((0, 0), (1, 0), (0, 0)))
    total = np.column_stack([turns[:, steady, 0].sum(axis=1), samples.reshape(len(turns), -1)])
    noise = noises[:, steady].sum(axis=1, keepdims=True)
    return denoised(total[:, None], np.median(noise) / noise).values[:, 0]


def _denoised_with(bend: np.ndarray, series: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Most of a link's movement is a share of the bend, which all frames measure together. The rest goes by bands.

    After the values come the variances that are left in those two parts.
    """
    course = bend[:, None] - weighted_mean(np.broadcast_to(bend[:, None], weights.shape), weights)
    course /= np.sqrt(weighted_mean(course**2, weights)) + 1e-6
    shares = weighted_mean(course[..., None] * series, weights)
    noise = np.square(shares[:, 1:]).sum(axis=1)
    kept = (1 - NOISE_MARGIN * noise / (shares[:, 0] ** 2 + 1e-12)).clip(min=0)
    rest = denoised(series - course[..., None] * shares, weights)
    return rest.values + course * kept * shares[:, 0], course**2 * noise, rest.variances


def _least_steps(changes: np.ndarray, effects: np.ndarray, variances: np.ndarray, linked: np.ndarray) -> np.ndarray:
    """The steps of the levels that change their links so, with the least sure levels moving most."""
    count, links = linked.shape
    matrix = np.zeros((count, links, 3, links + 1, 3))
    for link in range(links):
        matrix[:, link, :, link] = effects[0, :, link]
        matrix[:, link, :, link + 1] = effects[1, :, link]
    matrix = (matrix * linked[..., None, None, None]).reshape(count, 3 * links, -1)
    yielding = matrix * variances.reshape(count, 1, -1)
    normal = yielding @ matrix.mT + np.eye(3 * links) * ~linked.repeat(3, axis=1)[:, None]
    return (yielding.mT @ np.linalg.solve(normal, changes.reshape(count, -1, 1))).reshape(count, -1, 3)
