"""Volume coordinates. Ours are DICOM's: mm, x to the patient's left, y to the back, z to the head (LPS)."""

import numpy as np

_FLIP_X_AND_Y = np.diag([-1.0, -1.0, 1.0, 1.0])


def swap_ras_and_lps(affine: np.ndarray) -> np.ndarray:
    """A voxel-to-RAS matrix (NIfTI's) as voxel-to-LPS, or the other way."""
    return _FLIP_X_AND_Y @ affine


def transform_points(affine: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ affine[:3, :3].T + affine[:3, 3]


def upright_affine(origin_mm: np.ndarray, spacing_mm: float) -> np.ndarray:
    """Voxel-to-LPS for a grid of cubes along the patient's axes."""
    affine = np.diag([spacing_mm, spacing_mm, spacing_mm, 1.0])
    affine[:3, 3] = origin_mm
    return affine
