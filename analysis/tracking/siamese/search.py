"""The siamese network's passes through the clip: forwards from the boxes, then backwards for what is missing."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from analysis.geometry.trajectory import Trajectory
from analysis.progress import Progress, part_of
from analysis.tracking.siamese.finder import Finder

MAX_STRIDE = 8
# The refinement starts its layers from about this many frames, which must not be mere interpolations.
MIN_SEARCHED = 24
# A pose this far from its forecast, in cells and radians, has the middle of the skipped frames searched too.
SURPRISE = np.array([3, 3, 0.12])
# Between two found poses the forecast is better, so less of a miss is a surprise.
SURPRISE_BETWEEN = 0.6 * SURPRISE
# Strides are chosen for a miss of this share of a surprise. It grows about as the stride to this power.
USUAL_MISS = 0.6
MISS_POWER = 2.5
# The angle is the noisiest, so its forecast leans least on the past.
VELOCITY_KEPT = np.array([1, 1, 0.8])
ACCELERATION_KEPT = np.array([0.6, 0.6, 0])


@dataclass(frozen=True)
class Sightings:
    """`poses` (frames, levels, 3) holds a guess where `held` is false. Frames not `visited` were only interpolated."""

    poses: np.ndarray
    held: np.ndarray
    visited: np.ndarray


@torch.inference_mode()
def search(finder: Finder, marks: Trajectory, progress: Progress) -> Sightings:
    """Find each marked vertebra in every frame."""
    seen = Sightings(marks.poses.copy(), marks.found, marks.found.sum(axis=1) > 0)
    starts = marks.found.argmax(axis=0)
    frames = np.arange(len(marks.poses))
    share = 1 - starts.max() / len(frames)
    first = np.stack([box.pose for box in marks.shapes])
    _sweep(finder, seen, frames[starts.min() :], first, starts, part_of(progress, 0, share))
    if not seen.held.all():
        end = min(np.flatnonzero(~seen.held.all(axis=1))[-1] + 1, frames[-1])
        _sweep(finder, seen, frames[end::-1], seen.poses[end].copy(), 0 * starts, part_of(progress, share, 1))
    seen.poses[:] = interpolated(seen.poses, np.flatnonzero(seen.visited))
    return seen


@torch.inference_mode()
def search_again(finder: Finder, seen: Sightings, index: int, guess: np.ndarray, doubtful: np.ndarray) -> None:
    """Look at a skipped frame after all, for its `doubtful` levels."""
    finder.note_posture(guess, seen.held[index])
    poses, held = finder.find(index, guess, seen.held[index] & ~doubtful, doubtful)
    seen.poses[index] = poses
    seen.held[index] = held


def _sweep(
    finder: Finder, seen: Sightings, order: np.ndarray, poses: np.ndarray, starts: np.ndarray, progress: Progress
) -> None:
    """A level is sought from its frame in `starts` on. While the movement is slow and steady, frames are skipped."""
    known = seen.held.copy()
    max_stride = np.clip(round(len(seen.held) / MIN_SEARCHED), 1, MAX_STRIDE)
    # No stride passes over a box, or over the edge of a gap.
    stops = np.append(np.diff(known[order], axis=0).any(axis=1), True)

    def visit(index: int, guess: np.ndarray) -> np.ndarray:
        sought = (index >= starts) & ~known[index]
        best = np.where(known[index, :, None], seen.poses[index], guess)
        if sought.any():
            best, seen.held[index] = finder.find(index, best, known[index], sought)
            seen.visited[index] = True
            seen.poses[index, sought] = best[sought]
        finder.note_posture(best, seen.held[index])
        return best

    def steady_between(before: int, index: int) -> np.ndarray:
        return seen.held[before] & seen.held[index] & (known[before] | ~known[index])

    def surprise(before: int, index: int, miss: np.ndarray, limit: np.ndarray) -> float:
        """The worst miss as a share of the limit. It is 1 at least where a level came or went."""
        shares = np.abs(miss[steady_between(before, index)]) / (limit * finder.cell)
        return float(shares.max(initial=(seen.held[before] != seen.held[index]).any()))

    def fill(frames: np.ndarray, first: np.ndarray, last: np.ndarray, calm: bool) -> None:
        """The frames between two that were visited: interpolated if calm, and otherwise halved."""
        if len(frames) < 3:
            return
        between = np.linspace(first, last, len(frames))
        if calm:
            for skipped, guess in zip(frames[1:-1], between[1:-1], strict=True):
                sought = (skipped >= starts) & ~known[skipped]
                seen.poses[skipped, sought] = guess[sought]
                seen.held[skipped, sought] = seen.held[frames[-1], sought]
            return
        half = len(frames) // 2
        middle = visit(frames[half], between[half])
        for part, ends in ((frames[: half + 1], (first, middle)), (frames[half:], (middle, last))):
            fill(part, *ends, surprise(part[0], part[-1], middle - between[half], SURPRISE_BETWEEN) < 1)

    poses = visit(order[0], poses)
    velocity = acceleration = np.zeros_like(poses)
    done = 0
    pace = 1.0
    last_stride = 1
    while done < len(order) - 1:
        stride = min(round(pace), len(order) - 1 - done, max(1, int(stops[done:].argmax())))
        before = order[done]
        index = order[done + stride]
        # The velocity is that of the last stride's middle.
        between_middles = (last_stride + stride) / 2
        guess = poses + stride * (VELOCITY_KEPT * velocity + between_middles * acceleration)
        reached = visit(index, guess)
        steady = steady_between(before, index)
        calm = surprise(before, index, reached - guess, SURPRISE) < 1
        fill(order[done : done + stride + 1], poses, reached, calm)
        earlier, velocity = velocity, _velocity(velocity, (reached - poses) / stride, steady)
        acceleration = ACCELERATION_KEPT * (velocity - earlier) / between_middles * (calm and done > 0)
        last_stride = stride
        poses = reached
        done = done + stride
        # The angle's miss is mostly noise, which a shorter stride would not lessen.
        miss = surprise(before, index, (reached - guess) * [1, 1, 0], SURPRISE)
        growth = np.clip((USUAL_MISS / (miss + 1e-6)) ** (1 / MISS_POWER), 0.5, 2)
        pace = np.clip(growth * pace, 1, max_stride if steady.any() else 1)
        progress(done / len(order))


def interpolated(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Keep the `known` frames' values, and draw curves through them for the others. Beyond them the last one holds.

    A stretch bends only as far as the stretches on both its sides agree, so that a jump bends no line beside it.
    """
    frames = np.arange(len(values))
    lines = np.apply_along_axis(partial(np.interp, frames, known), 0, values[known])
    if len(known) < 3:
        return lines
    strides = np.diff(known)
    velocities = np.diff(values[known].T) / strides
    bends = np.diff(velocities) / (strides[1:] + strides[:-1])
    bends = np.concatenate([bends[..., :1], bends, bends[..., -1:]], axis=-1)
    agreed = np.median([bends[..., :-1], bends[..., 1:], 0 * velocities], axis=0)
    stretch = (np.searchsorted(known, frames) - 1).clip(0, len(strides) - 1)
    sag = ((frames - known[stretch]) * (frames - known[stretch + 1])).clip(max=0)
    return lines + (agreed[..., stretch] * sag).T


def _velocity(velocity: np.ndarray, moved: np.ndarray, steady: np.ndarray) -> np.ndarray:
    """Levels that were not held in both frames go along with those that were."""
    if not steady.any():
        return 0.5 * velocity
    return np.where(steady[:, None], moved, np.median(moved[steady], axis=0))
