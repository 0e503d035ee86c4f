"""Whole-clip refinement. X-ray shadows add, so each frame is modelled as a sum of rigid layers, one a vertebra.

The layers and the poses are fitted in turn. A vertebra is then aligned with its neighbours' shadows taken
away, and by the pixels that stay still in its own coordinates, its arch and processes included.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.geometry.poses import compose, image_to_local, local_to_image
from analysis.progress import Progress
from analysis.tracking.detail import Detail, DetailFilter

# Lengths are in body sizes.
LAYER_BODIES_YX = (3.0, 4.4)
OWN_HALF_HEIGHT = 0.6
TRUSTED_XY = (1.5, 0.7)
STILLNESS_BLUR = 0.1
SLOPE_BLUR = 0.0
# How many frames each round of fitting uses.
ROUNDS = (24, 24, 24, 24, 32, 32, 48, 48)
MOMENTUM = 0.5
FINAL_STEPS = 2
OUTLIER_RATIO = 3.0
STILLNESS_POWER = 1.0
MAX_STEP = np.array([0.05, 0.05, 1.5])
BLOCKS_XY = (12, 8)


@dataclass(frozen=True)
class Refined:
    """`variances` is shaped as `poses`. `presence` is near 1 where a layer shows as usual, and 0 where it does not."""

    poses: np.ndarray
    variances: np.ndarray
    presence: np.ndarray


class Layers:
    def __init__(self, detail: DetailFilter, poses: np.ndarray) -> None:
        """`poses` (levels, 3) is a typical posture, which decides who owns which pixels."""
        self.detail, self.body = detail, detail.body_px / detail.bin_px
        rows, columns = self.shape_yx = (round(LAYER_BODIES_YX[0] * self.body), round(LAYER_BODIES_YX[1] * self.body))
        self.y, self.x = (axis - axis.mean() for axis in np.mgrid[:rows, :columns].astype(np.float32))
        local = np.stack([self.x, self.y], axis=-1) * detail.bin_px
        points = local_to_image(poses[:, None, None], local)
        claims = sum(self._claim(image_to_local(pose, points)) for pose in poses)
        rim = np.minimum(self.x.max() - np.abs(self.x), self.y.max() - np.abs(self.y)) / (0.15 * self.body)
        self.share = (self._claim(local) / (claims + 1e-3) * rim.clip(0, 1)).astype(np.float32)
        self.trust = np.exp(-((self.x / self.body / TRUSTED_XY[0]) ** 4) - (self.y / self.body / TRUSTED_XY[1]) ** 4)
        self.templates = np.zeros_like(self.share)
        self.update = np.zeros_like(self.share)
        self.usual_energy = np.inf

    def _claim(self, local_px: np.ndarray) -> np.ndarray:
        x, y = np.moveaxis(np.abs(local_px) / self.detail.body_px, -1, 0)
        inside = (x < LAYER_BODIES_YX[1] / 2) & (y < LAYER_BODIES_YX[0] / 2)
        return inside / (1 + (y / (OWN_HALF_HEIGHT * (0.85 + 0.3 * x))) ** 6)

    def residuals(self, window: Detail, poses: np.ndarray, gains: np.ndarray) -> np.ndarray:
        """What the layers leave unexplained, in each layer's own coordinates. Passing clutter is damped."""
        matrices = [window.matrix(pose, self.shape_yx, window.bin_px) for pose in poses]
        left = window.pixels.copy()
        for template, matrix, gain in zip(self.templates, matrices, gains.tolist(), strict=True):
            cv2.scaleAdd(cv2.warpAffine(template, matrix, left.shape[::-1]), -gain, left, left)
        left *= self.detail.field_of(window)
        side = 2 * round(0.12 * self.body) + 1
        left /= 1 + (cv2.sqrBoxFilter(left, cv2.CV_32F, (side, side)) / (OUTLIER_RATIO * self.usual_energy)) ** 2
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.stack([cv2.warpAffine(left, matrix, self.shape_yx[::-1], flags=flags) for matrix in matrices])

    def learn(self, mean: np.ndarray, energy: np.ndarray, *, first: bool) -> None:
        """Take the mean residual into the templates, and weigh each pixel by how still it stayed."""
        self.update = self.share * mean + (0 if first else MOMENTUM) * self.update
        self.templates += self.update
        if first:
            self.update[:] = 0
        unrest = np.stack([cv2.GaussianBlur(one, (0, 0), STILLNESS_BLUR * self.body) for one in energy - mean**2])
        typical = np.median(unrest[:, self.trust > 0.5], axis=1)[:, None, None] + 1e-9
        self.usual_energy = float(np.median(typical))
        weights = self.trust * self.share / np.maximum(unrest / typical, 0.7) ** STILLNESS_POWER
        down, across = np.gradient(self.templates, axis=(1, 2))
        turning = (down * self.x - across * self.y) * np.float32(np.pi / 180)
        slopes = np.stack([across / -self.detail.bin_px, down / -self.detail.bin_px, -turning, self.templates], 1)
        weighted = (slopes * weights[:, None]).reshape(*slopes.shape[:2], -1)
        curvature = weighted @ slopes.reshape(weighted.shape).mT
        self.solver = (np.linalg.pinv(curvature) @ weighted).astype(np.float32)

    def step(self, residuals: np.ndarray, poses: np.ndarray, gains: np.ndarray) -> None:
        """One Gauss-Newton step of a frame's poses and gains, in place."""
        steps = (self.solver @ residuals.reshape(len(poses), -1, 1))[..., 0]
        limit = MAX_STEP * [self.detail.body_px, self.detail.body_px, 1]
        poses[:] = compose(poses, (steps[:, :3] / gains.clip(min=0.5)[:, None]).clip(-limit, limit))
        gains[:] = (gains + steps[:, 3]).clip(0, 3)

    def variances(self, residuals: np.ndarray) -> np.ndarray:
        """From how much the blocks of a patch disagree about the step, so that clutter counts as well as noise."""
        pulls = self.solver[:, :3].reshape(len(residuals), 3, *self.shape_yx) * residuals[:, None]
        (columns, rows), (height, width) = BLOCKS_XY, self.shape_yx
        by_row = np.add.reduceat(pulls, np.arange(rows) * height // rows, axis=2)
        return (np.add.reduceat(by_row, np.arange(columns) * width // columns, axis=3) ** 2).sum(axis=(2, 3))


def refine(detail: DetailFilter, poses: np.ndarray, held: np.ndarray, progress: Progress) -> Refined:
    poses, gains = poses.copy(), np.ones(held.shape)
    keys = _spread_out(held, max(ROUNDS))
    windows = {index: detail.window(index, poses[index]) for index in keys}
    layers = Layers(detail, np.median(poses[keys], axis=0))
    for number, count in enumerate(ROUNDS):
        sums, counts = np.zeros((2, *layers.share.shape), np.float32), np.full((held.shape[1], 1, 1), 1e-3, np.float32)
        for index in keys[:count]:
            residuals = layers.residuals(windows[index], poses[index], gains[index]) * held[index, :, None, None]
            sums[0] += residuals
            sums[1] += residuals**2
            counts += held[index, :, None, None]
            if number > 1:
                layers.step(residuals, poses[index], gains[index])
        layers.learn(sums[0] / counts, sums[1] / counts, first=number == 0)
        progress(0.4 * (number + 1) / len(ROUNDS))
    variances = np.empty_like(poses)
    for index in range(len(poses)):
        window = windows.get(index) or detail.window(index, poses[index])
        for _ in range(FINAL_STEPS + (index not in windows)):
            residuals = layers.residuals(window, poses[index], gains[index])
            layers.step(residuals, poses[index], gains[index])
        variances[index] = layers.variances(residuals) / gains[index, :, None].clip(min=0.05) ** 2
        progress(0.4 + 0.6 * index / len(poses))
    return Refined(poses, variances, gains)


def _spread_out(held: np.ndarray, count: int) -> list[int]:
    """Frames in an order of which every beginning covers the whole clip, and shows each level."""
    usable = np.flatnonzero(held.any(axis=1))
    order = usable[np.argsort(np.argsort(np.arange(len(usable)) * (np.sqrt(5) - 1) / 2 % 1))]
    return list(dict.fromkeys([*held.argmax(axis=0).tolist(), *order.tolist()]))[:count]
