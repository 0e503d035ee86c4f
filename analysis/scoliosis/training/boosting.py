"""Gentle AdaBoost, and a cascade of it with hard-negative mining."""

import numpy as np
import torch

from analysis.scoliosis.detection.cascade import Cascade, Stage
from analysis.scoliosis.detection.features import read_features

STAGES = 10
# The paper's hit rate of 0.9 would keep only 35% of the bodies' windows through ten stages.
HIT_RATE = 0.995
FALSE_ALARM_RATE = 0.4
# With good features a dozen stumps reach those rates, but so few then reject the bodies of other patients.
MIN_STUMPS = 60
MAX_STUMPS = 120
SAMPLES = 5000
FEATURES_A_ROUND = 500
BINS = 32
BIN_WIDTH = 8
CACHED_FEATURES = 20


def best_stump(bins: torch.Tensor, labels: np.ndarray, weights: np.ndarray) -> tuple[int, int, np.ndarray]:
    """Find the weighted least-squares stump on `bins` (features, samples): its feature, last low bin and two values."""
    # Each class has bins of its own, so that one pass gives both sums.
    by_class = bins + torch.from_numpy(BINS * (labels > 0)).to(bins.dtype)
    amounts = torch.from_numpy(weights).float()
    sums = torch.zeros(len(bins), 2 * BINS)
    for total, part in zip(sums.split(CACHED_FEATURES), by_class.split(CACHED_FEATURES), strict=True):
        total.scatter_add_(1, part.long(), amounts.expand(part.shape))
    off, on = sums.split(BINS, dim=1)
    below = torch.stack([on + off, on - off]).cumsum(2)
    weight, signed = torch.stack([below, below[..., -1:] - below], dim=-1)
    means = signed / (weight + 1e-6)
    feature, split = divmod(int((means * signed).sum(-1).argmax()), BINS)
    return feature, split, means[feature, split].numpy().clip(-1, 1)


def train_stage(values: np.ndarray, labels: np.ndarray, features: np.ndarray, rng: np.random.Generator) -> Stage:
    """Add stumps until the stage keeps HIT_RATE of the +1 windows and at most FALSE_ALARM_RATE of the −1."""
    bins = np.ascontiguousarray(values.T // BIN_WIDTH)
    weights = 1 / np.where(labels > 0, (labels > 0).sum(), (labels < 0).sum())
    total = np.zeros(len(labels))
    stumps = []
    for count in range(1, MAX_STUMPS + 1):
        offered = rng.permutation(len(features))[:FEATURES_A_ROUND]
        best, split, sides = best_stump(torch.from_numpy(bins[offered]), labels, weights / weights.sum())
        fitted = sides[(bins[offered[best]] > split).astype(int)]
        total = total + fitted
        weights = weights * np.exp(-labels * fitted)
        stumps.append((features[offered[best]], (split + 1) * BIN_WIDTH - 1, sides))
        threshold = np.quantile(total[labels > 0], 1 - HIT_RATE, method="lower") - 1e-4
        if count >= MIN_STUMPS and (total[labels < 0] >= threshold).mean() <= FALSE_ALARM_RATE:
            break
    chosen, splits, sides = (np.array(column) for column in zip(*stumps, strict=True))
    return Stage(chosen, splits, sides, np.array([threshold]))


def train_cascade(
    channels: np.ndarray, positives: np.ndarray, negatives: np.ndarray, features: np.ndarray, rng: np.random.Generator
) -> Cascade:
    """Train a cascade, a stage at a time.

    `positives` and `negatives` are windows' corners. Each stage learns from the false alarms of those before.
    """
    stages: list[Stage] = []
    while len(stages) < STAGES and len(negatives) >= 50:
        drawn = [rng.permutation(corners)[:SAMPLES] for corners in (positives, negatives)]
        labels = np.repeat([1.0, -1.0], [len(corners) for corners in drawn])
        stages.append(train_stage(read_features(channels, np.concatenate(drawn), features), labels, features, rng))
        positives, negatives = (
            corners[stages[-1].margins(channels, corners) >= 0] for corners in (positives, negatives)
        )
    return tuple(stages)
