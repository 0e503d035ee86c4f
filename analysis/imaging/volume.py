"""A CT scan with its geometry."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, Self

import numpy as np

from analysis.errors import InputError
from analysis.geometry.patient_axes import transform_points
from analysis.imaging.image import Image, StoredPages
from analysis.imaging.origin import Origin
from analysis.imaging.readers.limits import check_voxel_count
from analysis.progress import Progress

AIR_HU = -1000
LOWEST_HU = -1024
MIN_VOXEL_MM = 0.02
MAX_EXTENT_MM = 3000
SLAB_SLICES = 16
BONE_WINDOW_HU = (-300, 1200)
# In a header, it marks a derived series whose values only resemble HU, such as a virtual unenhanced one.
ALTERED_HU_FIELD = "AlteredHU"
# In a header, it says what a series is instead of slices in HU.
NOT_HU_FIELD = "NotHU"
# In a header, it names the contrast phase.
PHASE_FIELD = "ContrastPhase"
NO_ORIENTATION = "The file states no orientation, so left and right are unknown. Convert it again from DICOM."


@dataclass(frozen=True)
class Volume(Image):
    """`hu` is (slices, rows, columns); `affine` takes (column, row, slice) to the patient's LPS mm."""

    page_noun = "slices"
    can_be_blanked = False
    posture = "lying"
    hu: np.ndarray
    affine: np.ndarray
    header: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    origin: Origin = field(default_factory=Origin)

    @property
    def pages(self) -> np.ndarray:
        """The slices."""
        return self.hu

    def with_pages(self, pages: Iterable[np.ndarray], **changes: Any) -> Self:
        """Give the same scan with other slices."""
        return replace(self, hu=np.array(list(pages)), **changes)

    def facts(self) -> dict[str, Any]:
        """Give the geometry."""
        return {"affine": self.affine.tolist()}

    @classmethod
    def from_stored(cls, pages: StoredPages, facts: dict[str, Any], **common: Any) -> Self:
        """Make the scan again."""
        return cls(pages.as_array(), np.array(facts["affine"]), **common)

    def placement(self) -> bytes:
        """Give the geometry, to a hundredth of a millimetre."""
        return np.rint(self.affine * 100).astype(np.int64).tobytes()

    def in_grey(self, page: int) -> np.ndarray:
        """Give one slice under a window for bone."""
        return np.interp(self.hu[page], BONE_WINDOW_HU, (0, 255))

    @property
    def spacing_mm(self) -> np.ndarray:
        """Between columns, rows and slices."""
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def head_to_foot_spacing_mm(self) -> float:
        """The voxels' size along the axis that runs most nearly from head to foot."""
        return float(self.spacing_mm[np.argmax(np.abs(self.affine[2, :3]) / self.spacing_mm)])

    @property
    def slice_mm(self) -> float:
        """How coarse the scan is from head to foot. Overlapping slices are thicker than they are apart."""
        is_axial = abs(self.affine[2, 2]) > 0.8 * self.spacing_mm[2]
        thickness_mm = self.stated_number("SliceThickness") if is_axial else None
        return max(self.head_to_foot_spacing_mm, thickness_mm or 0.0)

    def stated_number(self, name: str) -> float | None:
        """Give the number in a field of the header, if it holds one."""
        with suppress(KeyError, ValueError):
            return float(self.header[name])
        return None

    def to_voxels(self, points_mm: np.ndarray) -> np.ndarray:
        """Convert LPS points (..., 3) to fractional (column, row, slice)."""
        return transform_points(np.linalg.inv(self.affine), points_mm)

    def contains(self, points_mm: np.ndarray) -> np.ndarray:
        """Say for each LPS point (..., 3) whether it lies in the scan."""
        voxels = self.to_voxels(points_mm)
        return ((voxels >= -0.5) & (voxels <= np.array(self.hu.shape[::-1]) - 0.5)).all(axis=-1)

    def bounds_mm(self) -> tuple[np.ndarray, np.ndarray]:
        """Give the lowest and the highest LPS coordinates of the voxels' centres."""
        corners = np.array(list(product(*((0, count - 1) for count in self.hu.shape[::-1]))))
        points = transform_points(self.affine, corners)
        return points.min(axis=0), points.max(axis=0)


def check_geometry(volume: Volume) -> None:
    """Refuse a scan whose voxels have no plausible size or shape."""
    spacing = volume.spacing_mm
    if not (
        np.isfinite(volume.affine).all()
        and spacing.min() >= MIN_VOXEL_MM
        and (spacing * volume.hu.shape[::-1]).max() <= MAX_EXTENT_MM
        and abs(np.linalg.det(volume.affine)) > 0.3 * spacing.prod()
    ):
        raise InputError("The scan's voxels have no plausible size or shape. Export or convert it again.")


def check_one_volume(shape: Sequence[int]) -> None:
    """Refuse a file whose header states anything but one 3-D volume within the limit."""
    if len(shape) < 3 or max(shape[3:], default=1) > 1:
        raise InputError(f"The file has {len(shape)} dimensions. Give one 3-D CT volume.")
    check_voxel_count(tuple(shape))


def stored_slices(voxels_xyz: Any, progress: Progress) -> np.ndarray:
    """Convert an array, or a proxy of one, to the `hu` of a Volume. A slab at a time keeps the memory low."""
    hu = np.empty(voxels_xyz.shape[::-1], np.int16)
    for start in range(0, len(hu), SLAB_SLICES):
        progress((start + 1) / len(hu))
        hu[start : start + SLAB_SLICES] = to_stored_hu(voxels_xyz[..., start : start + SLAB_SLICES].T)
    return hu


def to_stored_hu(values: np.ndarray) -> np.ndarray:
    """Round values to whole Hounsfield units in 16 bits. Padding, which lies below air, becomes air."""
    if values.dtype.kind == "f":
        values = np.rint(np.nan_to_num(values, nan=AIR_HU))
    return np.clip(values, LOWEST_HU if values.dtype.kind != "u" else 0, 32767).astype(np.int16)
