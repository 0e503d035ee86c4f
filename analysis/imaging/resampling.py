"""Reading a volume at any points in the patient."""

import numpy as np
import torch
from torch.nn import functional

from analysis.geometry.patient_axes import transform_points, upright_affine
from analysis.imaging.volume import AIR_HU, Volume

# In voxels a step: over a whole scan, a lean this small comes to a thousandth of a voxel.
SQUARE_TOLERANCE = 1e-6


def grid_points(affine: np.ndarray, shape_zyx: tuple[int, ...]) -> np.ndarray:
    """Compute the LPS position of each voxel, (z, y, x, 3)."""
    z, y, x = (np.arange(count, dtype=np.float32)[:, None] for count in shape_zyx)
    matrix = affine.astype(np.float32)[:3].T
    return (z * matrix[2] + matrix[3])[:, None, None] + (y * matrix[1])[:, None] + x * matrix[0]


def interpolate(channels: torch.Tensor, voxels: torch.Tensor) -> torch.Tensor:
    """Read `channels` (c, z, y, x) at fractional (x, y, z) `voxels` (..., 3); the edge's value carries on outside."""
    return _at_voxels(channels, voxels.reshape(-1, 3).T).reshape(len(channels), *voxels.shape[:-1])


def _at_voxels(channels: torch.Tensor, by_axis: torch.Tensor) -> torch.Tensor:
    # Arithmetic on (3, points) is many times faster than on (points, 3).
    size = by_axis.new_tensor(channels.shape[:0:-1])[:, None]
    grid = by_axis.contiguous().mul(2).add_(1).div_(size).sub_(1).T[None, None, None]
    return functional.grid_sample(channels[None], grid, padding_mode="border", align_corners=False)[0, :, 0, 0]


def sample(volume: Volume, points_mm: np.ndarray, *, outside: float | None = AIR_HU) -> np.ndarray:
    """Read a scan at LPS points (..., 3). With `outside=None` the scan's edge is repeated."""
    matrix = np.linalg.inv(volume.affine).astype(np.result_type(points_mm, np.float32))
    by_axis = matrix[:3, :3] @ points_mm.reshape(-1, 3).T
    by_axis += matrix[:3, 3:]
    by_axis = by_axis.astype(np.float32, copy=False)
    size = np.array(volume.hu.shape[::-1])
    beyond = ((by_axis < -0.5) | (by_axis > size[:, None].astype(np.float32) - 0.5)).any(axis=0)
    # Only the part that is read becomes floats: a whole scan would take gigabytes.
    low = np.clip(np.floor(by_axis.min(axis=1)), 0, size - 1).astype(int)
    high = np.clip(np.ceil(by_axis.max(axis=1)) + 1, low + 1, size).astype(int)
    part = volume.hu[low[2] : high[2], low[1] : high[1], low[0] : high[0]].astype(np.float32)
    by_axis -= low[:, None].astype(np.float32)
    values = _at_voxels(torch.from_numpy(part)[None], torch.from_numpy(by_axis))[0].numpy()
    if outside is not None:
        values[beyond] = outside
    return values.reshape(points_mm.shape[:-1])


def coarsened(volume: Volume, spacing_mm: float) -> Volume:
    """Average whole blocks of voxels, up to `spacing_mm` a side, so that later sampling does not alias."""
    block = np.clip(np.floor(spacing_mm / volume.spacing_mm + 0.05), 1, volume.hu.shape[::-1]).astype(int)
    if (block == 1).all():
        return volume
    columns, rows, slices = block
    means = np.empty(volume.hu.shape // block[::-1], volume.hu.dtype)
    # A slice at a time stays in the processor's cache.
    for number, mean in enumerate(means):
        slab = volume.hu[number * slices : (number + 1) * slices, : len(mean) * rows, : mean.shape[1] * columns]
        sums = slab.sum(axis=0, dtype=np.float32).reshape(len(mean), rows, -1).sum(axis=1)
        average = sum(sums[:, first::columns] for first in range(columns)) / np.float32(block.prod())
        # Whole HU take half the memory of floats.
        mean[:] = np.rint(average) if means.dtype.kind == "i" else average
    affine = volume.affine @ np.diag([*block, 1])
    affine[:3, 3] = transform_points(volume.affine, (block - 1) / 2)
    return Volume(means, affine, volume.header)


def upright(volume: Volume, spacing_mm: float) -> Volume:
    """Resample a scan to cubic voxels along the patient's axes, whatever its own axis order or tilt."""
    low, high = volume.bounds_mm()
    counts = np.floor((high - low) / spacing_mm + 1e-3).astype(int) + 1
    affine = upright_affine((low + high - (counts - 1) * spacing_mm) / 2, spacing_mm)
    volume = coarsened(volume, spacing_mm)
    to_voxels = np.linalg.inv(volume.affine) @ affine
    along = np.abs(to_voxels[:3, :3]) > SQUARE_TOLERANCE
    if along.sum() > 3:
        return Volume(sample(volume, grid_points(affine, tuple(counts[::-1]))), affine)
    # Most scans lie square to the patient, and can be resampled an axis at a time.
    sources = along.argmax(axis=0)
    hu = volume.hu.transpose(2 - sources[::-1])
    for axis in (2, 1, 0):
        places = to_voxels[sources[axis], axis] * np.arange(counts[axis]) + to_voxels[sources[axis], 3]
        hu = _along_axis(hu, places, 2 - axis)
    return Volume(hu, affine)


def _along_axis(hu: np.ndarray, places: np.ndarray, axis: int) -> np.ndarray:
    count = hu.shape[axis]
    lengthwise = (-1, *[1] * (2 - axis))
    below = places.clip(0, count - 1).astype(int)
    low, values = (
        hu.take(one, axis).astype(np.float32, copy=False) for one in (below, (below + 1).clip(max=count - 1))
    )
    values -= low
    values *= (places - below).clip(0, 1).astype(np.float32).reshape(lengthwise)
    values += low
    np.moveaxis(values, axis, 0)[(places < -0.5) | (places > count - 0.5)] = AIR_HU
    return values
