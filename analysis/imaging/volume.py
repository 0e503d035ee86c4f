"""A CT scan with its geometry."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np

from analysis.errors import InputError
from analysis.geometry.patient_axes import transform_points

AIR_HU = -1000
MAX_VOXELS = 1024 * 1024 * 1200


@dataclass(frozen=True)
class Volume:
    """`hu` is (slices, rows, columns); `affine` takes (column, row, slice) to the patient's LPS mm."""

    hu: np.ndarray
    affine: np.ndarray
    header: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def spacing_mm(self) -> np.ndarray:
        """Between columns, rows and slices."""
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def head_to_foot_spacing_mm(self) -> float:
        return float(self.spacing_mm[np.argmax(np.abs(self.affine[2, :3]) / self.spacing_mm)])

    def to_voxels(self, points_mm: np.ndarray) -> np.ndarray:
        """LPS points (..., 3) as fractional (column, row, slice)."""
        return transform_points(np.linalg.inv(self.affine), points_mm)

    def contains(self, points_mm: np.ndarray) -> np.ndarray:
        voxels = self.to_voxels(points_mm)
        return ((voxels >= -0.5) & (voxels <= np.array(self.hu.shape[::-1]) - 0.5)).all(axis=-1)

    def bounds_mm(self) -> tuple[np.ndarray, np.ndarray]:
        corners = np.array(list(product(*((0, count - 1) for count in self.hu.shape[::-1]))))
        points = transform_points(self.affine, corners)
        return points.min(axis=0), points.max(axis=0)


def check_voxel_count(shape: tuple[int, ...]) -> None:
    if np.prod(shape, dtype=float) > MAX_VOXELS:
        size = " × ".join(map(str, shape))
        raise InputError(f"The scan has {size} voxels, over the limit of {MAX_VOXELS:,}. Export a part of it.")


def to_stored_hu(values: np.ndarray) -> np.ndarray:
    """Whole Hounsfield units in 16 bits. Padding, which lies below air, becomes air."""
    if values.dtype.kind == "f":
        values = np.rint(np.nan_to_num(values, nan=AIR_HU))
    return np.clip(values, -1024, 32767).astype(np.int16)
