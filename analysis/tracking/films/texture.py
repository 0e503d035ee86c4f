"""A film's fine detail, in a form that does not depend on its exposure, and patches of it round a vertebra."""

from dataclasses import replace

import cv2
import numpy as np

from analysis.geometry.poses import patch_to_image
from analysis.imaging.shrinking import Shrunken

# Films are compared with their bodies this many cells apart.
PITCH_CELLS = 56
# Gaussian widths in cells. The detail lies between the first two, and its contrast is evened out over the third.
GRAIN = 1.0
SHADING = 2.8
CONTRAST = 9.0
# Faint parts are amplified no more than parts with this share of the usual contrast.
MIN_CONTRAST_SHARE = 0.5
# Detail is limited to this many times the usual, or the edge of a screw or a wire would outweigh the bone.
LIMIT = 2.5
FLAT_CELLS = 5


class Texture:
    """The detail of a film whose bodies lie `pitch_px` apart. It is zero where the film shows nothing."""

    def __init__(self, picture: np.ndarray, pitch_px: float) -> None:
        self.step_px = pitch_px / PITCH_CELLS
        small = Shrunken.of(picture, self.step_px)
        cell = self.step_px * small.shrink_xy.mean()
        shown = _shown(small.pixels, cell)
        coverage = _blurred(shown, SHADING * cell) + 1e-3
        grey = small.pixels - small.pixels.mean()
        detail = _blurred(shown * (grey - _blurred(shown * grey, SHADING * cell) / coverage), GRAIN * cell)
        contrast = np.sqrt(_blurred(detail**2, CONTRAST * cell))
        usual = np.median(contrast[shown > 0]) if shown.any() else 1
        even = detail / (contrast + MIN_CONTRAST_SHARE * usual + 1e-9)
        self._detail = replace(small, pixels=(LIMIT * np.tanh(even * 1.5 / LIMIT)).astype(np.float32))

    def patch(
        self, pose: np.ndarray, shape_yx: tuple[int, int], step_px: float, *, is_mirrored: bool = False
    ) -> np.ndarray:
        """Cut the patch that is centred on a pose, with its cells `step_px` apart."""
        matrix = patch_to_image(pose, shape_yx, step_px)
        if is_mirrored:
            matrix = matrix @ [[-1, 0, shape_yx[1] - 1], [0, 1, 0], [0, 0, 1]]
        return self._detail.warped(matrix, shape_yx, outside=0)


def _shown(pixels: np.ndarray, cell: float) -> np.ndarray:
    """Give 0 in and beside flat parts. The edge of a collimator or of blanked text stays put while the bones move."""
    square = np.ones((FLAT_CELLS, FLAT_CELLS), np.uint8)
    is_flat = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, square) <= 1e-4 * np.ptp(pixels)
    reach = 2 * round(FLAT_CELLS * max(cell, 1)) + 1
    return cv2.erode((~is_flat).astype(np.float32), np.ones((reach, reach), np.uint8))


def _blurred(pixels: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(pixels, (0, 0), sigma)
