"""A picture shrunk by averaging, which can be sampled coarsely without aliasing."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Shrunken:
    """`pixels` are float32. `shrink_xy` is their count across and down, as a share of the picture's."""

    pixels: np.ndarray
    shrink_xy: np.ndarray

    @classmethod
    def of(cls, picture: np.ndarray, step_px: float) -> "Shrunken":
        """Shrink a picture until its pixels lie about `step_px` apart. It is never enlarged."""
        size = np.array(picture.shape[::-1])
        small_size = np.rint(size / max(step_px, 1)).clip(min=1).astype(int)
        pixels = cv2.resize(picture.astype(np.float32, copy=False), small_size.tolist(), interpolation=cv2.INTER_AREA)
        return cls(pixels, small_size / size)

    def from_picture(self, points_px: np.ndarray) -> np.ndarray:
        """Convert points (..., 2) from the picture's pixels to these."""
        return (points_px + 0.5) * self.shrink_xy - 0.5

    def to_picture(self, points_px: np.ndarray) -> np.ndarray:
        """Convert points (..., 2) from these pixels to the picture's."""
        return (points_px + 0.5) / self.shrink_xy - 0.5

    def warped(self, matrix: np.ndarray, shape_yx: tuple[int, ...], *, outside: float) -> np.ndarray:
        """Cut the patch whose pixels a 2 × 3 matrix takes to the picture's."""
        small = np.column_stack([matrix[:, :2] * self.shrink_xy[:, None], self.from_picture(matrix[:, 2])])
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self.pixels, small, shape_yx[::-1], flags=flags, borderValue=(outside,))

    def sampled(self, points_px: np.ndarray, *, outside: float) -> np.ndarray:
        """Give the values at points (rows, columns, 2) of the picture."""
        small_px = self.from_picture(points_px).astype(np.float32)
        values = cv2.remap(self.pixels, small_px, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
        is_inside = ((small_px >= -0.5) & (small_px <= np.array(self.pixels.shape[::-1]) - 0.5)).all(axis=-1)
        return np.where(is_inside, values, np.float32(outside))
