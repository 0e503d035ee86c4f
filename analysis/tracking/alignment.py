"""Gauss-Newton steps of the poses against their layers, with each block of pixels weighed by how still it stays."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch.nn import functional

from analysis.tracking.layers import BLOCK, Layers

# In body sizes.
TRUSTED_XY = (2.1, 1.2)
SLOPE_BLUR = 0.02
# A slope counts in full where it is this many times stronger than is usual, which is the template's own noise.
CLEAR_SLOPE = 5.0
STILLNESS_POWER = 2.0
# How much a block's unrest in this frame counts, against its unrest over the clip.
MOMENT_SHARE = 0.5
MIN_UNREST = 0.02
TRUSTED = 0.3
DRIFT_BLUR = 0.02
MAX_STEP = np.array([0.06, 0.06, 2.0])


def in_blocks(pixels: torch.Tensor) -> torch.Tensor:
    """(n, levels, rows, columns) as (levels, block rows, block columns, n, pixels of a block)."""
    blocks = pixels.unflatten(3, (-1, BLOCK)).unflatten(2, (-1, BLOCK))
    return blocks.permute(1, 2, 4, 0, 3, 5).flatten(4)


class Aligner:
    """The unknowns of a pose are x, y, the angle, and the gain of its layer."""

    def __init__(self, layers: Layers, unrest: np.ndarray, drift: np.ndarray) -> None:
        """`unrest` is each pixel's variance about its template, and `drift` the part that follows the bend."""
        body_px = layers.detail.body_px
        body, self.limit = body_px / layers.detail.bin_px, MAX_STEP * [body_px, body_px, 1]
        x, y = np.square(layers.x / body / TRUSTED_XY[0]), np.square(layers.y / body / TRUSTED_XY[1])
        trust = np.exp(-x * x - y * y) * layers.share
        # Residuals are probed with denoised slopes, because the template's own noise would stiffen the steps.
        softened = _blurred(layers.templates, SLOPE_BLUR * body)
        clear = [_clear(slopes, trust, body) * trust for slopes in np.gradient(softened, axis=(1, 2))]
        self.probes = _effects(layers, softened * trust, clear)
        self.curvatures = (
            self.probes @ _effects(layers, layers.templates, np.gradient(layers.templates, axis=(1, 2))).mT
        )
        # A layer made from a single frame has no unrest at all, and would freeze every pose.
        floor = MIN_UNREST * np.square(layers.templates).mean(axis=(1, 2), keepdims=True)
        trusted = _block_means(trust) > TRUSTED
        self.unrest = _spread(_block_means(unrest + floor))
        self.calm = _usual(self.unrest, trusted)
        drifting = _spread(_block_means(_blurred(drift, DRIFT_BLUR * body) ** 2))
        self.steadiness = (drifting / _usual(drifting, trusted)).clamp(min=1).reciprocal()

    def solve(self, residuals: np.ndarray, gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For residuals (frames, levels, rows, columns): the steps (frames, levels, 4), and the poses' variances."""
        blocks = in_blocks(torch.from_numpy(residuals))
        unrest = torch.lerp(
            self.unrest, _spread(torch.linalg.vector_norm(blocks, dim=-1).square() / BLOCK**2), MOMENT_SHARE
        )
        weights = (self.steadiness * (unrest / self.calm).clamp(min=1).pow(-STILLNESS_POWER)).flatten(1, 2)
        pulls = (blocks @ self.probes.mT).flatten(1, 2) * weights[..., None]
        curvature = (weights.mT @ self.curvatures.flatten(1, 2).flatten(2)).unflatten(2, (4, 4))
        inverse = torch.linalg.inv_ex(curvature + 1e-9 * torch.eye(4)).inverse.nan_to_num(0, 0, 0)
        shares = pulls.transpose(1, 2) @ inverse.mT
        # How much the blocks disagree measures clutter as well as noise.
        steps, variances = (
            part.sum(2).transpose(0, 1).numpy().astype(float) for part in (shares, shares[..., :3].square())
        )
        steps[..., :3] = (steps[..., :3] / gains.clip(min=0.5)[..., None]).clip(-self.limit, self.limit)
        # A pose that is still on the move has not settled.
        return steps, variances / gains.clip(min=0.05)[..., None] ** 2 + steps[..., :3] ** 2 / 2


def _effects(layers: Layers, templates: np.ndarray, slopes: Sequence[np.ndarray]) -> torch.Tensor:
    """What a unit of each unknown does to the pixels, in blocks. `slopes` are downwards and across."""
    (down, across), bin_px = slopes, layers.detail.bin_px
    turning = (across * layers.y - down * layers.x) * (np.pi / 180)
    return in_blocks(torch.from_numpy(np.stack([across / -bin_px, down / -bin_px, turning, templates])))


def _block_means(pixels: np.ndarray) -> torch.Tensor:
    return functional.avg_pool2d(torch.from_numpy(pixels), BLOCK)[..., None]


def _usual(values: torch.Tensor, trusted: torch.Tensor) -> torch.Tensor:
    return values.where(trusted, torch.nan).flatten(1).nanmedian(1).values.view(-1, 1, 1, 1) + 1e-9


def _blurred(images: np.ndarray, sigma: float) -> np.ndarray:
    return np.stack([cv2.GaussianBlur(image, (0, 0), sigma) for image in images])


def _clear(slopes: np.ndarray, trust: np.ndarray, body: float) -> np.ndarray:
    energy = _blurred(slopes**2, 0.05 * body)
    usual = _usual(torch.from_numpy(energy[:, ::3, ::3]), torch.from_numpy(trust[:, ::3, ::3] > TRUSTED))[
        ..., 0
    ].numpy()
    return slopes * energy / (energy + CLEAR_SLOPE * usual)


def _spread(values: torch.Tensor) -> torch.Tensor:
    """(levels, block rows, block columns, n), each half its own and half its surroundings'."""
    around = functional.avg_pool2d(values.permute(0, 3, 1, 2), 3, 1, 1, count_include_pad=False)
    return (values + around.permute(0, 2, 3, 1)) / 2
