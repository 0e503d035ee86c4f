"""Finding all the vertebrae of one frame with the siamese network, in one batch."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from analysis.geometry.boxes import Box
from analysis.geometry.poses import compose, relative
from analysis.tracking.detail import Detail, DetailFilter
from analysis.tracking.siamese.network import PATCH_PX_PER_BODY, PATCH_YX, REACH, STRIDE, SiameseNetwork

NEIGHBOUR_VOTE = 0.3
FAR_PEAK_COST = 0.15
# A match must reach these shares of the vertebra's usual one: to be held, and to be found again.
MIN_SHARE_OF_USUAL = 0.6
REFOUND_SHARE_OF_USUAL = 0.8
# How far a body may stray from its marked place on its neighbour, in body sizes: along the disc, and across it.
MAX_STRAY = np.array([0.7, 0.35])
MAX_BEND_DEG = 35
RETURN_TURNS_DEG = (0, -10, 10)
# A longer step than this, in cells and radians, is looked at again from where it landed.
LONG_STEP = np.array([4, 4, 0.1])
# The marked frame counts as this many in the template, which holds it against drift.
MARK_WEIGHT = 4
# The template is a mean, which changes ever less. It is renewed when its frames have grown by this share, or number.
RENEWAL_SHARE = 1.0
RENEWAL_FRAMES = 24
WIDE_OFFSETS = 1.2 * np.array([(x, y, 0) for x, y in itertools.product(range(-3, 4), range(-1, 2))])


class Finder:
    """It remembers how each vertebra looks, how well it usually matches, and where it sits on its neighbours."""

    def __init__(self, network: SiameseNetwork, detail: DetailFilter, shapes: Sequence[Box]) -> None:
        network.freeze()
        self.network = network
        self.detail = detail
        self.body_px = detail.body_px
        self.step_px = detail.body_px / PATCH_PX_PER_BODY
        self.cell = np.array([STRIDE * self.step_px, STRIDE * self.step_px, np.degrees(1)])
        marked = [self._patches(detail.window(box.frame, box.pose[None]), box.pose[None]) for box in shapes]
        self.sums = MARK_WEIGHT * np.concatenate(marked)
        self.frames_seen = 0
        self.renewal = 0.0
        reach = torch.arange(-REACH, REACH + 1.0, device=network.cells.device)
        y, x = torch.cartesian_prod(reach, reach).T
        # For each place in the scores: the step to it, and the cost of going so far.
        self.offsets = torch.stack([x, y, 0 * x], dim=1)
        self.costs = FAR_PEAK_COST * (x**2 + y**2) / REACH**2
        self.usual = np.full(len(shapes), network.chance_match)
        # From each level to the next; unknown until both have been seen in one frame.
        self.marked_links = np.full((len(shapes) - 1, 3), np.nan)
        self.links = self.marked_links.copy()

    def find(
        self, index: int, guess: np.ndarray, known: np.ndarray, sought: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Find every level's best pose, and whether it is held. The `known` levels' guesses are kept."""
        if self.frames_seen >= self.renewal:
            self.target = self.network.target(self._embed(self.sums))
            self.renewal = self.frames_seen + min(RENEWAL_SHARE * self.frames_seen, RENEWAL_FRAMES)
        self.frames_seen += 1
        window = self.detail.window(index, guess)
        poses, match = self._locate(window, guess, sought)
        found = self._accepted(poses, match) & sought
        if not known.any() and 2 * found.sum() <= (sought & self.detail.in_view(guess[:, :2])).sum():
            wide = self._locate_widely(index, guess)
            refound = self._accepted(*wide) & (wide[1] > REFOUND_SHARE_OF_USUAL * self.usual) & sought
            if refound.sum() > max(found.sum(), sought.sum() / 2):
                poses, match = wide
                found = refound
                window = self.detail.window(index, wide[0])
        held = known | found
        poses = self._carried(np.where(found[:, None], poses, guess), held, sought)
        while (returned := self._returned(window, poses, held, sought)) is not None:
            level, poses[level], match[level] = returned
            held[level] = True
            poses = self._carried(poses, held, sought)
        self.usual += found * np.where(match > self.usual, 0.3, 0.03) * (match - self.usual)
        clear = found & (match > 0.85 * self.usual) & self.detail.in_view(self._rims(poses)).all(axis=1)
        self.sums += self._patches(window, poses) * clear[:, None, None]
        return poses, held

    def note_posture(self, poses: np.ndarray, held: np.ndarray) -> None:
        """Record how each held vertebra lies on its neighbour, for later guesses."""
        linked = held[:-1] & held[1:]
        self.links[linked] = relative(poses[:-1], poses[1:])[linked]
        self.marked_links = np.where(np.isnan(self.marked_links), self.links, self.marked_links)

    def _locate(
        self, window: Detail, guess: np.ndarray, sought: np.ndarray, *, again: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """Only the `sought` levels and their neighbours are looked at. The rest keep their guesses, with no match."""
        first, last = np.flatnonzero(sought)[[0, -1]].tolist()
        levels = slice(max(first - 1, 0), last + 2)
        target = self.target.of(levels)
        search = self._embed(self._patches(window, guess[levels]))
        scores = self.network.scores(target, search)
        # Neighbours move nearly alike, so each votes on where the next has gone.
        votes = functional.pad(functional.max_pool2d(scores, 3, 1, 1), (0, 0, 0, 0, 1, 1))
        peaks = ((scores + NEIGHBOUR_VOTE * (votes[2:] + votes[:-2])).flatten(1) - self.costs).argmax(1)
        steps = np.zeros_like(guess)
        match = np.zeros(len(guess))
        steps[levels], match[levels] = (
            part.cpu().numpy() for part in self.network.align(target, search, self.offsets[peaks])
        )
        poses = compose(guess, steps * self.cell)
        far = sought & (match > MIN_SHARE_OF_USUAL * self.usual) & (np.abs(steps) > LONG_STEP).any(axis=1)
        if again and far.any():
            closer, better = self._locate(window, poses, far, again=False)
            poses[far] = closer[far]
            match[far] = better[far]
        return poses, match

    def _locate_widely(self, index: int, guess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The whole column shifted to where it matches best, so that no level takes its neighbour's place."""
        starts = guess + WIDE_OFFSETS[:, None] * self.body_px
        every = np.ones(len(guess), bool)
        window = self.detail.window(index, starts.reshape(-1, 3))
        tries = [self._locate(window, start, every, again=False) for start in starts]
        return self._locate(window, max(tries, key=lambda one: one[1].sum())[0], every)

    def _returned(
        self, window: Detail, poses: np.ndarray, held: np.ndarray, sought: np.ndarray
    ) -> tuple[int, np.ndarray, float] | None:
        """A lost level beside a held one, sought at other bends than the one that it was last seen at."""
        beside = np.convolve(held, [1, 0, 1])[1:-1] > 0
        missing = sought & ~held & beside & self.detail.in_view(self._rims(poses)).all(axis=1)
        for turn_deg in RETURN_TURNS_DEG if missing.any() else ():
            tried, match = self._locate(window, poses + np.outer(missing, [0, 0, turn_deg]), missing)
            tried = np.where(missing[:, None], tried, poses)
            sure = missing & (match > REFOUND_SHARE_OF_USUAL * self.usual)
            for level in np.flatnonzero(sure & self._accepted(tried, np.where(held, 2, match * sure))):
                return int(level), tried[level], match[level]
        return None

    def _accepted(self, poses: np.ndarray, match: np.ndarray) -> np.ndarray:
        share = match / self.usual
        found = (match > self.network.chance_match) & (share > MIN_SHARE_OF_USUAL) & self.detail.in_view(poses[:, :2])
        links = relative(poses[:-1], poses[1:])
        # A link over unmarked levels may stretch in proportion.
        span = np.maximum(self.body_px, np.linalg.norm(links[:, :2], axis=1) / 1.3)[:, None]
        limits = np.column_stack([MAX_STRAY * span, MAX_BEND_DEG * span / self.body_px])
        for upper in np.flatnonzero((np.abs(links - self.marked_links) > limits).any(axis=1)):
            if found[upper] and found[upper + 1]:
                found[upper + share[upper : upper + 2].argmin()] = False
        return found

    def _carried(self, poses: np.ndarray, held: np.ndarray, sought: np.ndarray) -> np.ndarray:
        """Lost levels ride on their nearest held neighbour, so that they are sought where they will return."""
        placed = held.copy()
        linked = np.isfinite(self.links[:, 0])
        for _ in range((sought & ~held).sum()):
            for upper in np.flatnonzero(linked & (placed[:-1] != placed[1:])):
                if not placed[upper + 1]:
                    poses[upper + 1] = compose(poses[upper], self.links[upper])
                elif not placed[upper]:
                    poses[upper] = compose(poses[upper + 1], relative(self.links[upper], np.zeros(3)))
                placed[upper : upper + 2] = True
        return poses

    def _rims(self, poses: np.ndarray) -> np.ndarray:
        return poses[:, None, :2] + self.body_px * 0.6 * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])

    def _patches(self, window: Detail, poses: np.ndarray) -> np.ndarray:
        return window.cut(poses, PATCH_YX, self.step_px)

    def _embed(self, patches: np.ndarray) -> torch.Tensor:
        return self.network.embed(torch.from_numpy(patches).to(self.network.cells.device))
