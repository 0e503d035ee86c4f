"""Gauss-Newton steps of the poses against their layers, with each block of pixels weighed by how still it stays."""

from typing import NamedTuple

import cv2
import numpy as np

from analysis.tracking.siamese.blocks import BLOCK, block_products, block_sums, blurred, spread
from analysis.tracking.siamese.layers import Layers

# In body sizes.
TRUSTED_XY = (2.6, 1.4)
SLOPE_BLUR = 0.023
# A slope counts in full where it is this many times stronger than is usual, which is the template's own noise.
CLEAR_SLOPE = 7.0
# How much a block's unrest in this frame counts, against its unrest over the clip.
MOMENT_SHARE = 0.5
MIN_UNREST = 0.02
TRUSTED = 0.3
DRIFT_BLUR = 0.02
# It keeps a template of mere stripes solvable.
RIDGE = 1 + 1e-6 * np.eye(4)
# A layer's parts: above and below its middle, between these distances across it. Clutter is about as large as one.
PART_EDGES = (-1.3, -0.75, -0.25, 0.25, 0.75, 1.3)
PART_COUNT = 2 * (len(PART_EDGES) + 1)
MAX_LEVERAGE = 0.8
MAX_STEP = np.array([0.06, 0.06, 2.0])


class Solution(NamedTuple):
    """Each field's first two axes are the frame and the level."""

    # In x, y, the angle and the gain.
    steps: np.ndarray
    # Of x, y and the angle, were each block's error its own.
    variances: np.ndarray
    # (3, parts): how far each part of the vertebra pulls the pose away from where the whole has put it.
    dissent: np.ndarray


class Aligner:
    """The unknowns of a pose are x, y, the angle, and the gain of its layer."""

    def __init__(self, layers: Layers, unrest: np.ndarray, drift: np.ndarray) -> None:
        """`unrest` is each block's squared distance from its template, and `drift` the pixels that follow the bend."""
        body_px = layers.detail.body_px
        body = body_px / layers.detail.bin_px
        self.limit = MAX_STEP * [body_px, body_px, 1]
        x = np.square(layers.x / body / TRUSTED_XY[0])
        y = np.square(layers.y / body / TRUSTED_XY[1])
        trust = np.exp(-x * x - y * y) * layers.share
        block_x, block_y = (block_sums(axis).ravel() / BLOCK**2 / body for axis in (layers.x, layers.y))
        self.parts = np.eye(PART_COUNT, dtype=np.float32)[2 * np.digitize(block_x, PART_EDGES) + (block_y > 1e-3)]
        # Residuals are probed with denoised slopes, because the template's own noise would stiffen the steps.
        softened = blurred(layers.templates, SLOPE_BLUR * body)
        clear = [_clear(slopes, trust, body) * trust for slopes in _slopes(softened)]
        self.probes = _effects(layers, softened * trust, clear)
        self.effects = _effects(layers, layers.templates, _slopes(layers.templates))
        self.curvatures = block_products(self.probes[:, :, None], self.effects[:, None]).reshape(len(trust), 16, -1)
        # A layer made from a single frame has no unrest at all, and would freeze every pose.
        floor = MIN_UNREST * BLOCK**2 * np.square(layers.templates).mean(axis=(1, 2), keepdims=True)
        trusted = _trusted(block_sums(trust))
        self.unrest = spread(unrest + floor)
        self.calm = _usual(self.unrest, trusted)
        drift = blurred(drift, DRIFT_BLUR * body)
        drifting = spread(block_products(drift, drift))
        self.steadiness = 1 / np.maximum(drifting / _usual(drifting, trusted), 1)

    def solve(self, residuals: np.ndarray, gains: np.ndarray, relaxation: float) -> Solution:
        """Compute each pose's step, and how far its blocks and its parts disagree about it.

        `residuals` is (frames, levels, rows, columns).
        """
        unrest = (1 - MOMENT_SHARE) * self.unrest + MOMENT_SHARE * spread(block_products(residuals, residuals))
        weights = (self.steadiness / np.maximum(unrest / self.calm, 1)).reshape(*gains.shape, 1, -1)
        pulls = block_products(residuals[:, :, None], self.probes).reshape(*gains.shape, 4, -1) * weights
        curvature = (self.curvatures @ weights.mT).reshape(*gains.shape, 4, 4)
        inverse = np.linalg.inv(curvature * RIDGE + 1e-9 * np.eye(4)).astype(np.float32)
        shares = inverse @ pulls
        # How much the blocks disagree measures clutter as well as noise.
        steps = shares.sum(axis=-1).astype(float)
        variances = np.square(shares[:, :, :3]).sum(axis=-1)
        # A part that decides a pose alone agrees with it whatever it shows, so its pull is scaled up by its leverage.
        stiffness = (self.curvatures @ (weights.mT * self.parts)).reshape(*gains.shape, 4, 4, -1)
        effects = np.einsum("flij,fljkp->flikp", inverse[:, :, :3], stiffness)
        leverage = np.einsum("fliip->flip", effects[:, :, :, :3]).clip(0, MAX_LEVERAGE)
        dissent = shares[:, :, :3] @ self.parts - np.einsum("flikp,flk->flip", effects, steps)
        dissent /= np.sqrt(1 - leverage)
        steps[..., :3] = (relaxation * steps[..., :3] / np.maximum(gains, 0.5)[..., None]).clip(-self.limit, self.limit)
        strength = np.maximum(gains, 0.05)[..., None]
        return Solution(steps, variances / strength**2, dissent / strength[..., None])

    def effect_of(self, steps: np.ndarray, gains: np.ndarray) -> np.ndarray:
        """Compute what short steps take from the residuals, to first order."""
        amounts = np.dstack([steps[..., :3] * gains[..., None], steps[..., 3]]).astype(np.float32)
        return np.einsum("flk,lkyx->flyx", amounts, self.effects)


def _effects(layers: Layers, templates: np.ndarray, slopes: list[np.ndarray]) -> np.ndarray:
    """What a unit of each unknown does to the pixels: (levels, 4, rows, columns). `slopes` are downwards and across."""
    down, across = slopes
    bin_px = layers.detail.bin_px
    turning = (across * layers.y - down * layers.x) * (np.pi / 180)
    return np.stack([across / -bin_px, down / -bin_px, turning, templates], axis=1)


def _slopes(templates: np.ndarray) -> list[np.ndarray]:
    """Downwards and across. Templates fade to nothing at their rims, so they can be filtered as one picture."""
    column = templates.reshape(-1, templates.shape[-1])
    return [cv2.Sobel(column, -1, x, 1 - x, ksize=1, scale=0.5).reshape(templates.shape) for x in (0, 1)]


def _trusted(trust: np.ndarray) -> np.ndarray:
    return trust >= TRUSTED * trust.max(axis=(1, 2), keepdims=True)


def _usual(values: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """Each level's median over its trusted part, (levels, 1, 1)."""
    ordered = np.sort(np.where(trusted, values, np.inf).reshape(len(values), -1))
    middles = ordered[np.arange(len(values)), (trusted.sum(axis=(1, 2)) - 1) // 2]
    return middles[:, None, None] + 1e-9


def _clear(slopes: np.ndarray, trust: np.ndarray, body: float) -> np.ndarray:
    energy = blurred(slopes**2, 0.05 * body)
    # The sample lies evenly about the middle, so that a mirrored clip gives the same.
    sample = np.s_[:, 1::3, 1::3]
    return slopes * energy / (energy + CLEAR_SLOPE * _usual(energy[sample], _trusted(trust[sample])))
