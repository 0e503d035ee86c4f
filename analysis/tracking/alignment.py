"""Gauss-Newton steps of the poses against their layers, with each block of pixels weighed by how still it stays."""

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
CALM = 1.0
DRIFT_POWER = 1.0
DRIFT_CALM = 1.0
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
        bin_px, body_px = layers.detail.bin_px, layers.detail.body_px
        body, self.limit = body_px / bin_px, MAX_STEP * [body_px, body_px, 1]
        trust = (
            np.exp(-((layers.x / body / TRUSTED_XY[0]) ** 4) - (layers.y / body / TRUSTED_XY[1]) ** 4) * layers.share
        )

        def slopes(templates: np.ndarray, *, denoised: bool) -> torch.Tensor:
            down, across = np.gradient(templates, axis=(1, 2))
            if denoised:
                down, across = (_clear(slope, trust, body) * trust for slope in (down, across))
            turning = (down * layers.x - across * layers.y) * np.float32(np.pi / 180)
            return in_blocks(
                torch.from_numpy(
                    np.stack([across / -bin_px, down / -bin_px, -turning, templates * (trust if denoised else 1)])
                )
            )

        self.probes = slopes(_blurred(layers.templates, SLOPE_BLUR * body), denoised=True)
        self.curvatures = self.probes @ slopes(layers.templates, denoised=False).mT
        self.unrest = _spread(in_blocks(torch.from_numpy(unrest)[None]).mean(-1))
        trusted = in_blocks(torch.from_numpy(trust)[None]).mean(-1) > 0.3

        def usual(values: torch.Tensor) -> torch.Tensor:
            return (
                torch.stack([one[mask].median() for one, mask in zip(values, trusted, strict=True)]).view(-1, 1, 1, 1)
                + 1e-9
            )

        drifting = _spread(in_blocks(torch.from_numpy(_blurred(drift, DRIFT_BLUR * body) ** 2)[None]).mean(-1))
        self.calm, self.steadiness = (
            usual(self.unrest),
            (drifting / usual(drifting)).clamp(min=DRIFT_CALM).pow(-DRIFT_POWER),
        )

    def solve(self, residuals: np.ndarray, gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For residuals (frames, levels, rows, columns): the steps (frames, levels, 4), and the poses' variances."""
        blocks = in_blocks(torch.from_numpy(residuals))
        unrest = torch.lerp(self.unrest, _spread(blocks.square().mean(-1)), MOMENT_SHARE)
        weights = (self.steadiness * (unrest / self.calm).clamp(min=CALM).pow(-STILLNESS_POWER)).flatten(1, 2)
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


def _blurred(images: np.ndarray, sigma: float) -> np.ndarray:
    return np.stack([cv2.GaussianBlur(image, (0, 0), sigma) for image in images])


def _clear(slopes: np.ndarray, trust: np.ndarray, body: float) -> np.ndarray:
    energy = _blurred(slopes**2, 0.05 * body)
    usual = np.array([np.median(one[mask > 0.3]) for one, mask in zip(energy, trust, strict=True)])[:, None, None]
    return slopes * energy / (energy + CLEAR_SLOPE * usual + 1e-12)


def _spread(values: torch.Tensor) -> torch.Tensor:
    """(levels, block rows, block columns, n), each half its own and half its surroundings'."""
    around = functional.avg_pool2d(values.permute(0, 3, 1, 2), 3, 1, 1, count_include_pad=False)
    return (values + around.permute(0, 2, 3, 1)) / 2
