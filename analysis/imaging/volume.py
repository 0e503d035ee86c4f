"""A CT scan with its geometry."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np

from analysis.errors import InputError
from analysis.geometry.patient_axes import transform_points
from analysis.imaging.origin import Origin

AIR_HU = -1000
LOWEST_HU = -1024
MIN_VOXEL_MM, MAX_EXTENT_MM = 0.02, 3000


@dataclass(frozen=True)
class Volume:
    """`hu` is (slices, rows, columns); `affine` takes (column, row, slice) to the patient's LPS mm."""

    hu: np.ndarray
    affine: np.ndarray
    header: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    origin: Origin = field(default_factory=Origin)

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


def check_geometry(volume: Volume) -> None:
    spacing = volume.spacing_mm
    if not (
        np.isfinite(volume.affine).all()
        and spacing.min() >= MIN_VOXEL_MM
        and (spacing * volume.hu.shape[::-1]).max() <= MAX_EXTENT_MM
        and abs(np.linalg.det(volume.affine)) > 0.3 * spacing.prod()
    ):
        raise InputError("The scan's voxels have no plausible size or shape. Export or convert it again.")


def to_stored_hu(values: np.ndarray) -> np.ndarray:
    """Whole Hounsfield units in 16 bits. Padding, which lies below air, becomes air."""
    if values.dtype.kind == "f":
        values = np.rint(np.nan_to_num(values, nan=AIR_HU))
    return np.clip(values, LOWEST_HU if values.dtype.kind != "u" else 0, 32767).astype(np.int16)
