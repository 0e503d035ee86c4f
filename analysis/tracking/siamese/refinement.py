"""Whole-clip refinement. X-ray shadows add, so the layers and the poses are fitted in turn.

A vertebra is then aligned with its neighbours' shadows taken away, and by the pixels that stay still in its own
coordinates, its arch and processes included.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from analysis.geometry.poses import compose
from analysis.progress import Progress, part_of
from analysis.tracking.detail import Detail, DetailFilter
from analysis.tracking.siamese.alignment import PART_COUNT, Aligner
from analysis.tracking.siamese.blocks import block_products
from analysis.tracking.siamese.layers import Layers
from analysis.tracking.siamese.search import Sightings, interpolated
from analysis.tracking.siamese.workers import Map


class Round(NamedTuple):
    """Gauss-Newton steps of a set's poses, after which the layers take `rate` of the residual."""

    step_count: int
    rate: float
    # What a short last step leaves of the residual can be foreseen, which saves drawing the layers again.
    short: bool


# The layers are made of two sets of this many frames.
SET_FRAMES = 20
# The rounds alternate between the sets, so that no frame is aligned to its own noise.
ROUNDS = (
    Round(1, 1.0, short=False),
    Round(2, 1.0, short=True),
    Round(1, 1.0, short=True),
    Round(1, 0.6, short=True),
    Round(1, 0.45, short=True),
)
# Plain steps fall short, and more so while the layers still take up the poses' errors.
LEARNING_RELAXATION = 1.6
FINAL_RELAXATION = 1.15
MAX_FINAL_STEPS = 3
# After a step shorter than this, in body sizes and degrees, a pose has settled.
SETTLED = np.array([0.0072, 0.0072, 0.39])
# The share of its last step's square that counts towards a pose's variance.
SETTLED_DOUBT = 0.1
MOVING_DOUBT = 0.2
# A skipped frame is searched after all where a layer shows under this share of what it does on either side.
DOUBTFUL_GAIN = 0.8
# The frames of one task. It is fixed, so that the result does not depend on the number of threads.
CHUNK = 5


@dataclass(frozen=True)
class Refined:
    """`variances` is shaped as `poses`. `gains` is near 1 where a layer shows as usual, and 0 where it does not.

    `dissent` is (frames, levels, 3, parts): how far each part of a vertebra pulls its pose, in its own axes.
    """

    poses: np.ndarray
    variances: np.ndarray
    gains: np.ndarray
    dissent: np.ndarray


def refine(
    detail: DetailFilter,
    seen: Sightings,
    search_again: Callable[[int, np.ndarray, np.ndarray], None],
    each: Map,
    progress: Progress,
) -> Refined:
    """Refine every pose against layers that are fitted to the whole clip.

    Only held poses shape the layers. The others are guesses, and are refined as far as they can be.

    `search_again(frame, poses, levels)` mends `seen` where an interpolated pose proves wrong.
    """
    sets = _key_sets(seen)
    keys = np.union1d(*sets)
    searched = np.flatnonzero(seen.visited)
    skipped = np.flatnonzero(~seen.visited)
    anchors = np.union1d(searched, keys)
    others = np.setdiff1d(skipped, keys)
    middle = 0.3 + 0.6 * len(anchors) / len(seen.poses)
    fitter = _Fitter(Layers(detail, np.median(seen.poses[keys], axis=0)), seen, keys, each)
    fit = fitter.fit
    fitter.start(sets[0])
    for number, plan in enumerate(ROUNDS, 1):
        fitter.learn(sets[number % 2], plan)
        progress(0.3 * number / len(ROUNDS))
    fitter.settle(anchors, part_of(progress, 0.3, middle))
    expected = interpolated(np.where(seen.held, fit.gains, 1), searched)
    # From between refined poses, one step mostly does.
    fit.poses[others] = interpolated(np.where(seen.held[..., None], fit.poses, seen.poses), anchors)[others]
    fit.gains[others] = expected[others]
    fitter.settle(others, part_of(progress, middle, 0.9))
    doubtful = seen.held & (fitter.moving | (fit.gains < DOUBTFUL_GAIN * expected))
    missed = skipped[doubtful[skipped].any(axis=1)]
    for done, index in enumerate(missed):
        search_again(index, fit.poses[index], doubtful[index])
        found = doubtful[index] & seen.held[index]
        fit.poses[index, found] = seen.poses[index, found]
        fit.gains[index, found] = expected[index, found]
        progress(0.9 + 0.08 * done / len(missed))
    fitter.settle(missed, part_of(progress, 0.98, 1))
    # An empty layer takes no step, which must not pass for a perfect fit.
    fit.gains[:, ~fitter.layers.templates.any(axis=(1, 2))] = 0
    return fit


class _Fitter:
    """A task writes only its own frames of `fit`, and sums are taken in order, so timing cannot change a result."""

    aligner: Aligner

    def __init__(self, layers: Layers, seen: Sightings, keys: np.ndarray, each: Map) -> None:
        self.layers = layers
        self.held = seen.held
        self.each = each
        dissent = np.zeros((*seen.poses.shape, PART_COUNT), np.float32)
        self.fit = Refined(seen.poses.copy(), np.zeros_like(seen.poses), np.ones(seen.held.shape), dissent)
        self.settled = SETTLED * [layers.detail.body_px, layers.detail.body_px, 1]
        self.keys = set(keys.tolist())
        self.kept = dict[int, Detail]()
        self.moving = np.zeros_like(seen.held)
        self.last_drift = np.zeros_like(layers.templates)

    def start(self, frames: np.ndarray) -> None:
        on_pelvis = np.empty((len(frames), *self.layers.pelvis.shape), np.float32)

        def cut(places: np.ndarray) -> np.ndarray:
            windows = self._windows(frames[places])
            return self._residuals(frames[places], windows, on_pelvis[places[0] :])

        patches = np.concatenate(list(self.each(cut, _chunks(np.arange(len(frames))))))
        self.layers.start(patches, on_pelvis, self._weights(frames))
        self._renew_aligner(*_moments(patches, self._weights(frames), self._phases(frames)))

    def learn(self, frames: np.ndarray, plan: Round) -> None:
        chunks = map(_chunks, (frames, self._weights(frames), self._phases(frames)))
        parts = self.each(partial(self._learn_from, plan), *chunks)
        mean, drift, energy, pelvis_mean = (np.sum(part, axis=0) for part in zip(*parts, strict=True))
        self.layers.absorb(mean, pelvis_mean, plan.rate)
        self._renew_aligner(mean, drift, energy)

    def settle(self, frames: np.ndarray, progress: Progress) -> None:
        chunks = _chunks(frames)
        for done, _ in enumerate(self.each(self._settle, chunks), 1):
            progress(done / len(chunks))

    def _learn_from(self, plan: Round, frames: np.ndarray, weights: np.ndarray, phases: np.ndarray) -> list[np.ndarray]:
        """Step these frames' poses, and give their part in the residuals' moments and in their mean on the pelvis."""
        windows = self._windows(frames)
        for _ in range(plan.step_count - plan.short):
            self._step(frames, self._residuals(frames, windows), LEARNING_RELAXATION)
        on_pelvis = np.empty((len(frames), *self.layers.pelvis.shape), np.float32)
        residuals = self._residuals(frames, windows, on_pelvis)
        gains = self.fit.gains[frames]
        if plan.short:
            residuals -= self.aligner.effect_of(self._step(frames, residuals, LEARNING_RELAXATION), gains)
        return [*_moments(residuals, weights, phases), np.einsum("f,fyx->yx", weights[:, -1], on_pelvis)]

    def _renew_aligner(self, mean: np.ndarray, drift: np.ndarray, energy: np.ndarray) -> None:
        self.aligner = Aligner(self.layers, energy - block_products(mean, mean), drift + self.last_drift)
        self.last_drift = drift

    def _weights(self, frames: np.ndarray) -> np.ndarray:
        return (self.held[frames] / self.held[frames].sum(axis=0).clip(min=1)).astype(np.float32)

    def _phases(self, frames: np.ndarray) -> np.ndarray:
        """How far the column is bent in each frame, with a mean of 0 and a spread of 1 over each level's frames."""
        weights = self._weights(frames)
        bends = self.fit.poses[frames, 0, 2] - self.fit.poses[frames, -1, 2]
        centred = bends[:, None] - bends @ weights
        return (centred / np.sqrt((weights * centred**2).sum(axis=0) + 1e-6)).astype(np.float32)

    def _settle(self, frames: np.ndarray) -> None:
        windows = self._windows(frames)
        for _ in range(MAX_FINAL_STEPS):
            self._step(frames, self._residuals(frames, windows), FINAL_RELAXATION)
            moving = np.flatnonzero(self.moving[frames].any(axis=1))
            if not moving.size:
                return
            frames = frames[moving]
            windows = [windows[number] for number in moving]

    def _step(self, frames: np.ndarray, residuals: np.ndarray, relaxation: float) -> np.ndarray:
        fit = self.fit
        steps, variances, fit.dissent[frames] = self.aligner.solve(residuals, fit.gains[frames], relaxation)
        moves = steps[..., :3]
        long = np.abs(moves) > self.settled
        self.moving[frames] = long.any(axis=2)
        fit.variances[frames] = variances + np.where(long, MOVING_DOUBT, SETTLED_DOUBT) * moves**2
        fit.poses[frames] = compose(fit.poses[frames], moves)
        fit.gains[frames] = (fit.gains[frames] + steps[..., 3]).clip(0, 3)
        return steps

    def _residuals(self, frames: np.ndarray, windows: list[Detail], on_pelvis: np.ndarray | None = None) -> np.ndarray:
        return self.layers.residuals(windows, self.fit.poses[frames], self.fit.gains[frames], on_pelvis)

    def _windows(self, frames: np.ndarray) -> list[Detail]:
        """Only the key frames' are kept, so that memory does not grow with the clip."""
        new = [index for index in frames.tolist() if index not in self.kept]
        made = dict(zip(new, self.layers.windows(new, self.fit.poses[new]), strict=True)) if new else {}
        self.kept.update({index: made[index] for index in self.keys & made.keys()})
        return [made.get(index) or self.kept[index] for index in frames.tolist()]


def _moments(residuals: np.ndarray, weights: np.ndarray, phases: np.ndarray) -> list[np.ndarray]:
    """The residuals' mean, their drift with the bend, and each block's energy."""
    terms = ((weights, residuals), (weights * phases, residuals), (weights, block_products(residuals, residuals)))
    return [np.einsum("fl,flyx->lyx", *term) for term in terms]


def _chunks(values: np.ndarray) -> list[np.ndarray]:
    return [values[start : start + CHUNK] for start in range(0, len(values), CHUNK)]


def _key_sets(seen: Sightings) -> list[np.ndarray]:
    """Two sets of frames that each cover the clip, and show each level. The first is of searched frames alone."""
    found = seen.held & seen.visited[:, None]
    usable = np.flatnonzero(seen.held.any(axis=1))
    first = _spread(np.flatnonzero(found.any(axis=1)), min(SET_FRAMES, -(-len(usable) // 2)))
    second = _spread(np.setdiff1d(usable, first), SET_FRAMES)
    return [np.union1d(one, found.argmax(axis=0)[~seen.held[one].any(axis=0)]) for one in (first, second)]


def _spread(frames: np.ndarray, count: int) -> np.ndarray:
    """Choose up to `count` of the frames, as evenly in time as they allow."""
    if len(frames) <= count:
        return frames
    chosen = np.zeros(len(frames), bool)
    for place in np.linspace(frames[0], frames[-1], count):
        chosen[np.where(chosen, np.inf, np.abs(frames - place)).argmin()] = True
    return frames[chosen]
