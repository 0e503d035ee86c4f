"""A CT taken apart into the layers that add up to an X-ray: rigid bones, and soft tissue.

The picture's plane is in mm, x to the patient's back and y to the feet, so the patient faces left.
In a frontal view x runs to the patient's left.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from analysis.geometry.patient_axes import upright_affine
from analysis.imaging.resampling import grid_points, sample
from analysis.imaging.volume import Volume
from analysis.measures.motion.segments import View

BONE_HU = 130
TISSUE_HU = 40
# Water-equivalent mm for each HU in a mm of bone: it stops more at fluoroscopy's energies than at CT's.
BONE_WEIGHT = 2.2e-3
SOFT_STEP_MM = 2.0
# The patient's axis that runs across the picture.
ACROSS = {"lateral": 1, "frontal": 0}
BODY_WIDTH_PITCHES = {"lateral": 0.98, "frontal": 1.25}


@dataclass(frozen=True)
class Layer:
    """Water-equivalent thickness in mm, in `slices` (n, rows, columns) along the beam."""

    slices: np.ndarray
    origin_mm: np.ndarray
    step_mm: float
    # Each slice's distance from the body's centre, along the beam.
    depths_mm: np.ndarray

    def project(self, shear_xy: np.ndarray) -> np.ndarray:
        """Compute the shadow under a beam that runs `shear_xy` mm across the picture for each mm of depth."""
        size = self.slices.shape[:0:-1]
        shadow = np.zeros(self.slices.shape[1:], np.float32)
        for pixels, depth in zip(self.slices, self.depths_mm, strict=True):
            shadow += cv2.warpAffine(pixels, np.column_stack([np.eye(2), shear_xy * depth / self.step_mm]), size)
        return shadow


@dataclass(frozen=True)
class Anatomy:
    """`poses_mm` is each body's (x, y, angle_deg) at rest, and `sizes_mm` its width and height in the picture."""

    levels: tuple[str, ...]
    poses_mm: np.ndarray
    sizes_mm: np.ndarray
    bones: tuple[Layer, ...]
    pelvis: Layer
    soft_tissue: Layer
    view: View = "lateral"


def take_apart(
    volume: Volume,
    levels: Sequence[str],
    centres_mm: np.ndarray,
    sizes_mm: np.ndarray | None = None,
    view: View = "lateral",
) -> Anatomy:
    """Give each bone voxel near the spine to the body that it hangs from.

    Where that goes wrong the truth stays exact, because a layer moves as one whatever it holds.
    Without `sizes_mm`, (levels, 2), the bodies' sizes are guessed from their spacing.
    """
    down = np.gradient(centres_mm, axis=0)
    pitch = np.linalg.norm(down, axis=1)
    across = ACROSS[view]
    tilts_deg = -np.degrees(np.arctan2(down[:, across], -down[:, 2]))
    poses = np.column_stack([centres_mm[:, across], -centres_mm[:, 2], tilts_deg])
    near, origin = _picture_stack(volume, centres_mm, before=(48, 40, 45), after=(48, 85, 30), step_mm=1.0)
    points = grid_points(upright_affine(origin, 1.0), near.shape)
    markers, near_spine = (_doubled(one, near.shape) for one in _cores(points[::2, ::2, ::2], centres_mm))
    smooth = ndimage.gaussian_filter(near, 0.8)
    owner = watershed(-smooth, markers, mask=ndimage.maximum_filter(smooth > BONE_HU, 3) & near_spine)
    to_end_mm = np.minimum(np.arange(len(near)), np.arange(len(near))[::-1])[:, None, None]
    excess = (near - TISSUE_HU).clip(min=0) * BONE_WEIGHT * np.minimum(0.2 + to_end_mm / 15, 1)
    bones = tuple(
        _layer(excess * (owner == number), origin, 1.0, centre, view) for number, centre in enumerate(centres_mm, 1)
    )

    whole, whole_origin = _picture_stack(volume, centres_mm, (190, 190, 150), (190, 130, 110), SOFT_STEP_MM)
    whole_points = grid_points(upright_affine(whole_origin, SOFT_STEP_MM), whole.shape)
    taken = sample(Volume(ndimage.maximum_filter(owner, 3), upright_affine(origin, 1.0)), whole_points, outside=0)
    other_bone = (whole - TISSUE_HU) * ((whole > BONE_HU) & (taken == 0)) * BONE_WEIGHT * SOFT_STEP_MM
    in_pelvis = (whole_points[..., 2] < centres_mm[-1, 2] + 2.2 * pitch[-1]) & (levels[-1] == "S1")
    water = (np.minimum(whole, TISSUE_HU) + 1000).clip(min=0) / 1000 * SOFT_STEP_MM
    return Anatomy(
        tuple(levels),
        poses,
        pitch[:, None] * [BODY_WIDTH_PITCHES[view], 0.76] if sizes_mm is None else sizes_mm,
        bones,
        _flat_layer(other_bone * in_pelvis, whole_origin, view),
        _flat_layer(water + other_bone * ~in_pelvis, whole_origin, view),
        view,
    )


def _cores(points_mm: np.ndarray, centres_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The number of the vertebra that surely owns each point, or 0; and which points are behind the aorta."""
    down = np.gradient(centres_mm, axis=0)
    backwards = np.cross([1, 0, 0], down)
    offsets = points_mm[..., None, :] - centres_mm
    along, behind = ((offsets * axis).sum(axis=-1) / (down**2).sum(axis=1) for axis in (down, backwards))
    # The arch and its spine hang lower than their body.
    distance = np.abs(along - np.interp(behind, [0.7, 1.4], [0, 0.4]))
    nearest = distance.argmin(axis=-1)
    near_spine = np.take_along_axis(behind, nearest[..., None], -1)[..., 0] > -0.7
    return (nearest + 1) * (distance.min(axis=-1) < 0.36), near_spine


def _picture_stack(
    volume: Volume, centres_mm: np.ndarray, before: tuple, after: tuple, step_mm: float
) -> tuple[np.ndarray, np.ndarray]:
    """HU (z, y, x) round the centres, and its origin. Past the scan's ends its last slices carry on."""
    low = centres_mm.min(axis=0) - before
    counts = ((centres_mm.max(axis=0) + after - low) / step_mm).astype(int)
    return sample(volume, grid_points(upright_affine(low, step_mm), tuple(counts[::-1])), outside=None), low


def _doubled(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return values.repeat(2, 0).repeat(2, 1).repeat(2, 2)[: shape[0], : shape[1], : shape[2]]


def _layer(
    thickness_zyx: np.ndarray, origin_mm: np.ndarray, step_mm: float, centre_mm: np.ndarray, view: View
) -> Layer:
    margin = 8
    across = ACROSS[view]
    beam = 1 - across
    if view == "frontal":
        thickness_zyx = thickness_zyx.swapaxes(1, 2)
    (z, y, x), *_ = ndimage.find_objects((thickness_zyx > 0).astype(np.uint8)) or [(slice(0, 1),) * 3]
    slices = np.pad(thickness_zyx[z, y, x][::-1].transpose(2, 0, 1), ((0, 0), (margin,) * 2, (margin,) * 2))
    corner = [origin_mm[across] + (y.start - margin) * step_mm, -origin_mm[2] - (z.stop - 1 + margin) * step_mm]
    depths = origin_mm[beam] + np.arange(x.start, x.stop) * step_mm - centre_mm[beam]
    return Layer(np.ascontiguousarray(slices, np.float32), np.array(corner), step_mm, depths)


def _flat_layer(thickness_zyx: np.ndarray, origin_mm: np.ndarray, view: View) -> Layer:
    return _layer(thickness_zyx.sum(axis=1 + ACROSS[view], keepdims=True), origin_mm, SOFT_STEP_MM, origin_mm, view)
