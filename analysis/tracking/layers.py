"""A clip as a sum of rigid shadows: one for each vertebra, and a wide one that moves with the lowest."""

import cv2
import numpy as np

from analysis.geometry.poses import image_to_local, local_to_image
from analysis.tracking.detail import Detail, DetailFilter

BLOCK = 6
# Lengths are in body sizes.
LAYER_YX = (2.4, 4.4)
PELVIS_YX, PELVIS_RISE = (5.0, 6.0), 1.0
OWN_HALF_HEIGHT = 0.44
PELVIS_SHARE = 0.35
MOMENTUM = 0.3
BACKWARDS = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


class Layers:
    """`templates` is (levels, rows, columns), in bins. `share` says how much of each pixel is its own vertebra's."""

    def __init__(self, detail: DetailFilter, posture: np.ndarray) -> None:
        self.detail, body = detail, detail.body_px / detail.bin_px
        rows, columns = (BLOCK * round(side * body / BLOCK) for side in LAYER_YX)
        self.y, self.x = (axis - axis.mean() for axis in np.mgrid[:rows, :columns].astype(np.float32))
        local = np.stack([self.x, self.y], axis=-1) * detail.bin_px
        points = local_to_image(posture[:, None, None], local)
        claims = sum(self._claim(image_to_local(pose, points)) for pose in posture)
        rim = np.minimum(self.x.max() - np.abs(self.x), self.y.max() - np.abs(self.y)) / (0.15 * body)
        self.share = (self._claim(local) / (claims + 1e-3) * rim.clip(0, 1)).astype(np.float32)
        self.templates, self._update = np.zeros((2, *self.share.shape), np.float32)
        self.pelvis = np.zeros([round(side * body) for side in PELVIS_YX], np.float32)
        down, across = (np.array(self.x.shape) - self.pelvis.shape) / 2
        self._pelvis_to_layer = np.array([[1, 0, across], [0, 1, down - PELVIS_RISE * body], [0, 0, 1]])

    def residuals(self, window: Detail, poses: np.ndarray, gains: np.ndarray, out: np.ndarray) -> np.ndarray:
        """What the layers leave of the window. `out` receives the same in each vertebra's own coordinates."""
        left = window.pixels.copy()
        matrices = window.matrix(poses, self.x.shape, window.bin_px)
        _subtract(left, self.pelvis, matrices[-1] @ self._pelvis_to_layer, gains[-1])
        for template, matrix, gain in zip(self.templates, matrices, gains, strict=True):
            _subtract(left, template, matrix, gain)
        left *= self.detail.field_of(window)
        for matrix, patch in zip(matrices, out, strict=True):
            cv2.warpAffine(left, matrix, patch.shape[::-1], patch, BACKWARDS)
        return left

    def on_pelvis(self, window: Detail, poses: np.ndarray, left: np.ndarray) -> np.ndarray:
        matrix = window.matrix(poses[-1], self.x.shape, window.bin_px) @ self._pelvis_to_layer
        return cv2.warpAffine(left, matrix, self.pelvis.shape[::-1], flags=BACKWARDS)

    def absorb(self, mean: np.ndarray, pelvis_mean: np.ndarray, rate: float) -> None:
        """Take the mean residuals into the layers. The first go to the vertebrae alone."""
        started = self.templates.any()
        update = rate * self.share * mean + MOMENTUM * self._update
        self.templates += update
        if started:
            self._update = update * (1 - self.share)
            self.pelvis += rate * PELVIS_SHARE * pelvis_mean

    def _claim(self, local_px: np.ndarray) -> np.ndarray:
        """Arches overlap their neighbours, so the claim widens away from the body."""
        x, y = np.moveaxis(np.abs(local_px) / self.detail.body_px, -1, 0)
        ratio = y / (OWN_HALF_HEIGHT * (0.85 + 0.3 * x))
        return ((x < LAYER_YX[1] / 2) & (y < LAYER_YX[0] / 2)) / (1 + np.square(ratio * ratio * ratio))


def _subtract(pixels: np.ndarray, layer: np.ndarray, matrix: np.ndarray, gain: float) -> None:
    """Only the rectangle that the layer covers is touched."""
    (xx, xy, x), (yx, yy, y) = matrix.tolist()
    rows, columns = layer.shape
    xs, ys = (
        (at, at + a * columns, at + b * rows, at + a * columns + b * rows) for a, b, at in ((xx, xy, x), (yx, yy, y))
    )
    left, top = max(0, int(min(xs))), max(0, int(min(ys)))
    part = pixels[top : max(0, int(max(ys)) + 1), left : max(0, int(max(xs)) + 1)]
    if part.size:
        shadow = cv2.warpAffine(layer, np.array([[xx, xy, x - left], [yx, yy, y - top]]), part.shape[::-1])
        cv2.scaleAdd(shadow, -gain, part, part)
