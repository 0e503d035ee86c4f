"""Training the paper's network with its logistic loss."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from analysis.imaging.frames import Frames
from analysis.tracking.siamfc_network import LAYERS, SCORE_PX, STRIDE, SiamFcNetwork
from analysis.tracking.training.generic_pairs import bundled_pictures, still_pair, video_pair
from analysis.weights import weights_path
from analysis.weights.fitting import Schedule, fit, save_network

STEPS = 500
BATCH = 16
POSITIVE_RADIUS_PX = 12
# The paper's 1e-5 suits its 20 epochs of 65,000 frames; a short schedule needs far larger steps.
LEARNING_RATE = 0.03


def logistic_loss(scores: torch.Tensor, offsets_px: torch.Tensor) -> torch.Tensor:
    """The paper's equation 4, with +1 near the target's true (x, y) offset and −1 elsewhere."""
    axis = (torch.arange(SCORE_PX, device=scores.device) - SCORE_PX // 2) * STRIDE
    distance = torch.hypot(axis - offsets_px[:, :1, None], axis[:, None] - offsets_px[:, 1:, None])
    return functional.softplus(torch.where(distance <= POSITIVE_RADIUS_PX, -scores, scores)).mean()


def train_siamfc(projections: Sequence[np.ndarray], videos: Sequence[Frames], out: Path, schedule: Schedule) -> None:
    pictures = [*bundled_pictures(), *projections]
    torch.manual_seed(schedule.seed)
    network = SiamFcNetwork(batch_norm=True).to(schedule.device)

    def batch_loss(rng: np.random.Generator) -> torch.Tensor:
        pairs = [
            video_pair(videos, rng) if videos and index % 2 else still_pair(pictures[choice], rng)
            for index, choice in enumerate(rng.integers(len(pictures), size=BATCH))
        ]
        target, search, offsets = (
            torch.from_numpy(np.stack(part)).to(schedule.device) for part in zip(*pairs, strict=True)
        )
        with schedule.precision():
            target, search = network.embed(target), network.embed(search)
        return logistic_loss(network.scores(target, search), offsets)

    optimiser = torch.optim.SGD(network.parameters(), lr=LEARNING_RATE, momentum=0.9, weight_decay=5e-4)
    fit(network, optimiser, batch_loss, schedule, weights_path("siamfc.checkpoint", out))
    # Half precision halves the file, and is far finer than the training's noise.
    save_network(_folded(network).half(), weights_path("siamfc", out))


def _folded(trained: SiamFcNetwork) -> SiamFcNetwork:
    network = SiamFcNetwork()
    network.bias = trained.bias
    for number in range(1, len(LAYERS) + 1):
        layers = (getattr(trained.features, f"{kind}{number}") for kind in ("conv", "norm"))
        setattr(network.features, f"conv{number}", fuse_conv_bn_eval(*layers))
    return network
