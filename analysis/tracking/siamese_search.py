"""The siamese network's passes through the clip: forwards from the boxes, then backwards for what is missing."""

from dataclasses import dataclass

import numpy as np
import torch

from analysis.geometry.trajectory import Trajectory
from analysis.progress import Progress, part_of
from analysis.tracking.finder import LONG_STEP, Finder

MAX_STRIDE = 4
# A pose this far from its forecast, in cells and radians, has the frames that were skipped searched too.
SURPRISE = np.array([2, 2, 0.06])
VELOCITY_KEPT = np.array([0.95, 0.95, 0.8])


@dataclass(frozen=True)
class Sightings:
    """`poses` (frames, levels, 3) holds a guess where `held` is false."""

    poses: np.ndarray
    held: np.ndarray
    match: np.ndarray


@torch.inference_mode()
def search(finder: Finder, marks: Trajectory, progress: Progress) -> Sightings:
    seen, starts = Sightings(marks.poses.copy(), marks.found, marks.confidence.copy()), marks.found.argmax(axis=0)
    frames = np.arange(len(marks.poses))
    share = 1 - starts.max() / len(frames)
    first = np.stack([box.pose for box in marks.shapes])
    _sweep(finder, seen, frames[starts.min() :], first, starts, part_of(progress, 0, share))
    if not seen.held.all():
        end = min(np.flatnonzero(~seen.held.all(axis=1))[-1] + 1, frames[-1])
        _sweep(finder, seen, frames[end::-1], seen.poses[end].copy(), 0 * starts, part_of(progress, share, 1))
    return seen


def _sweep(
    finder: Finder, seen: Sightings, order: np.ndarray, poses: np.ndarray, starts: np.ndarray, progress: Progress
) -> None:
    """A level is sought from its frame in `starts` on. While the movement is slow and steady, frames are skipped."""
    known = seen.held.copy()
    # No stride passes over a box, or over the edge of a gap.
    stops = np.append(np.diff(known[order], axis=0).any(axis=1), True)

    def visit(index: int, guess: np.ndarray) -> np.ndarray:
        sought = (index >= starts) & ~known[index]
        best = np.where(known[index, :, None], seen.poses[index], guess)
        if sought.any():
            best, seen.held[index], match = finder.find(index, best, known[index], sought)
            seen.poses[index, sought], seen.match[index, sought] = best[sought], match[sought]
        finder.note_posture(best, seen.held[index])
        return best

    poses, velocity, done, stride = visit(order[0], poses), np.zeros_like(poses), 0, 1
    while done < len(order) - 1:
        stride = min(stride, len(order) - 1 - done, max(1, int(stops[done:].argmax())))
        before, index = order[done], order[done + stride]
        guess = poses + stride * velocity
        reached = visit(index, guess)
        steady = seen.held[before] & seen.held[index] & (known[before] | ~known[index])
        calm = (seen.held[before] == seen.held[index]).all() and (np.abs(reached - guess) < SURPRISE * finder.cell)[
            steady
        ].all()
        for step, skipped in enumerate(order[done + 1 : done + stride], 1):
            between, sought = poses + (reached - poses) * step / stride, (skipped >= starts) & ~known[skipped]
            if calm:
                seen.poses[skipped, sought] = between[sought]
                seen.held[skipped, sought], seen.match[skipped, sought] = (
                    seen.held[index, sought],
                    seen.match[index, sought],
                )
            else:
                visit(skipped, between)
        velocity = _velocity(velocity, (reached - poses) / stride, steady)
        poses, done = reached, done + stride
        pace = (np.abs(velocity) / (LONG_STEP * finder.cell)).max()
        stride = int(np.clip(1 / (pace + 1e-6), 1, MAX_STRIDE)) if calm and steady.any() else 1
        progress(done / len(order))


def _velocity(velocity: np.ndarray, moved: np.ndarray, steady: np.ndarray) -> np.ndarray:
    """Levels that were not held in both frames go along with those that were."""
    if not steady.any():
        return 0.5 * velocity
    return np.where(steady[:, None], moved, np.median(moved[steady], axis=0)) * VELOCITY_KEPT
