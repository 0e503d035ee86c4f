"""Finding the femoral heads in a scan, below and in front of the sacrum."""

import numpy as np
from scipy import ndimage

from analysis.imaging.resampling import sample
from analysis.imaging.volume import Volume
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
    heads = []
    for way in (1, -1):
        axes = np.stack([way * np.cross(back, up), back, up])
        middle_mm = sacrum_mm + MIDDLE_MM @ axes
        if not volume.contains(middle_mm + 40 * up):
            return None
        found = _sphere(sample(volume, middle_mm + SEARCHED.points @ axes, outside=None))
        if found is None or not volume.contains((centre_mm := middle_mm + found @ axes) - MARGIN_MM * up):
            return None
        heads.append(centre_mm)
    reaches_mm = np.linalg.norm(heads - sacrum_mm, axis=1)
    is_a_pair = (
        APART_MM[0] < np.linalg.norm(heads[0] - heads[1]) < APART_MM[1] and np.ptp(reaches_mm) < MAX_UNEVENNESS_MM
    )
    return np.array(heads) if is_a_pair else None


def _sphere(hu: np.ndarray) -> np.ndarray | None:
    """The point that most edges face from a head's radius away, in the block's mm. None if they make no dome."""
    slopes = np.stack(np.gradient(ndimage.gaussian_filter(hu.clip(*WINDOW_HU), 0.8), STEP_MM)[::-1], axis=-1)
    strengths = np.linalg.norm(slopes, axis=-1)
    is_edge = strengths > MIN_EDGE
    points = SEARCHED.points[is_edge]
    normals = slopes[is_edge] / strengths[is_edge][:, None]
    aims = points + np.append(RADII_MM, -RADII_MM)[:, None, None].astype(np.float32) * normals
    cells = np.rint((aims - SEARCHED.points[0, 0, 0]) / STEP_MM).astype(int).reshape(-1, 3)[:, ::-1]
    within = ((cells >= 0) & (cells < hu.shape)).all(axis=1)
    votes = np.bincount(np.ravel_multi_index(tuple(cells[within].T), hu.shape), minlength=hu.size).reshape(hu.shape)
    centre = SEARCHED.points.reshape(-1, 3)[ndimage.gaussian_filter(votes.astype(np.float32), 1).argmax()]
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
