"""Whole-clip refinement. X-ray shadows add, so the layers and the poses are fitted in turn.

A vertebra is then aligned with its neighbours' shadows taken away, and by the pixels that stay still in its own
coordinates, its arch and processes included.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch

from analysis.geometry.poses import compose
from analysis.progress import Progress
from analysis.tracking.alignment import Aligner
from analysis.tracking.detail import Detail, DetailFilter
from analysis.tracking.layers import Layers

# Frames in each of two sets. A set is aligned to layers made from the other, so that no frame clings to its own noise.
SET_FRAMES = 20
# For each round: the Gauss-Newton steps, and how much of the residual the layers take.
ROUNDS = ((1, 1.0), (2, 1.0), (1, 1.0), (1, 0.6), (1, 0.45))
FINAL_STEPS = 2
CHUNK = 16


@dataclass(frozen=True)
class Refined:
    """`variances` is shaped as `poses`. `gains` is near 1 where a layer shows as usual, and 0 where it does not."""

    poses: np.ndarray
    variances: np.ndarray
    gains: np.ndarray


def refine(detail: DetailFilter, poses: np.ndarray, held: np.ndarray, progress: Progress) -> Refined:
    """Only `held` poses shape the layers. The others are guesses, and are refined as far as they can be."""
    fit = Refined(poses.copy(), np.zeros_like(poses), np.ones(held.shape))
    sets = _key_sets(held)
    keys = np.union1d(*sets).tolist()
    layers = Layers(detail, np.median(poses[keys], axis=0))
    drifts: list[np.ndarray] = []
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        kept = dict(zip(keys, pool.map(detail.window, keys, poses[keys]), strict=True))

        def residuals(frames: Sequence[int], windows: Sequence[Detail]) -> tuple[np.ndarray, list[np.ndarray]]:
            out = np.empty((len(frames), *layers.templates.shape), np.float32)
            return out, list(pool.map(layers.residuals, windows, fit.poses[frames], fit.gains[frames], out))

        def align(frames: Sequence[int], windows: Sequence[Detail], aligner: Aligner) -> None:
            steps, fit.variances[frames] = aligner.solve(residuals(frames, windows)[0], fit.gains[frames])
            fit.poses[frames] = compose(fit.poses[frames], steps[..., :3])
            fit.gains[frames] = (fit.gains[frames] + steps[..., 3]).clip(0, 3)

        def learn(frames: Sequence[int], windows: Sequence[Detail], rate: float) -> Aligner:
            patches, lefts = residuals(frames, windows)
            weights = (held[frames] / held[frames].sum(axis=0).clip(min=1)).astype(np.float32)
            mean = np.einsum("fl,flyx->lyx", weights, patches)
            on_pelvis = np.stack(list(pool.map(layers.on_pelvis, windows, fit.poses[frames], lefts)))
            layers.absorb(mean, np.tensordot(weights[:, -1], on_pelvis, 1), rate)
            phases = _standardised(fit.poses[frames, 0, 2] - fit.poses[frames, -1, 2], weights)
            drifts.append(np.einsum("fl,flyx->lyx", weights * phases, patches))
            unrest = np.einsum("fl,flyx,flyx->lyx", weights, patches, patches) - mean**2
            return Aligner(layers, unrest, np.mean(drifts[-2:], axis=0))

        aligner = learn(sets[1], [kept[index] for index in sets[1]], 1.0)
        for number, (step_count, rate) in enumerate(ROUNDS):
            frames = sets[number % 2]
            windows = [kept[index] for index in frames]
            for _ in range(step_count):
                align(frames, windows, aligner)
            aligner = learn(frames, windows, rate)
            progress(0.4 * (number + 1) / len(ROUNDS))
        others = np.setdiff1d(np.arange(len(poses)), keys).tolist()
        for frames in sets:
            align(frames, [kept[index] for index in frames], aligner)
        for start in range(0, len(others), CHUNK):
            frames = others[start : start + CHUNK]
            windows = list(pool.map(detail.window, frames, poses[frames]))
            for _ in range(FINAL_STEPS):
                align(frames, windows, aligner)
            progress(0.4 + 0.6 * start / len(others))
    return fit


def _standardised(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centred = values[:, None] - values @ weights
    return (centred / np.sqrt((weights * centred**2).sum(axis=0) + 1e-6)).astype(np.float32)


def _key_sets(held: np.ndarray) -> list[list[int]]:
    """Two interleaved sets that each cover the clip, and show each level."""
    usable = np.flatnonzero(held.any(axis=1))
    spread = np.unique(usable[np.linspace(0, len(usable) - 1, 2 * SET_FRAMES).round().astype(int)])
    sets = [spread[0::2], spread[1::2]]
    return [np.union1d(one, held.argmax(axis=0)[~held[one].any(axis=0)]).tolist() for one in sets]
