"""The fine detail of a frame: binned to the vertebrae's size, with shading and the collimator taken out."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from analysis.geometry.boxes import Box
from analysis.geometry.levels import adjacent_pairs
from analysis.geometry.poses import patch_to_image
from analysis.imaging.frames import Frames

BINS_PER_BODY = 30
BODY_PER_PITCH = 0.83
# Gaussian widths, as shares of a body's size. The detail lies between them.
GRAIN = 0.015
SHADING = 0.04
REACH_BODIES = 2.6
FIELD_SAMPLES = 12
# The collimator and burned-in text lie this near an end of the grey scale, in every frame.
EXTREME_SHARE = 0.025
BACKWARDS = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


def body_size_px(boxes: Sequence[Box]) -> float:
    """Estimate the scale at which to look. Neighbours' spacing gives it better than the size of a box drawn by hand."""
    drawn = float(np.median([np.sqrt(box.width_px * box.height_px) for box in boxes]))
    centres = {(box.frame, box.level): box.pose[:2] for box in boxes}
    pitches = [
        np.linalg.norm(centres[frame, upper] - centres[frame, lower])
        for upper, lower in adjacent_pairs(box.level for box in boxes)
        for frame in {box.frame for box in boxes}
        if {(frame, upper), (frame, lower)} <= centres.keys()
    ]
    return float(np.clip(BODY_PER_PITCH * np.median(pitches), 0.7 * drawn, 1.4 * drawn)) if pitches else drawn


@dataclass(frozen=True)
class Detail:
    """A window of a frame. Its first bin is centred on `origin_px`. `field` is 1 in the X-ray field."""

    pixels: np.ndarray
    field: np.ndarray
    origin_px: np.ndarray
    bin_px: int

    def cut(self, pose: np.ndarray, shape_yx: tuple[int, int], step_px: float) -> np.ndarray:
        """Cut the patch centred on a pose. Several poses, (n, 3), give (n, rows, columns)."""
        matrices = patch_to_image(pose.reshape(-1, 3), shape_yx, step_px)
        matrices[..., 2] -= self.origin_px
        patches = np.empty((len(matrices), *shape_yx), np.float32)
        for matrix, patch in zip(matrices / self.bin_px, patches, strict=True):
            cv2.warpAffine(self.pixels, matrix, shape_yx[::-1], patch, BACKWARDS)
        return patches.reshape(*pose.shape[:-1], *shape_yx)


class DetailFilter:
    """Cuts windows of detail from a clip. Outside the X-ray field the detail is zero.

    `lag` is the share of each frame that the machine carried into the next, which is taken out again.
    """

    def __init__(self, frames: Frames, body_px: float, lag: float = 0.0) -> None:
        self.frames = frames
        self.lag = lag
        self.body_px = body_px
        self.bin_px = max(1, int(body_px / BINS_PER_BODY + 0.35))
        self._bins_xy, spare = np.divmod(frames.shape_yx[::-1], self.bin_px)
        self._first_px = spare // 2
        self._origin_px = self._first_px + (self.bin_px - 1) / 2
        self.field = self._field()
        self._uncover = 1 / self._blurred(self.field, SHADING).clip(min=1e-3)

    def window(self, index: int, poses: np.ndarray) -> Detail:
        """Filter the part of a frame round `poses` (n, 3), of which some may be NaN."""
        centres = poses[:, :2]
        reach = REACH_BODIES * self.body_px
        return self.between(index, np.fmin.reduce(centres) - reach, np.fmax.reduce(centres) + reach)

    def between(self, index: int, low_px: np.ndarray, high_px: np.ndarray) -> Detail:
        """Filter the part of a frame between two corners."""
        low = np.minimum(np.maximum(self._to_bins(low_px), 0), self._bins_xy - 2).astype(int)
        high = np.minimum(np.maximum(self._to_bins(high_px) + 2, low + 2), self._bins_xy).astype(int)
        part = np.s_[low[1] : high[1], low[0] : high[0]]
        detail = self._binned(self.frames[index], low, high)
        if self.lag and index > 0:
            detail = (detail - self.lag * self._binned(self.frames[index - 1], low, high)) / (1 - self.lag)
        field = self.field[part]
        # Without its mean, a picture and its negative give exactly opposite detail.
        detail -= cv2.mean(detail)[0]
        detail *= field
        shading = self._blurred(detail, SHADING)
        detail -= cv2.multiply(shading, self._uncover[part], shading)
        detail *= field
        return Detail(self._blurred(detail, GRAIN), field, self._origin_px + low * self.bin_px, self.bin_px)

    def in_view(self, points_px: np.ndarray) -> np.ndarray:
        """Say for each point (..., 2) whether it lies in the X-ray field."""
        bins = np.rint(self._to_bins(points_px))
        inside = np.fmin(np.fmax(bins, 0), self._bins_xy - 1).astype(int)
        return (inside == bins).all(axis=-1) & (self.field[inside[..., 1], inside[..., 0]] > 0)

    def _to_bins(self, points_px: np.ndarray) -> np.ndarray:
        return (points_px - self._origin_px) / self.bin_px

    def _binned(self, frame: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        (left, top), (right, bottom) = self._first_px + np.array([low, high]) * self.bin_px
        part = frame[top:bottom, left:right].astype(np.float32)
        return cv2.resize(part, (high - low).tolist(), interpolation=cv2.INTER_AREA)

    def _blurred(self, pixels: np.ndarray, width: float) -> np.ndarray:
        sigma = width * self.body_px / self.bin_px
        side = 2 * int(np.ceil(2.5 * sigma)) + 1
        return cv2.GaussianBlur(pixels, (side, side), sigma)

    def _field(self) -> np.ndarray:
        chosen = np.linspace(0, len(self.frames) - 1, FIELD_SAMPLES).astype(int)
        darkest = brightest = self._binned(self.frames[0], np.zeros(2, int), self._bins_xy)
        for index in chosen[1:]:
            binned = self._binned(self.frames[index], np.zeros(2, int), self._bins_xy)
            darkest = np.minimum(darkest, binned)
            brightest = np.maximum(brightest, binned)
        low, high = darkest.min(), brightest.max()
        margin = EXTREME_SHARE * (high - low)
        blank = (brightest < low + margin) | (darkest > high - margin)
        return cv2.erode((~blank).astype(np.float32), np.ones((5, 5), np.uint8))
