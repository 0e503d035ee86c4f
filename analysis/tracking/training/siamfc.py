"""Training the paper's network with its logistic loss, and a second that teaches it the angle."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from analysis.imaging.frames import Frames
from analysis.networks.fitting import Schedule, fit, save_network
from analysis.networks.shipped import weights_path
from analysis.tracking.baselines.siamfc_network import LAYERS, SCORE_GAIN, SCORE_PX, STRIDE, SiamFcNetwork
from analysis.tracking.training.generic_pairs import bundled_pictures, still_pair, video_pair

STEPS = 2500
BATCH = 16
POSITIVE_RADIUS_PX = 12
LEARNING_RATE = 2e-3
POSE_WEIGHT = 0.3
SHARPNESS = 4.0
UPSAMPLING = 4
PLACE_SD_PX = 1.5
ANGLE_SD_DEG = 0.8


def logistic_loss(scores: torch.Tensor, offsets_px: torch.Tensor) -> torch.Tensor:
    """Compute the paper's equation 4, with +1 near the target's true (x, y) offset and −1 elsewhere."""
    axis = (torch.arange(SCORE_PX, device=scores.device) - SCORE_PX // 2) * STRIDE
    distance = torch.hypot(axis - offsets_px[:, :1, None], axis[:, None] - offsets_px[:, 1:, None])
    return functional.softplus(torch.where(distance <= POSITIVE_RADIUS_PX, -scores, scores)).mean()


def pose_loss(scores: torch.Tensor, offsets_px: torch.Tensor, askew_deg: torch.Tensor) -> torch.Tensor:
    """Score the tracker's own choice of turn and place, as a cross-entropy. `scores` is (pairs, turns, 17, 17).

    The logistic loss alone asks nothing of a turned crop's score, by which the tracker finds the angle.
    """
    fine = functional.interpolate(scores, scale_factor=UPSAMPLING, mode="bicubic")
    axis = (torch.arange(fine.shape[-1], device=scores.device) - (fine.shape[-1] - 1) / 2) * STRIDE / UPSAMPLING
    across, down = ((axis - offsets_px[..., None]) / PLACE_SD_PX).square().unbind(2)
    misfit = across[..., None, :] + down[..., None] + (askew_deg / ANGLE_SD_DEG).square()[..., None, None]
    return functional.cross_entropy(SHARPNESS * fine.flatten(1), (-misfit / 2).flatten(1).softmax(1))


def turned(
    search: torch.Tensor, offsets_px: torch.Tensor, turns_deg: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Cut each crop again at each of its turns, as (pairs, turns, side, side), and say where the target then lies."""
    cos, sin = turns_deg.deg2rad().cos(), turns_deg.deg2rad().sin()
    matrices = torch.stack([cos, -sin, sin, cos], dim=-1).unflatten(-1, (2, 2))
    axis = torch.linspace(-1, 1, search.shape[-1], device=search.device)
    grid = matrices[:, :, None, None, :, 0] * axis[:, None] + matrices[:, :, None, None, :, 1] * axis[:, None, None]
    crops = functional.grid_sample(search[:, None], grid.flatten(1, 2), "bicubic", "reflection", align_corners=True)
    return crops.reshape(grid.shape[:-1]), (offsets_px[:, None, :, None] * matrices).sum(dim=2)


def train_siamfc(projections: Sequence[np.ndarray], videos: Sequence[Frames], out: Path, schedule: Schedule) -> None:
    """Train the tracking paper's network, and write its weights into `out`."""
    pictures = [*bundled_pictures(), *projections]
    torch.manual_seed(schedule.seed)
    network = SiamFcNetwork(batch_norm=True).to(schedule.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def make_batch(rng: np.random.Generator) -> list[np.ndarray]:
        pairs = [
            video_pair(videos, rng) if videos and index % 2 else still_pair(pictures[choice], rng)
            for index, choice in enumerate(rng.integers(len(pictures), size=BATCH))
        ]
        askew_deg = rng.normal(0, 0.7, (BATCH, 1)) + rng.uniform(0.7, 4, (BATCH, 1)) * [-1, 0, 1]
        return [*(np.stack(part) for part in zip(*pairs, strict=True)), askew_deg]

    def batch_loss(*batch: torch.Tensor) -> torch.Tensor:
        target, search, offsets_px, turn_deg, askew_deg = batch
        search, offsets_px = turned(search, offsets_px, askew_deg - turn_deg[:, None])
        with schedule.precision():
            target = network.embed(target)
            search = network.embed(search.flatten(0, 1))
        scores = scores_by_turn(network, target, search.unflatten(0, askew_deg.shape))
        return logistic_loss(scores[:, 1], offsets_px[:, 1]) + POSE_WEIGHT * pose_loss(scores, offsets_px, askew_deg)

    optimiser = torch.optim.AdamW(network.parameters(), lr=LEARNING_RATE, weight_decay=0.02)
    checkpoint = weights_path("siamfc.checkpoint", out)
    # Forked workers would share one position in a video's temporary file.
    fit(network, optimiser, make_batch, batch_loss, schedule, checkpoint, parallel=not videos)
    # Half precision halves the file, and is far finer than the training's noise.
    save_network(_folded(network).half(), weights_path("siamfc", out))


def scores_by_turn(network: SiamFcNetwork, target: torch.Tensor, search: torch.Tensor) -> torch.Tensor:
    """Score each target at each place of each turn. A matrix product has a cheaper gradient than a convolution."""
    side = target.shape[-1]
    products = torch.einsum("pck,ptcyx->ptkyx", target.float().flatten(2), search.float())
    sums = functional.fold(products.flatten(0, 1).flatten(2).flip(1), search.shape[-1] + side - 1, side)
    return (
        sums[:, 0, side - 1 : 1 - side, side - 1 : 1 - side].unflatten(0, search.shape[:2]) * SCORE_GAIN + network.bias
    )


def _folded(trained: SiamFcNetwork) -> SiamFcNetwork:
    network = SiamFcNetwork()
    network.bias = trained.bias
    for number in range(1, len(LAYERS) + 1):
        layers = (getattr(trained.features, f"{kind}{number}") for kind in ("conv", "norm"))
        setattr(network.features, f"conv{number}", fuse_conv_bn_eval(*layers))
    return network
