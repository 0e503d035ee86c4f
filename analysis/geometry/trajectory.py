"""The poses of several vertebrae through a clip."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from analysis.geometry.boxes import Box
from analysis.geometry.levels import head_to_foot
from analysis.geometry.poses import local_to_image


@dataclass(frozen=True)
class Trajectory:
    """`poses` is (frames, levels, 3), NaN where a vertebra is lost; `confidence` is (frames, levels), 0 to 1.

    `shapes` holds a box of each level, head to foot, which gives its name, size and outline. `link_errors` is
    (frames, levels - 1, 3), where the tracker knows it: the standard errors of each level's slide and lift on the next,
    in px, and of its turn. Those of two frames add in quadrature to the error of the change between them.
    """

    shapes: tuple[Box, ...]
    poses: np.ndarray
    confidence: np.ndarray
    link_errors: np.ndarray | None = None

    @property
    def levels(self) -> tuple[str, ...]:
        """The vertebrae's names, head to foot."""
        return tuple(box.level for box in self.shapes)

    @property
    def found(self) -> np.ndarray:
        """Whether each vertebra has a pose in each frame, as (frames, levels)."""
        return np.isfinite(self.poses[..., 0])

    def at(self, frames: np.ndarray) -> "Trajectory":
        """Pick those frames' poses, in that order. The frame −1 has none."""
        poses = self.poses[frames]
        confidence = self.confidence[frames]
        poses[frames < 0] = np.nan
        confidence[frames < 0] = 0
        return Trajectory(
            self.shapes, poses, confidence, None if self.link_errors is None else self.link_errors[frames]
        )

    def of_levels(self, places: Sequence[int]) -> "Trajectory":
        """Pick the levels at those places, in rising order."""
        shapes = tuple(self.shapes[place] for place in places)
        errors = self.link_errors
        if errors is not None:
            errors = np.sqrt(np.add.reduceat(errors[:, : places[-1]] ** 2, places[:-1], axis=1))
        return Trajectory(shapes, self.poses[:, places], self.confidence[:, places], errors)

    def poses_of(self, level: str) -> np.ndarray:
        """Give one vertebra's poses, as (frames, 3)."""
        return self.poses[:, self.levels.index(level)]

    def corners_px(self) -> np.ndarray:
        """Compute the corners in the image, as (frames, levels, 4, 2).

        Where a tracker gives no angle, the marked one is used.
        """
        poses = self.poses.copy()
        marked = np.array([box.angle_deg for box in self.shapes])
        poses[..., 2] = np.where(np.isnan(poses[..., 2]), marked, poses[..., 2])
        return local_to_image(poses[:, :, None], np.stack([box.outline_px for box in self.shapes]))

    def boxes_on(self, frame: int) -> list[Box]:
        """Give a box for each level that has a pose in the frame."""
        poses = zip(self.shapes, self.poses[frame], strict=True)
        return [shape.moved_to(frame, pose) for shape, pose in poses if np.isfinite(pose[0])]

    def without(self, dropped: np.ndarray) -> "Trajectory":
        """Give the same trajectory with no pose where `dropped` (frames, levels) is true."""
        poses = np.where(dropped[..., None], np.nan, self.poses)
        return replace(self, poses=poses, confidence=np.where(dropped, 0, self.confidence))

    @classmethod
    def from_boxes(cls, boxes: Sequence[Box], frame_count: int) -> "Trajectory":
        """Make a trajectory that is known only where there is a box."""
        shapes = first_boxes(boxes)
        column = {box.level: index for index, box in enumerate(shapes)}
        poses = np.full((frame_count, len(shapes), 3), np.nan)
        for box in boxes:
            poses[box.frame, column[box.level]] = box.pose
        return cls(shapes, poses, np.isfinite(poses[..., 0]).astype(float))


@dataclass(frozen=True)
class Track:
    """A clip's trajectory. `doubt` says why part of the movement could not be followed, where that is known."""

    trajectory: Trajectory
    doubt: str | None = None


def first_boxes(boxes: Sequence[Box]) -> tuple[Box, ...]:
    """Pick each level's earliest box, head to foot."""
    earliest = {box.level: box for box in sorted(boxes, key=lambda box: -box.frame)}
    return tuple(earliest[level] for level in head_to_foot(earliest))
