"""Finding the femoral heads in a scan, below and in front of the sacrum."""

from collections.abc import Iterator
from itertools import product
from operator import itemgetter

import numpy as np
from scipy import ndimage

from analysis.imaging.resampling import sample
from analysis.imaging.volume import AIR_HU, Volume
from analysis.scoliosis.grid import Grid

STEP_MM = 2.0
# The block that is searched on each side, and its middle from that of S1's endplate: outwards, back and up.
SEARCHED = Grid((80, 90, 62), (STEP_MM,) * 3)
MIDDLE_MM = np.array([88, -20, -100])
# The head's surface and the socket's are spheres round one centre, with radii in this range.
RADII_MM = np.arange(18, 31, STEP_MM)
WINDOW_HU = (50, 700)
# In HU a millimetre.
MIN_EDGE = 15
# An edge faces a centre if its normal passes this near to it.
MISS_MM = 3.0
CANDIDATES = 2
MIN_COVERED_SHARE = 0.5
# The centre must lie this far within the scan, so that most of the head shows.
MARGIN_MM = 6
APART_MM = (120, 230)
MAX_UNEVENNESS_MM = 20


def find_femoral_heads(volume: Volume, sacrum_mm: np.ndarray, left: np.ndarray) -> np.ndarray | None:
    """Find both heads' centres (2, 3), or None unless both show.

    `sacrum_mm` is the middle of S1's endplate, and `left` the direction of its left side.
    """
    up = np.array([0.0, 0.0, 1.0])
    back = np.cross(up, left) / np.linalg.norm(left[:2])
    sides = []
    for way in (1, -1):
        axes = np.stack([way * np.cross(back, up), back, up])
        middle_mm = sacrum_mm + MIDDLE_MM @ axes
        if not volume.contains(middle_mm + 40 * up):
            return None
        hu = sample(volume, middle_mm + SEARCHED.points @ axes, outside=None)
        sides.append([(votes, middle_mm + centre @ axes) for votes, centre in _spheres(hu)])
    # A femoral neck can outvote its head, but then has no partner on the other side.
    pairs = [
        (one_votes + other_votes, np.array([one_mm, other_mm]))
        for (one_votes, one_mm), (other_votes, other_mm) in product(*sides)
        if _is_a_pair(one_mm - sacrum_mm, other_mm - sacrum_mm)
    ]
    if not pairs:
        return None
    heads_mm = max(pairs, key=itemgetter(0))[1]
    # A scan that was padded ends in air, within its own bounds.
    return heads_mm if (sample(volume, heads_mm - MARGIN_MM * up) > AIR_HU / 2).all() else None


def _is_a_pair(one_mm: np.ndarray, other_mm: np.ndarray) -> bool:
    unevenness_mm = abs(np.linalg.norm(one_mm) - np.linalg.norm(other_mm))
    return bool(APART_MM[0] < np.linalg.norm(one_mm - other_mm) < APART_MM[1] and unevenness_mm < MAX_UNEVENNESS_MM)


def _spheres(hu: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
    """The points that most edges face from a head's radius away, in the block's mm, each after its votes."""
    slopes = np.stack(np.gradient(ndimage.gaussian_filter(hu.clip(*WINDOW_HU), 0.8), STEP_MM)[::-1], axis=-1)
    strengths = np.linalg.norm(slopes, axis=-1)
    is_edge = strengths > MIN_EDGE
    points = SEARCHED.points[is_edge]
    normals = slopes[is_edge] / strengths[is_edge][:, None]
    aims = points + np.append(RADII_MM, -RADII_MM)[:, None, None].astype(np.float32) * normals
    cells = np.rint((aims - SEARCHED.points[0, 0, 0]) / STEP_MM).astype(int).reshape(-1, 3)[:, ::-1]
    within = ((cells >= 0) & (cells < hu.shape)).all(axis=1)
    votes = np.bincount(np.ravel_multi_index(tuple(cells[within].T), hu.shape), minlength=hu.size).reshape(hu.shape)
    votes = ndimage.gaussian_filter(votes.astype(np.float32), 1)
    for _ in range(CANDIDATES):
        peak = np.unravel_index(votes.argmax(), votes.shape)
        if (centre := _dome_centre(points, normals, SEARCHED.points[peak])) is not None:
            yield float(votes[peak]), centre
        votes[tuple(slice(max(0, at - 6), at + 7) for at in peak)] = 0


def _dome_centre(points: np.ndarray, normals: np.ndarray, centre: np.ndarray) -> np.ndarray | None:
    """The point nearest to the normals of the edges round a rough centre. None if they make no dome."""
    distances = np.linalg.norm(points - centre, axis=1)
    in_shell = (distances > RADII_MM[0]) & (distances < RADII_MM[-1])
    if in_shell.sum() < 100:
        return None
    points, normals = points[in_shell], normals[in_shell]
    across = np.eye(3) - normals[:, :, None] * normals[:, None]
    for _ in range(5):
        misses = np.linalg.norm(np.cross(points - centre, normals), axis=1)
        weighted = across / (1 + (misses / MISS_MM) ** 4)[:, None, None]
        centre = np.linalg.lstsq(weighted.sum(axis=0), np.einsum("nab,nb->a", weighted, points))[0]
    return centre if _covered_share(points[misses < 1.5 * MISS_MM] - centre) > MIN_COVERED_SHARE else None


def _covered_share(offsets: np.ndarray) -> float:
    """The share of a sphere's upper half that points lie on, in cells of equal area."""
    heights = offsets[:, 2] / np.linalg.norm(offsets, axis=1)
    counts = np.histogram2d(heights, np.arctan2(offsets[:, 1], offsets[:, 0]), (4, 10), ((0, 1), (-np.pi, np.pi)))[0]
    return float((counts >= 3).mean())
