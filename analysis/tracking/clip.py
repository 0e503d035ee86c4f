"""Tracking a whole clip with any tracker: which frames it sees, and what the reader's further boxes do."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from analysis.errors import InputError
from analysis.geometry.boxes import Box
from analysis.geometry.trajectory import Track, Trajectory, first_boxes
from analysis.imaging.cine import Cine
from analysis.imaging.frames import Frames
from analysis.tracking.appearance import Appearance, magnifications
from analysis.tracking.cuts import find_cuts
from analysis.tracking.detail import DetailFilter, body_size_px
from analysis.tracking.marks import held_level_under, level_under, starting_boxes, with_outlines
from analysis.tracking.vetting import MIN_FRAMES

# A tracker with its device and progress bound.
Follow = Callable[[Frames, Sequence[Box]], Trajectory]

# Rigid tracking reads a change of size as a slide of about half a millimetre for each per cent.
MAX_ZOOM = 0.025
ZOOM_SAMPLES = 16
MAX_ZOOM_STRIDE = 12
# Each round tracks the clip again, with all the boxes that the round before did not reach.
MAX_CORRECTION_ROUNDS = 2


def track_clip(follow: Follow, cine: Cine, boxes: Sequence[Box], *, takes_every_box: bool = False) -> Track:
    """Follow the marked levels through the frames that show the marked scene at the marked size.

    A tracker gets one box a level, and further ones only where its track has left the bone. The others change a
    level's outline, and never its motion. With `takes_every_box`, as for a plug-in, the tracker gets them all.
    """
    # The tracker sees each X-ray pulse once. A repeat then takes its pulse's poses, and a damaged frame has none.
    numbers = np.arange(len(cine.frames))
    fresh = np.flatnonzero(~np.isin(numbers, cine.repeats + cine.damaged))
    pulse_of = np.where(np.isin(numbers, cine.damaged), -1, np.searchsorted(fresh, numbers, side="right") - 1)
    if on_damaged := [box.frame for box in boxes if pulse_of[box.frame] < 0]:
        raise InputError(f"Frame {on_damaged[0]} is damaged or missing, and cannot be marked. Mark another frame.")
    marks = list(
        {(pulse_of[box.frame], box.level): replace(box, frame=int(pulse_of[box.frame])) for box in boxes}.values()
    )
    pulses = _Pulses(follow, cine.frames.only(fresh.tolist()), fresh, marks)
    starts = marks if takes_every_box else starting_boxes(marks)
    pulses.leave_out_other_scenes(cine.damaged)
    trajectory = pulses.track(starts)
    if pulses.leave_out_other_sizes(trajectory, starts):
        trajectory = pulses.track(starts)
    if takes_every_box:
        trajectory = replace(trajectory, shapes=first_boxes(marks))
    else:
        trajectory = pulses.corrected(trajectory, starts)
    return Track(trajectory.at(pulse_of), pulses.doubt)


class _Pulses:
    """A clip's distinct frames, of which the `usable` are tracked. `doubt` says why any are not."""

    def __init__(self, follow: Follow, frames: Frames, numbers: np.ndarray, marks: Sequence[Box]) -> None:
        self._follow = follow
        self._frames = frames
        # Each pulse's frame in the clip, for messages.
        self._numbers = numbers
        self._marks = marks
        self._detail = DetailFilter(frames, body_size_px(starting_boxes(marks)))
        self.usable = np.ones(len(frames), bool)
        self.doubt = None
        if len(frames) < MIN_FRAMES:
            self.doubt = f"The clip has only {len(frames)} different frames, and sure tracking needs {MIN_FRAMES}."

    def track(self, boxes: Sequence[Box]) -> Trajectory:
        """Track the usable frames from those boxes."""
        self.usable[[box.frame for box in boxes]] = True
        place_of = np.where(self.usable, self.usable.cumsum() - 1, -1)
        if self.usable.sum() < 2:
            alone = Trajectory.from_boxes(boxes, len(self.usable))
            return replace(alone, confidence=0 * alone.confidence)
        moved = [replace(box, frame=int(place_of[box.frame])) for box in boxes]
        tracked = self._follow(self._frames.only(np.flatnonzero(self.usable).tolist()), moved)
        return replace(tracked.at(place_of), shapes=tuple(starting_boxes(boxes)))

    def leave_out_other_scenes(self, damaged: Sequence[int]) -> None:
        """Leave out what lies beyond a cut, unless the reader has marked a vertebra there."""
        # Where frames are missing, the picture has every reason to jump.
        cuts = [cut for cut in find_cuts(self._frames) if self._numbers[cut] - 1 not in damaged]
        scenes = np.searchsorted(cuts, range(len(self._frames)), side="right")
        self.usable = np.isin(scenes, scenes[[box.frame for box in self._marks]])
        if not self.usable.all():
            cut = self._numbers[np.diff(self.usable).argmax() + 1]
            self.doubt = (
                f"The picture jumps at frame {cut}, as at a cut or a change of magnification, and nothing is "
                "tracked across it. If the same movement goes on there, mark a vertebra on each side."
            )

    def leave_out_other_sizes(self, trajectory: Trajectory, starts: Sequence[Box]) -> bool:
        """Leave out the frames in which the bones have another size, and say whether there were any."""
        usable = np.flatnonzero(self.usable)
        stride = int(np.clip(len(usable) // ZOOM_SAMPLES, 1, MAX_ZOOM_STRIDE))
        sampled = np.union1d(usable[::stride], usable[-1:])
        frames = [box.frame for box in starts]
        sizes = magnifications(self._detail, trajectory.poses, max(frames, key=frames.count), sampled.tolist())
        zoomed = np.abs(sizes - 1) > MAX_ZOOM
        if not zoomed.any():
            return False
        # Between two samples the change could lie anywhere.
        self.usable &= np.interp(range(len(self.usable)), sampled, zoomed) == 0
        self.doubt = (
            f"The magnification changes, by over {MAX_ZOOM:.1%} at frame {self._numbers[sampled[zoomed][0]]}. "
            "Only the frames at the marked size are measured."
        )
        return True

    def corrected(self, trajectory: Trajectory, starts: Sequence[Box]) -> Trajectory:
        """Restart the track from the boxes that it does not reach, and take each level's outline from the rest."""
        given = list(starts)
        for _ in range(MAX_CORRECTION_ROUNDS):
            missed = [box for box in self._marks if box not in starts and not self._reaches(trajectory, box)]
            restarts = [found for box in missed if (found := self._on_its_bone(trajectory, box))]
            if not restarts:
                break
            given = [*{(box.frame, box.level): box for box in [*restarts, *given]}.values()]
            trajectory = replace(self.track(given), shapes=trajectory.shapes)
        reached = [box for box in self._marks if self._reaches(trajectory, box)]
        trajectory = with_outlines(trajectory, reached)
        for box in self._marks:
            level = trajectory.levels.index(box.level)
            if box not in reached and box not in starts and self.usable[box.frame]:
                self._refuse_if_tracked_elsewhere(trajectory, box)
                # It is shown, but with no confidence, since the hand's error would pass for movement.
                trajectory.poses[box.frame, level] = box.pose
                trajectory.confidence[box.frame, level] = 0
        return trajectory

    def _reaches(self, trajectory: Trajectory, box: Box) -> bool:
        return held_level_under(trajectory, box, self._detail.body_px) == box.level

    def _on_its_bone(self, trajectory: Trajectory, box: Box) -> Box | None:
        """Give the level's own outline where the picture shows it near the box."""
        level = trajectory.levels.index(box.level)
        under = level_under(trajectory, box, self._detail.body_px)
        if not self.usable[box.frame] or under not in (None, box.level):
            return None
        shape = trajectory.shapes[level]
        poses = trajectory.poses[:, level]
        sure = np.flatnonzero(np.isfinite(poses).all(axis=1) & (trajectory.confidence[:, level] > 0))
        # The frames nearest the start are the likeliest to be right.
        nearest = sure[np.argsort(np.abs(sure - shape.frame), kind="stable")[:MIN_FRAMES]]
        pose = Appearance(self._detail, poses, nearest).found_near(box.frame, box.pose) if len(nearest) else None
        return None if pose is None else shape.moved_to(box.frame, pose)

    def _refuse_if_tracked_elsewhere(self, trajectory: Trajectory, box: Box) -> None:
        under = level_under(trajectory, box, self._detail.body_px)
        where = f"The box of {box.level} on frame {self._numbers[box.frame]}"
        if under not in (None, box.level):
            raise InputError(f"{where} lies on the bone that is marked as {under}. Rename or remove one of the boxes.")
        if under is None and trajectory.confidence[box.frame, trajectory.levels.index(box.level)] > 0:
            raise InputError(f"{where} is not on the bone that its other box marks. Move or remove one of the two.")
