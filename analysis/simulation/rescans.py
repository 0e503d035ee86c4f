"""A scan as it would be if it were shorter, coarser, or of a patient who lay otherwise."""

from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from analysis.geometry.patient_axes import upright_affine
from analysis.imaging.resampling import grid_points, sample
from analysis.imaging.volume import Volume, to_stored_hu

# Bone is what lies above this.
SOFT_TISSUE_HU = 50


def cropped(volume: Volume, low_z_mm: float, high_z_mm: float) -> Volume:
    """Keep the slices of an axial scan that lie between two heights."""
    heights_mm = volume.affine[2, 3] + volume.affine[2, 2] * np.arange(len(volume.hu))
    kept = np.flatnonzero((heights_mm >= low_z_mm) & (heights_mm <= high_z_mm))
    affine = volume.affine.copy()
    affine[:, 3] += kept[0] * affine[:, 2]
    return replace(volume, hu=volume.hu[kept], affine=affine)


def in_thicker_slices(volume: Volume, slice_mm: float) -> Volume:
    """Average a scan's slices into thicker ones."""
    step = slice_mm / volume.spacing_mm[2]
    totals = np.cumsum(np.pad(volume.hu, ((1, 0), (0, 0), (0, 0))), axis=0, dtype=np.float32)
    edges = np.arange(0, len(volume.hu), step)
    below = edges.astype(int)
    at_edges = totals[below] + (edges - below).astype(np.float32)[:, None, None] * volume.hu[below]
    affine = volume.affine @ np.diag([1, 1, step, 1])
    affine[:, 3] += volume.affine[:, 2] * (step - 1) / 2
    return replace(volume, hu=to_stored_hu(np.diff(at_edges, axis=0) / step), affine=affine)


def with_fainter_bone(volume: Volume, share: float, rng: np.random.Generator) -> Volume:
    """Leave the bone that share of its contrast, under as much noise as before."""
    hu = volume.hu - (1 - share) * (volume.hu - SOFT_TISSUE_HU).clip(min=0).astype(np.float32)
    noise = ndimage.gaussian_filter(rng.standard_normal(hu.shape, np.float32), 0.5, axes=(1, 2))
    return replace(volume, hu=to_stored_hu(hu + 15 * noise))


def turned(volume: Volume, rotation: Rotation, points_mm: np.ndarray, reach_mm: float) -> Volume:
    """Turn the patient about the middle of some points, and scan to `reach_mm` round them in slices like the old."""
    middle_mm = points_mm.mean(axis=0)
    moved_mm = rotation.apply(points_mm - middle_mm) + middle_mm
    spacing_mm = np.array([*[max(volume.spacing_mm.min(), 1.2)] * 2, volume.head_to_foot_spacing_mm])
    affine = upright_affine(moved_mm.min(axis=0) - reach_mm, 1) @ np.diag([*spacing_mm, 1])
    shape_zyx = ((np.ptp(moved_mm, axis=0) + 2 * reach_mm) / spacing_mm).astype(int)[::-1]
    back = np.eye(4)
    back[:3, :3] = rotation.inv().as_matrix()
    back[:3, 3] = middle_mm - back[:3, :3] @ middle_mm
    return Volume(to_stored_hu(sample(volume, grid_points(back @ affine, tuple(shape_zyx)))), affine)
