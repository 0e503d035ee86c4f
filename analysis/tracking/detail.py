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
GRAIN, SHADING = 0.015, 0.04
REACH_BODIES = 2.6
FIELD_SAMPLES = 12
# The collimator and burned-in text lie this near an end of the grey scale, in every frame.
EXTREME_SHARE = 0.025


def body_size_px(boxes: Sequence[Box]) -> float:
    """The scale at which to look. Neighbours' spacing gives it better than the size of a box drawn by hand."""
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
    """A window of a frame. Its first bin is centred on `origin_px`."""

    pixels: np.ndarray
    origin_px: np.ndarray
    bin_px: int

    def matrix(self, pose: np.ndarray, shape_yx: tuple[int, ...], step_px: float | np.ndarray) -> np.ndarray:
        """From the pixels of a patch centred on `pose` to the window's."""
        matrix = patch_to_image(pose, shape_yx, step_px)
        matrix[..., 2] -= self.origin_px
        return matrix / self.bin_px

    def cut(self, pose: np.ndarray, shape_yx: tuple[int, int], step_px: float) -> np.ndarray:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self.pixels, self.matrix(pose, shape_yx, step_px), shape_yx[::-1], flags=flags)


class DetailFilter:
    """Cuts windows of detail from a clip. Outside the X-ray field the detail is zero."""

    def __init__(self, frames: Frames, body_px: float) -> None:
        self.frames, self.body_px = frames, body_px
        self.bin_px = max(1, int(body_px / BINS_PER_BODY + 0.35))
        self._bins_xy, spare = np.divmod(frames.shape_yx[::-1], self.bin_px)
        self._first_px = spare // 2
        self.field = self._field()
        self._cover = self._blurred(self.field, SHADING).clip(min=1e-3)

    def window(self, index: int, poses: np.ndarray) -> Detail:
        """The part of a frame round `poses` (n, 3), of which some may be NaN."""
        centres, reach = self._to_bins(poses[:, :2]), REACH_BODIES * self.body_px / self.bin_px
        low = (np.nanmin(centres, axis=0) - reach).clip(0, self._bins_xy - 2).astype(int)
        high = np.ceil(np.nanmax(centres, axis=0) + reach + 1).clip(low + 2, self._bins_xy).astype(int)
        part = np.s_[low[1] : high[1], low[0] : high[0]]
        binned, field = self._binned(self.frames[index], low, high), self.field[part]
        # Without its mean, a picture and its negative give exactly opposite detail.
        binned = (binned - binned.mean()) * field
        detail = (binned - self._blurred(binned, SHADING) / self._cover[part]) * field
        origin_px = self._first_px + low * self.bin_px + (self.bin_px - 1) / 2
        return Detail(self._blurred(detail, GRAIN), origin_px, self.bin_px)

    def field_of(self, window: Detail) -> np.ndarray:
        """1 where the window's pixels lie in the X-ray field."""
        (x, y), (rows, columns) = np.rint(self._to_bins(window.origin_px)).astype(int), window.pixels.shape
        return self.field[y : y + rows, x : x + columns]

    def in_view(self, points_px: np.ndarray) -> np.ndarray:
        bins = np.rint(np.nan_to_num(self._to_bins(points_px), nan=-1)).astype(int)
        inside = bins.clip(0, self._bins_xy - 1)
        return (inside == bins).all(axis=-1) & (self.field[inside[..., 1], inside[..., 0]] > 0)

    def _to_bins(self, points_px: np.ndarray) -> np.ndarray:
        return (points_px - self._first_px - (self.bin_px - 1) / 2) / self.bin_px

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
            darkest, brightest = np.minimum(darkest, binned), np.maximum(brightest, binned)
        low, high = darkest.min(), brightest.max()
        margin = EXTREME_SHARE * (high - low)
        blank = (brightest < low + margin) | (darkest > high - margin)
        return cv2.erode((~blank).astype(np.float32), np.ones((5, 5), np.uint8))
