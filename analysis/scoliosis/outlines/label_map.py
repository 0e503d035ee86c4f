"""The bodies' outlines on any grid, numbered as in the VerSe data set."""

from collections.abc import Sequence
from itertools import chain, product

import numpy as np
import torch

from analysis.geometry.levels import LABELS
from analysis.imaging.readers.nifti import nifti_bytes
from analysis.imaging.resampling import grid_points, interpolate
from analysis.imaging.volume import Volume
from analysis.scoliosis.outlines.bodies import Bodies
from analysis.scoliosis.outlines.body_network import PATCH_ZYX

SLAB_SLICES = 200
PATCH_SIZE = np.array(PATCH_ZYX[::-1])


def label_file(grid: Volume, bodies: Bodies, levels: Sequence[str]) -> bytes:
    """Write the label map of a whole scan as a .nii.gz file."""

    def slab(start: int) -> np.ndarray:
        affine = grid.affine.copy()
        affine[:, 3] += start * affine[:, 2]
        return label_map(Volume(grid.hu[start : start + SLAB_SLICES], affine), bodies, levels)

    slices = chain.from_iterable(map(slab, range(0, len(grid.hu), SLAB_SLICES)))
    return nifti_bytes(slices, grid.affine, count=len(grid.hu))


def label_map(grid: Volume, bodies: Bodies, levels: Sequence[str]) -> np.ndarray:
    """Draw each body's number into an array shaped as the grid."""
    labels = np.zeros(grid.hu.shape, np.uint8)
    for level, centre, steps, inside in zip(
        levels, bodies.patches.centres_mm, bodies.patches.steps_mm, bodies.inside, strict=True
    ):
        patch_to_lps = np.eye(4)
        patch_to_lps[:3] = np.column_stack([*steps, centre - (PATCH_SIZE - 1) / 2 @ steps])
        filled = np.argwhere(inside > 0.5)[:, ::-1]
        corners = np.array(list(product(*zip(filled.min(axis=0) - 1, filled.max(axis=0) + 1, strict=True))))
        voxels = grid.to_voxels(corners @ steps + patch_to_lps[:3, 3])
        low, high = (
            edge.astype(int).clip(0, labels.shape[::-1]) for edge in (voxels.min(axis=0), voxels.max(axis=0) + 2)
        )
        part = labels[low[2] : high[2], low[1] : high[1], low[0] : high[0]]
        part_to_patch = np.linalg.inv(patch_to_lps) @ grid.affine
        part_to_patch[:3, 3] += part_to_patch[:3, :3] @ low
        if part.size:
            points = torch.from_numpy(grid_points(part_to_patch, part.shape))
            part[interpolate(torch.from_numpy(inside)[None], points)[0].numpy() > 0.5] = LABELS[level]
    return labels
