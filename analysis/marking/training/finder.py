"""Training the finder's network, from a ResNet-18 that learnt on ImageNet."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch.nn import functional

from analysis.marking.network import NAMES, MarkingNetwork
from analysis.marking.training.crops import make_batch
from analysis.marking.training.pictures import LabelledPicture
from analysis.networks.fitting import Schedule, fit, save_network
from analysis.networks.shipped import weights_path

STEPS = 14600
# How many crops of each batch come from each kind of picture: whether it is simulated, and whether frontal.
CROPS = {(True, False): 3.2, (True, True): 1.6, (False, False): 1.6, (False, True): 1.6}
BATCH = 8
# Few scans show the sacrum or the neck, so each of those is drawn this many times as often as another.
LANDMARK_WEIGHTS = {NAMES.index("S1"): 2.5, NAMES.index("C2"): 5.0}
# A picture with fewer bodies than this leaves much of a crop empty, and is drawn less often.
FULL_COLUMN = 6
LEARNING_RATE = 1.2e-3
# The chance that a neighbour's name is taken for a body's own. Away from the ends, the two look alike.
NEIGHBOUR_NAME_SHARE = 0.04


def train_finder(pictures: Sequence[LabelledPicture], encoder: Path, out: Path, schedule: Schedule) -> None:
    """Train on `pictures`, starting from the ResNet-18 weights in `encoder`, and write finder.safetensors."""
    torch.manual_seed(schedule.seed)
    network = MarkingNetwork()
    pretrained = load_file(encoder)
    pretrained["conv1.weight"] = pretrained["conv1.weight"].sum(dim=1, keepdim=True)
    network.load_state_dict(pretrained, strict=False)
    # The first filters are edges, which serve any picture. Leaving them alone saves a fifth of the time.
    network.conv1.requires_grad_(False)
    network.bn1.requires_grad_(False)
    network.to(schedule.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=0.05, fused=True)
    chances = _chances(pictures)

    def batch(rng: np.random.Generator) -> list[np.ndarray]:
        return make_batch([pictures[index] for index in rng.choice(len(pictures), BATCH, p=chances)], rng)

    fit(network, optimiser, batch, partial(finder_loss, network), schedule, out / "finder.checkpoint")
    save_network(network.half(), weights_path("finder", out))


def _chances(pictures: Sequence[LabelledPicture]) -> np.ndarray:
    kinds = [(picture.is_simulated, picture.view == "frontal") for picture in pictures]
    chances = np.array([max(LANDMARK_WEIGHTS.get(name, 1.0) for name in picture.names) for picture in pictures])
    chances *= [min(1, len(picture.names) / FULL_COLUMN) ** 2 for picture in pictures]
    for kind in set(kinds):
        of_kind = [one == kind for one in kinds]
        chances[of_kind] *= CROPS[kind] / chances[of_kind].sum()
    return chances / chances.sum()


def finder_loss(
    network: MarkingNetwork,
    pictures: torch.Tensor,
    peaks: torch.Tensor,
    judged: torch.Tensor,
    points_px: torch.Tensor,
    corners_px: torch.Tensor,
    rough_px: torch.Tensor,
    neighbours_px: torch.Tensor,
    trust: torch.Tensor,
    classes: torch.Tensor,
) -> torch.Tensor:
    """Sum the errors of the centres, corners, neighbours, names, view, polarity and way up."""
    maps = network(pictures)
    logits = maps.centre_logits[:, 0]
    # Cells that are already nearly right count for little, or the background would drown the peaks.
    misses = functional.binary_cross_entropy_with_logits(logits, peaks, reduction="none")
    centre_loss = (misses * (logits.sigmoid() - peaks) ** 2 * judged).sum() / (peaks.sum() + 20)
    readings = maps.read(points_px)
    shown = (trust > 0).float()
    names, views, is_dark, is_head_down = classes.unbind(dim=-1)
    corner_errors = _distances(points_px[:, :, None] + readings.to_corners_px, corners_px)
    neighbour_errors = _distances(points_px[:, :, None] + readings.to_neighbours_px, neighbours_px)
    nudge_errors = _distances(maps.nudged(rough_px), corners_px)
    gaps = (torch.arange(len(NAMES), device=names.device) - names[..., None]).abs()
    name_shares = (gaps == 0) * (1 - 2 * NEIGHBOUR_NAME_SHARE) + (gaps == 1) * NEIGHBOUR_NAME_SHARE
    name_errors = -(name_shares * readings.name_logits.log_softmax(dim=-1)).sum(dim=-1)
    view_errors = functional.cross_entropy(readings.view_logits.transpose(1, 2), views.long(), reduction="none")
    flag_errors = functional.binary_cross_entropy_with_logits(
        torch.stack([readings.dark_bone_logit, readings.head_down_logit]),
        torch.stack([is_dark, is_head_down]),
        reduction="none",
    ).sum(dim=0)
    at_points = (
        trust * 0.5 * corner_errors
        + trust**2 * 0.5 * nudge_errors
        + shown * (0.12 * neighbour_errors + 0.6 * name_errors * (names >= 0) + 0.7 * view_errors + 0.6 * flag_errors)
    )
    return 4 * centre_loss + at_points.mean()


def _distances(points_px: torch.Tensor, true_px: torch.Tensor) -> torch.Tensor:
    return (((points_px - true_px) ** 2).sum(dim=-1) + 0.1).sqrt().mean(dim=-1)
