"""Reading a volume at any points in the patient."""

import numpy as np
import torch
from torch.nn import functional

from analysis.geometry.patient_axes import transform_points, upright_affine
from analysis.imaging.volume import AIR_HU, Volume

SLAB_SLICES = 32


def grid_points(affine: np.ndarray, shape_zyx: tuple[int, ...]) -> np.ndarray:
    """The LPS position of each voxel, (z, y, x, 3)."""
    z, y, x = (np.arange(count, dtype=np.float32)[:, None] for count in shape_zyx)
    matrix = affine.astype(np.float32)[:3].T
    return (z * matrix[2] + matrix[3])[:, None, None] + (y * matrix[1])[:, None] + x * matrix[0]


def interpolate(channels: torch.Tensor, voxels: torch.Tensor) -> torch.Tensor:
    """`channels` (c, z, y, x) at fractional (x, y, z) `voxels` (..., 3); the edge's value carries on outside."""
    size = voxels.new_tensor(channels.shape[:0:-1])
    grid = ((2 * voxels + 1) / size - 1).reshape(1, 1, 1, -1, 3)
    values = functional.grid_sample(channels[None], grid, padding_mode="border", align_corners=False)
    return values.reshape(len(channels), *voxels.shape[:-1])


def sample(volume: Volume, points_mm: np.ndarray, *, outside: float | None = AIR_HU) -> np.ndarray:
    """Values at LPS points (..., 3). With `outside=None` the scan's edge is repeated."""
    voxels = volume.to_voxels(points_mm).astype(np.float32)
    size = np.array(volume.hu.shape[::-1])
    by_axis = np.moveaxis(voxels, -1, 0)
    # Only the part that is read becomes floats: a whole scan would take gigabytes.
    low = np.clip([np.floor(axis.min()) for axis in by_axis], 0, size - 1).astype(int)
    high = np.clip([np.ceil(axis.max()) + 1 for axis in by_axis], low + 1, size).astype(int)
    part = volume.hu[low[2] : high[2], low[1] : high[1], low[0] : high[0]].astype(np.float32)
    values = interpolate(torch.from_numpy(part)[None], torch.from_numpy(voxels - low.astype(np.float32)))[0].numpy()
    if outside is not None:
        for axis, count in zip(by_axis, size, strict=True):
            values[(axis < -0.5) | (axis > count - 0.5)] = outside
    return values


def coarsened(volume: Volume, spacing_mm: float) -> Volume:
    """Whole blocks of voxels averaged, up to `spacing_mm` a side, so that later sampling does not alias."""
    block = np.clip(np.floor(spacing_mm / volume.spacing_mm + 0.05), 1, volume.hu.shape[::-1]).astype(int)
    if (block == 1).all():
        return volume
    slab = SLAB_SLICES * block[2]
    means = [
        functional.avg_pool3d(
            torch.from_numpy(volume.hu[None, start : start + slab].astype(np.float32)), block[::-1].tolist()
        )[0]
        for start in range(0, len(volume.hu) - block[2] + 1, slab)
    ]
    affine = volume.affine @ np.diag([*block, 1])
    affine[:3, 3] = transform_points(volume.affine, (block - 1) / 2)
    return Volume(torch.cat(means).numpy(), affine)


def upright(volume: Volume, spacing_mm: float) -> Volume:
    """The scan on cubic voxels along the patient's axes, centred on it, whatever its own axis order or tilt."""
    low, high = volume.bounds_mm()
    counts = np.floor((high - low) / spacing_mm + 1e-3).astype(int) + 1
    affine = upright_affine((low + high - (counts - 1) * spacing_mm) / 2, spacing_mm)
    return Volume(sample(coarsened(volume, spacing_mm), grid_points(affine, tuple(counts[::-1]))), affine)
