"""A clip as a sum of rigid shadows: one for each vertebra, and a wide one that moves with the lowest."""

from collections.abc import Sequence

import cv2
import numpy as np

from analysis.geometry.poses import patch_to_image, relative
from analysis.tracking.detail import BACKWARDS, Detail, DetailFilter
from analysis.tracking.siamese.blocks import BLOCK, blurred

# Lengths are in body sizes.
LAYER_YX = (1.75, 4.1)
PELVIS_YX = (4.2, 5.0)
PELVIS_RISE = 0.8
OWN_HALF_HEIGHT = 0.34
# Room round the layers, for the poses to move in.
MARGIN = 0.1
PELVIS_SHARE = 0.25
MOMENTUM = 0.5
# The odds that detail is the pelvis's where it stays equally still on both, and how steeply they rise with stillness.
PELVIS_ODDS = 0.08
STILLNESS_POWER = 5
STILLNESS_BLUR = 0.08


class Layers:
    """`templates` is (levels, rows, columns), in bins. `share` says how much of each pixel is its own vertebra's."""

    def __init__(self, detail: DetailFilter, posture: np.ndarray) -> None:
        self.detail = detail
        body = detail.body_px / detail.bin_px
        rows, columns = (BLOCK * round(side * body / BLOCK) for side in LAYER_YX)
        self.y, self.x = (axis - axis.mean() for axis in np.mgrid[:rows, :columns].astype(np.float32))
        # For each layer, its pixels in every vertebra's own coordinates.
        links = relative(posture, posture[:, None]) / [detail.bin_px, detail.bin_px, 1]
        claims = np.stack([self._claims(one, body).sum(axis=0) for one in links])
        rim = np.minimum(self.x.max() - np.abs(self.x), self.y.max() - np.abs(self.y)) / (0.15 * body)
        self.share = (self._claims(np.zeros((1, 3)), body) / (claims + 1e-3) * rim.clip(0, 1)).astype(np.float32)
        self.templates, self._update = np.zeros((2, *self.share.shape), np.float32)
        self.pelvis = np.zeros([round(side * body) for side in PELVIS_YX], np.float32)
        down, across = (np.array(self.x.shape) - self.pelvis.shape) / 2
        self._pelvis_to_layer = np.array([[1, 0, across], [0, 1, down - PELVIS_RISE * body], [0, 0, 1]])
        lowest_on_pelvis = np.array([self.x.max() - across, self.y.max() - down + PELVIS_RISE * body, 0])
        self._to_pelvis = patch_to_image(links[:, -1] + lowest_on_pelvis, self.x.shape, 1)

    def windows(self, frames: Sequence[int], poses: np.ndarray) -> list[Detail]:
        """Cut the part of each frame that the vertebrae's layers cover."""
        matrices = patch_to_image(poses, self.x.shape, self.detail.bin_px)
        low, high = _bounds(matrices, self.x.shape)
        margin = MARGIN * self.detail.body_px
        return list(map(self.detail.between, frames, low.min(axis=1) - margin, high.max(axis=1) + margin))

    def residuals(
        self, windows: Sequence[Detail], poses: np.ndarray, gains: np.ndarray, on_pelvis: np.ndarray | None = None
    ) -> np.ndarray:
        """Compute what the layers leave of each window, as (frames, levels, rows, columns) in each vertebra's axes.

        `on_pelvis` receives the same in the pelvis's coordinates.
        """
        origins = np.array([(*window.origin_px, 0) for window in windows])[:, None]
        matrices = patch_to_image((poses - origins) / [self.detail.bin_px, self.detail.bin_px, 1], self.x.shape, 1)
        matrices = np.concatenate([matrices, matrices[:, -1:] @ self._pelvis_to_layer], axis=1)
        layers = [*self.templates, self.pelvis]
        amounts = (-np.column_stack([gains, gains[:, -1]])).tolist()
        # A shadow is drawn only in the rectangle that it covers.
        low, high = _bounds(matrices, np.array([layer.shape for layer in layers]))
        sizes = np.array([window.pixels.shape[::-1] for window in windows])[:, None]
        corners = np.concatenate([low.clip(0, sizes), (high + 1).clip(0, sizes)], axis=-1).astype(int)
        shifted = matrices.copy()
        shifted[..., 2] -= corners[..., :2]
        out = np.empty((len(windows), *self.templates.shape), np.float32)
        for number, (window, rectangles) in enumerate(zip(windows, corners.tolist(), strict=True)):
            rest = window.pixels.copy()
            for layer, matrix, amount, (left, top, right, bottom) in zip(
                layers, shifted[number], amounts[number], rectangles, strict=True
            ):
                if left < right and top < bottom:
                    part = rest[top:bottom, left:right]
                    cv2.scaleAdd(cv2.warpAffine(layer, matrix, (right - left, bottom - top)), amount, part, part)
            rest *= window.field
            patches = out[number] if on_pelvis is None else [*out[number], on_pelvis[number]]
            for patch, matrix in zip(patches, matrices[number], strict=False):
                cv2.warpAffine(rest, matrix, patch.shape[::-1], patch, BACKWARDS)
        return out

    def start(self, patches: np.ndarray, on_pelvis: np.ndarray, weights: np.ndarray) -> None:
        """Make the first layers from some frames' `residuals`, whose `weights` are (frames, levels).

        The iliac crests cross the lowest bodies, and move so nearly with them that later rounds hardly tell the two
        apart. So what stays much stiller on the pelvis than on a vertebra goes to the pelvis from the start.
        """
        means, unrests = self._mean_and_unrest(patches, weights)
        (pelvis_mean,), (pelvis_unrest,) = self._mean_and_unrest(on_pelvis[:, None], weights[:, -1:])
        for level, matrix in enumerate(self._to_pelvis):
            there = cv2.warpAffine(pelvis_unrest, matrix, self.x.shape[::-1], flags=BACKWARDS)
            odds = PELVIS_ODDS * (unrests[level] / np.where(there > 0, there, np.inf)).clip(max=20) ** STILLNESS_POWER
            own = self.share[level] / (1 + odds)
            self.templates[level] = own * means[level]
            self.pelvis += cv2.warpAffine(own * odds, matrix, self.pelvis.shape[::-1]) * pelvis_mean

    def absorb(self, mean: np.ndarray, pelvis_mean: np.ndarray, rate: float) -> None:
        """Take the mean residuals into the layers."""
        update = rate * self.share * mean + MOMENTUM * self._update
        self.templates += update
        self._update = update * (1 - self.share)
        self.pelvis += rate * PELVIS_SHARE * pelvis_mean

    def _mean_and_unrest(self, patches: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each layer's mean over the frames, and the local variance about it."""
        means = np.einsum("fl,flyx->lyx", weights, patches)
        unrests = np.einsum("fl,flyx->lyx", weights, np.square(patches - means))
        return means, blurred(unrests, STILLNESS_BLUR * self.detail.body_px / self.detail.bin_px)

    def _claims(self, links: np.ndarray, body: float) -> np.ndarray:
        """On a layer that lies at `links` from some vertebrae. Arches overlap, so a claim widens away from the body."""
        matrices = (patch_to_image(links, (1, 1), 1) / body).astype(np.float32)[..., None, None]
        x, y = (np.abs(row[:, 0] * self.x + row[:, 1] * self.y + row[:, 2]) for row in matrices.swapaxes(0, 1))
        ratio = y / (OWN_HALF_HEIGHT * (0.85 + 0.3 * x))
        return ((x < LAYER_YX[1] / 2) & (y < LAYER_YX[0] / 2)) / (1 + np.square(ratio * ratio * ratio))


def _bounds(matrices: np.ndarray, shapes_yx: np.ndarray | tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest x and y that patches reach, with the pixel beyond the rim that interpolation shades."""
    sides = np.asarray(shapes_yx)[..., None, ::-1]
    middles = matrices[..., 2] + (matrices[..., :2] * (sides - 1) / 2).sum(axis=-1)
    reach = (np.abs(matrices[..., :2]) * (sides + 1) / 2).sum(axis=-1)
    return middles - reach, middles + reach
