"""A simulated CT of real vertebrae, drawn from a mask that has no scan."""

import numpy as np
from scipy import ndimage

from analysis.imaging.resampling import upright
from analysis.imaging.volume import Volume, to_stored_hu

SPACING_MM = 1.2
# Soft tissue between two bones that are this near, one above the other, is a disc.
DISC_MM = 18
FAT_HU = -90
MUSCLE_HU = 45


def draw_scan(bone: Volume, rng: np.random.Generator) -> Volume:
    """Draw marrow in a shell of cortex wherever `bone` is true, among discs, muscle and fat."""
    filled = upright(Volume(bone.hu.astype(np.float32), bone.affine), SPACING_MM)
    inside = ndimage.gaussian_filter(filled.hu.clip(0, 1), 0.5) > 0.5
    steps = ndimage.distance_transform_edt(~inside) - ndimage.distance_transform_edt(inside)
    outside_mm = SPACING_MM * ndimage.gaussian_filter(steps - 0.5 * np.sign(steps), 0.7).astype(np.float32)

    def blobs(size_mm: float) -> np.ndarray:
        cells = np.ceil(np.array(inside.shape) * SPACING_MM / size_mm).astype(int) + 1
        return ndimage.zoom(rng.standard_normal(cells, np.float32), inside.shape / cells, order=1)

    is_disc = ndimage.grey_closing(inside, (round(DISC_MM / SPACING_MM), 1, 1))
    tissue = np.where(blobs(12) + outside_mm / 10 > rng.uniform(0.3, 1.5), FAT_HU, MUSCLE_HU)
    tissue = ndimage.gaussian_filter(np.where(is_disc, rng.uniform(55, 105), tissue), 0.8)
    marrow = rng.uniform(60, 220) + 20 * blobs(4) + 20 * blobs(15)
    cortex = rng.uniform(150, 400) * np.exp(0.4 * blobs(12))
    shell = cortex * np.exp(-(((outside_mm + 0.9) / 1.2) ** 2))
    hu = tissue + (marrow - tissue) * np.clip(0.5 - outside_mm / SPACING_MM, 0, 1) + shell
    return Volume(to_stored_hu(hu + 10 * rng.standard_normal(hu.shape, np.float32)), filled.affine)
