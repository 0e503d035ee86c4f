"""Training the endplate network on bodies that are turned, collapsed, made faint and cut into thick slices."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial.transform import Rotation
from torch.nn import functional

from analysis.networks.fitting import Schedule, fit, save_network
from analysis.networks.shipped import weights_path
from analysis.scoliosis.outlines.endplate_network import BLOCK, HEIGHTS, EndplateNetwork
from analysis.scoliosis.training.endplate_labels import SOURCE, EndplateExample
from analysis.simulation.fractures import LOSSES_BY_TYPE, Collapse

STEPS = 2500
BATCH = 6
SIMULATED_WEIGHT = 0.6
# Sacra are scarce.
SACRAL_WEIGHT = 3.0
COLLAPSED_SHARE = 0.4
THICK_SHARE = 0.5
POINTS = BLOCK.points


def _random_collapse(example: EndplateExample, rng: np.random.Generator) -> Collapse:
    if rng.random() > COLLAPSED_SHARE or not example.known.all():
        return Collapse(tuple(rng.uniform(0, 0.05, 3)), 0.5, 1.0, rng.normal(0, 1))
    mixture = rng.dirichlet([0.4, 0.4, 0.3]) @ np.array(list(LOSSES_BY_TYPE.values()))
    losses = rng.uniform(0.15, 0.75) * mixture / mixture.max()
    return Collapse(tuple(losses), rng.choice([1, rng.uniform(0.2, 1)]), rng.uniform(0, 1), rng.normal(0, 0.2))


def _warped(example: EndplateExample, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The block, its endplates and its footprint, as seen from a centre and axes that are a little off."""
    collapse = _random_collapse(example, rng)
    scale = np.exp(rng.normal(0, 0.08) + rng.normal(0, 0.06, 3)) * [rng.choice([-1, 1]), 1, 1]
    askew = Rotation.from_euler("xyz", rng.normal(0, [7, 5, 7]), degrees=True).as_matrix()
    askew[:2, 2] += rng.normal(0, 0.04, 2)
    matrix = (scale[:, None] * askew).astype(np.float32)
    shift = rng.normal(0, [0.05, 0.07, 0.06]).astype(np.float32)
    rows, columns = np.nonzero(example.footprint)
    spans = np.array([SOURCE.axes[0][[columns.min(), columns.max()]], SOURCE.axes[1][[rows.min(), rows.max()]]])
    middle, halves = spans.mean(axis=1).astype(np.float32), np.diff(spans)[:, 0].astype(np.float32) / 2
    marks = np.concatenate([example.plates, example.footprint[None]])[:, None]

    def marks_at(points: np.ndarray) -> tuple[np.ndarray, ...]:
        left, back = np.moveaxis((points[..., :2] - middle) / halves, -1, 0)
        return left, back, *SOURCE.read(marks, points)

    points = POINTS @ matrix + shift
    left, back, top, bottom, in_footprint = marks_at(points)
    points[..., 2] = collapse.heights_before(left, back, points[..., 2], top, bottom)
    hu = SOURCE.read(example.hu[None], points)[0]
    within = in_footprint * (np.minimum(top - points[..., 2], points[..., 2] - bottom) / 0.1 - 0.5).clip(0, 1)
    # Marrow turns to fat with age, and packs when a body collapses.
    hu += within * (rng.uniform(0, 400) * rng.random() * max(collapse.losses) - 120 * rng.random() ** 3)

    # A column of the block leans through the body, so where it meets an endplate is found by iteration.
    spots = np.repeat(POINTS[:1], 2, axis=0)
    spots[..., 2] = np.array([0.35, -0.35], np.float32)[:, None, None]
    for _ in range(3):
        points = spots @ matrix + shift
        left, back, top, bottom, in_footprint = marks_at(points)
        wanted = collapse.endplates(left, back, top, bottom)[[0, 1], [0, 1]]
        spots[..., 2] += (wanted - points[..., 2]) / matrix[2, 2]
    return hu, spots[..., 2], in_footprint


def _in_thick_slices(hu: np.ndarray, example: EndplateExample, rng: np.random.Generator) -> np.ndarray:
    """The block as a scanner with thicker slices, at some slant to the body, would show it."""
    slice_mm = rng.uniform(2, 5.5)
    if rng.random() > THICK_SHARE or slice_mm < example.slice_mm:
        return hu
    axis = Rotation.from_euler("xy", rng.normal(0, 14, 2), degrees=True).apply(example.up).astype(np.float32)
    spacing = slice_mm / example.pitch_mm
    width = np.sqrt(slice_mm**2 - example.slice_mm**2) / example.pitch_mm
    blurred = ndimage.gaussian_filter1d(hu, 0.33 * width / BLOCK.steps_xyz[2] + 0.01, axis=0)
    past_a_slice = (POINTS @ axis / spacing + rng.random()) % 1
    below, above = BLOCK.read(
        blurred[None], np.stack([POINTS + (side - past_a_slice)[..., None] * spacing * axis for side in (0, 1)])
    )[0]
    return below + past_a_slice * (above - below)


def _sample(example: EndplateExample, rng: np.random.Generator) -> list[np.ndarray]:
    hu, plates, in_footprint = _warped(example, rng)
    hu = hu + (hu - 60).clip(min=0) * (np.exp(rng.normal(-0.15, 0.4)) - 1) + rng.normal(0, 12)
    if rng.random() < 0.06:
        # Cement, or a screw.
        distance = np.linalg.norm(
            (POINTS - rng.normal(0, [0.25, 0.2, 0.1])) / rng.uniform(0.08, [0.3, 0.6, 0.2]), axis=-1
        )
        hu += 1500 * (1.3 - distance).clip(0, 1)
    hu += rng.standard_normal(hu.shape, np.float32) * 50 * rng.random() ** 2
    hu = _in_thick_slices(hu, example, rng)
    hu += rng.standard_normal(hu.shape, np.float32) * 15 * rng.random() ** 2
    return [hu, plates, in_footprint.mean(axis=0), in_footprint * example.known[:, None, None]]


def train_endplate_network(examples: Sequence[EndplateExample], out: Path, schedule: Schedule) -> None:
    """Train the endplate network, and write its weights into `out`."""
    share = np.array(
        [(1 if one.real else SIMULATED_WEIGHT) * (SACRAL_WEIGHT if one.level == "S1" else 1) for one in examples]
    )
    torch.manual_seed(schedule.seed)
    network = EndplateNetwork().to(schedule.device)
    heights = torch.from_numpy(HEIGHTS).float().to(schedule.device)[:, None, None]

    def make_batch(rng: np.random.Generator) -> list[np.ndarray]:
        chosen = rng.choice(len(examples), BATCH, p=share / share.sum())
        return [np.stack(part) for part in zip(*(_sample(examples[index], rng) for index in chosen), strict=True)]

    def batch_loss(
        hu: torch.Tensor, plates: torch.Tensor, footprint: torch.Tensor, known: torch.Tensor
    ) -> torch.Tensor:
        with schedule.precision():
            log_shares, logits = network(hu)
        plates = plates.clamp(HEIGHTS[0], HEIGHTS[-1])
        steps_off = (heights - plates[:, :, None]) / BLOCK.steps_xyz[2]
        # The two heights beside the true one share it, so their mean is exact.
        entropy = -((1 - steps_off.abs()).clamp(min=0) * log_shares).sum(dim=2)
        error = (log_shares.exp() * steps_off).sum(dim=2).abs()
        tracing = (known * (entropy + error)).sum() / known.sum()
        return tracing + 3 * functional.binary_cross_entropy_with_logits(logits, footprint)

    optimiser = torch.optim.AdamW(network.parameters(), lr=6e-3, weight_decay=0.03)
    fit(network, optimiser, make_batch, batch_loss, schedule, weights_path("endplates.checkpoint", out))
    save_network(network, weights_path("endplates", out))
