"""Training the landmark network on the sides of labelled vertebrae."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch.nn import functional

from analysis.imaging.volume import Volume
from analysis.networks.fitting import Schedule, fit, save_network
from analysis.networks.shipped import weights_path
from analysis.scoliosis.naming.landmark_network import SIDE_POINTS, Landmark, LandmarkNetwork, cut_side
from analysis.scoliosis.outlines.symmetry import symmetric_axes
from analysis.scoliosis.training.dataset import LabelledScan

STEPS = 2000
BATCH = 16
NAMED_LANDMARKS = {"C2": Landmark.AXIS, "T1": Landmark.FIRST_RIB, "S1": Landmark.SACRUM, "S2": Landmark.LOWER_SACRUM}
REGION_LANDMARKS = {"C": Landmark.NECK, "T": Landmark.RIB, "L": Landmark.LOIN}
# The sides on which T12 bears only a stub, as seen in pictures. +1 is the patient's left.
STUB_RIBS = {"lidc-0002": (1, -1), "tcga-ay-4070a": (1,)}
# The count is decided where one landmark gives way to the next, so those levels are shown most.
LEVEL_WEIGHTS = {"C2": 7, "C3": 3, "C7": 4, "T1": 4, "T2": 2, "T11": 1.5, "T12": 5, "L1": 4, "L5": 3, "S1": 4, "S2": 3}
UPSIDE_DOWN_SHARE = 0.12
SHORTENED_SHARE = 0.25
# A mask has no ribs, so only its upper neck is as a scan would show it.
DRAWN_LEVELS = ("C2", "C3", "C4", "C5")


@dataclass(frozen=True)
class _Side:
    volume: Volume
    level: str
    landmark: Landmark
    centre_mm: np.ndarray
    # Outwards, back and up.
    axes: np.ndarray
    pitch_mm: float


def _sides(scan: LabelledScan) -> Iterator[_Side]:
    is_drawn = scan.simulated and scan.vertebrae is not None
    for level, centre_mm, up, pitch_mm in zip(
        scan.centres["level"], scan.points_mm, scan.ups, scan.pitches_mm, strict=True
    ):
        if is_drawn and level not in DRAWN_LEVELS:
            continue
        axes = symmetric_axes(scan.volume, centre_mm, up, pitch_mm)
        for way in (1, -1):
            landmark = NAMED_LANDMARKS[level] if level in NAMED_LANDMARKS else REGION_LANDMARKS[level[0]]
            if level == "T12" and way in STUB_RIBS.get(scan.name, ()):
                landmark = Landmark.STUB_RIB
            side = _Side(scan.volume, level, landmark, centre_mm, axes * [[way], [1], [1]], pitch_mm)
            yield side
            if level == "C2" and scan.volume.contains(dens_mm := centre_mm + 0.85 * pitch_mm * up):
                yield replace(side, landmark=Landmark.ABOVE_AXIS, centre_mm=dens_mm)


def _warped_points(pitch_mm: float, rng: np.random.Generator) -> np.ndarray:
    """SIDE_POINTS of a patient of another build, whose ribs run at another slope, seen a little askew."""
    stretch = np.array([1, 1, pitch_mm], np.float32)
    points = SIDE_POINTS * stretch
    outwards = (points[..., :1] - 15).clip(min=0)
    points += outwards * rng.normal(0, [0.05, 0.15, 0.18]).astype(np.float32)
    askew = Rotation.from_euler("xyz", rng.normal(0, [7, 4, 5]), degrees=True).as_matrix()
    scale = np.exp(rng.normal(0, 0.06) + rng.normal(0, [0.06, 0.06, 0.09]))
    shift = rng.normal(0, [1.5, 2.5, 0.08 * pitch_mm])
    return (points @ (scale[:, None] * askew).astype(np.float32) + shift.astype(np.float32)) / stretch


def _other_scanner(hu: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Other bone density, slices and noise, organs with contrast, metal, and a scan that ends nearby."""
    hu = hu + (hu - 50).clip(min=0) * np.float32(np.exp(rng.normal(-0.1, 0.35)) - 1) + np.float32(rng.normal(0, 15))
    beside = np.pad(hu, ((1, 1), (0, 0), (0, 0)), "edge")
    hu += np.nan_to_num((beside[2:] + beside[:-2]) / 2 - hu) * np.float32(0.7 * rng.random() ** 2)
    for chance, value, middle, size in (
        (0.25, rng.uniform(100, 300), rng.normal([55, -10, 0], [8, 12, 0.8]), rng.uniform([12, 12, 0.5], [25, 25, 2])),
        (0.1, rng.uniform(300, 2500), rng.normal([40, -15, 0], [15, 10, 0.6]), rng.uniform([4, 4, 0.2], [9, 9, 1])),
        (0.06, 2500, rng.normal([14, 38, 0], [4, 6, 0.5]), np.array([5, 5, 3])),
    ):
        if rng.random() < chance:
            within = np.square((SIDE_POINTS - np.float32(middle)) / np.float32(size)).sum(axis=-1) < 1
            hu[within] = np.maximum(hu[within], value)
    hu += rng.standard_normal(hu.shape, np.float32) * np.float32(60 * rng.random() ** 3)
    outwards, back, up = np.moveaxis(SIDE_POINTS, -1, 0)
    if rng.random() < 0.12:
        hu[outwards > rng.uniform(36, 65)] = np.nan
    if rng.random() < 0.2:
        hu[rng.choice([-1, 1]) * up + back * rng.normal(0, 0.01) > rng.uniform(0.45, 1.1)] = np.nan
    return hu


def _sample(side: _Side, rng: np.random.Generator) -> tuple[np.ndarray, int, bool]:
    is_upside_down = rng.random() < UPSIDE_DOWN_SHARE
    axes = side.axes * [[1], [1], [-1 if is_upside_down else 1]]
    points = _warped_points(side.pitch_mm, rng)
    hu = cut_side(side.volume, side.centre_mm, axes, side.pitch_mm, points)
    landmark = side.landmark
    # Stubs are scarce, so last ribs are cut short. L1 is treated alike, lest the cut itself be learnt.
    if side.level in ("T12", "L1") and not is_upside_down and rng.random() < SHORTENED_SHARE:
        beyond = (points[..., 0] > rng.uniform(32, 44)) & (points[..., 2] < 0.5) & (hu > 70)
        hu[beyond] = rng.normal(45, 15, beyond.sum())
        if landmark == Landmark.RIB and beyond.sum() > 20:
            landmark = Landmark.STUB_RIB
    return _other_scanner(hu, rng), landmark, is_upside_down


def train_landmark_network(scans: Sequence[LabelledScan], out: Path, schedule: Schedule) -> None:
    """Train the landmark network, and write its weights into `out`."""
    sides = [side for scan in scans for side in _sides(scan)]
    share = np.array([LEVEL_WEIGHTS.get(side.level, 1) for side in sides])
    torch.manual_seed(schedule.seed)
    network = LandmarkNetwork().to(schedule.device)

    def make_batch(rng: np.random.Generator) -> list[np.ndarray]:
        chosen = rng.choice(len(sides), BATCH, p=share / share.sum())
        return [np.stack(part) for part in zip(*(_sample(sides[index], rng) for index in chosen), strict=True)]

    def batch_loss(hu: torch.Tensor, landmarks: torch.Tensor, upside_down: torch.Tensor) -> torch.Tensor:
        with schedule.precision():
            logits, turned = network(hu)
        naming = functional.cross_entropy(logits, landmarks.long(), reduction="none", label_smoothing=0.01)
        return (naming * (1 - upside_down)).mean() + functional.binary_cross_entropy_with_logits(turned, upside_down)

    optimiser = torch.optim.AdamW(network.parameters(), lr=3e-3, weight_decay=0.1)
    fit(network, optimiser, make_batch, batch_loss, schedule, weights_path("landmarks.checkpoint", out))
    save_network(network, weights_path("landmarks", out))
