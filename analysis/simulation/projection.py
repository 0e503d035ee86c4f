"""Simulated X-rays of a whole CT, from the side or the front, with the corners of its bodies."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from analysis.geometry.patient_axes import upright_affine
from analysis.imaging.resampling import grid_points, sample
from analysis.imaging.volume import Volume
from analysis.simulation.rims import Rims, shell_points

VOXEL_MM = 1.2
SLAB_VOXELS = 3
PIXEL_MM = 0.75
TISSUE_HU = 70
STANDING_DISTANCE_MM = 1800
# How far the picture reaches past the bodies' centres, in LPS.
BEFORE_MM = (170, 170, 130)
AFTER_MM = (170, 120, 110)
# The picture's x and y, and the beam, in LPS. From the side the patient faces left.
AXES = {
    "lateral": np.array([[0.0, 1, 0], [0, 0, -1], [1, 0, 0]]),
    "frontal": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]),
}


@dataclass(frozen=True)
class Projection:
    """`layers` is (rows, columns, 3): soft tissue as mm of water, bone as mm of 1,000 HU, and the bodies' shells.

    `corners_px` is (bodies, 4, 2), clockwise from the top left.
    """

    layers: np.ndarray
    corners_px: np.ndarray


@dataclass(frozen=True)
class Beam:
    """A cone of rays. `aim_mm` is where its central ray meets the spine, in the picture's axes."""

    aim_mm: np.ndarray
    distance_mm: float
    # How far the central ray runs across the picture for each mm of depth.
    shear_xy: np.ndarray

    def to_picture(self, points_mm: np.ndarray) -> np.ndarray:
        """Convert points (..., 3) in the picture's axes to their shadows, in mm at the spine."""
        offsets = points_mm - self.aim_mm
        depth = offsets[..., 2:]
        return self.aim_mm[:2] + (offsets[..., :2] - self.shear_xy * depth) / (1 + depth / self.distance_mm)


def project_scan(
    volume: Volume, rims: Rims, view: Literal["lateral", "frontal"], count: int, rng: np.random.Generator
) -> Iterator[Projection]:
    """Project a scan `count` times, under cones of rays that differ as they do between examinations."""
    axes = AXES[view]
    centres_mm = rims.centres_mm.mean(axis=1)
    slabs, origin_mm = _slabs(volume, centres_mm, view)
    for _ in range(count):
        aim_mm = axes @ centres_mm[rng.integers(len(centres_mm))]
        distance_mm = rng.uniform(800, 1800) * rng.choice([-1, 1])
        beam = Beam(aim_mm, distance_mm, rng.normal(0, [0.11, 0.04 if view == "lateral" else 0.07]))
        tissues = _shadow(slabs, origin_mm, beam)
        points_mm, areas = shell_points(rims, rng)
        shell = _splat(
            (beam.to_picture(points_mm @ axes.T) - origin_mm[:2]) / PIXEL_MM, areas, np.array(tissues.shape[1::-1])
        )
        corners_mm = rims.corners_mm(np.append(beam.shear_xy, 1) @ axes, axes[0])
        corners_px = (beam.to_picture(corners_mm @ axes.T) - origin_mm[:2]) / PIXEL_MM
        yield Projection(np.dstack([tissues, shell]), corners_px)


def project_tissues(volume: Volume, view: Literal["lateral", "frontal"]) -> np.ndarray:
    """Project a whole scan's soft tissue and bone, as the first two layers of a Projection."""
    corners_mm = np.array(volume.bounds_mm())
    beam = Beam(AXES[view] @ corners_mm.mean(axis=0), STANDING_DISTANCE_MM, np.zeros(2))
    return _shadow(*_slabs(volume, corners_mm, view), beam)


def _shadow(slabs: np.ndarray, origin_mm: np.ndarray, beam: Beam) -> np.ndarray:
    size = np.rint(np.array(slabs.shape[2:0:-1]) * VOXEL_MM / PIXEL_MM).astype(int)
    tissues = np.zeros((size[1], size[0], 2), np.float32)
    for number, slab in enumerate(slabs):
        first_mm = origin_mm + np.array([0, 0, number * SLAB_VOXELS * VOXEL_MM])
        start, end = beam.to_picture(first_mm + np.array([[0, 0, 0], [VOXEL_MM, 0, 0]]))
        matrix = np.column_stack([np.eye(2) * (end - start)[0], start - origin_mm[:2]]) / PIXEL_MM
        tissues += cv2.warpAffine(slab, matrix, size.tolist(), borderMode=cv2.BORDER_REPLICATE)
    return tissues


def _slabs(volume: Volume, centres_mm: np.ndarray, view: str) -> tuple[np.ndarray, np.ndarray]:
    """Soft tissue and bone as (slabs, rows, columns, 2) along the beam, and the first cell in the picture's axes."""
    scan_low, scan_high = volume.bounds_mm()
    low = np.maximum(centres_mm.min(axis=0) - BEFORE_MM, scan_low)
    high = np.minimum(centres_mm.max(axis=0) + AFTER_MM, scan_high)
    counts = ((high - low) / VOXEL_MM).astype(int) // SLAB_VOXELS * SLAB_VOXELS
    hu = sample(volume, grid_points(upright_affine(low, VOXEL_MM), tuple(counts[::-1])), outside=None)[::-1]
    hu = hu.transpose(2, 0, 1) if view == "lateral" else hu.transpose(1, 0, 2)
    tissues = (hu.clip(-1000, TISSUE_HU) + 1000, (hu - TISSUE_HU).clip(min=0))
    slabs = [tissue.reshape(-1, SLAB_VOXELS, *hu.shape[1:]).sum(axis=1) * VOXEL_MM / 1000 for tissue in tissues]
    top_corner_mm = low + np.array([0, 0, (counts[2] - 1) * VOXEL_MM])
    origin_mm = AXES[view] @ top_corner_mm + np.array([0, 0, VOXEL_MM * (SLAB_VOXELS - 1) / 2])
    return np.ascontiguousarray(np.stack(slabs, axis=-1), np.float32), origin_mm


def _splat(points_px: np.ndarray, areas_mm2: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The thickness that a shell of 1 mm shows at each pixel."""
    edges = [np.arange(2 * count + 1) / 2 - 0.5 for count in size[::-1]]
    fine = np.histogram2d(points_px[:, 1], points_px[:, 0], edges, weights=areas_mm2)[0].astype(np.float32)
    fine = cv2.GaussianBlur(fine, (0, 0), 1.2) * (2 / PIXEL_MM) ** 2
    return cv2.resize(fine, size.tolist(), interpolation=cv2.INTER_AREA)
