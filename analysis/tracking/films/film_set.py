"""Several films of one view, with each vertebra followed from one of them to the others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from analysis.errors import InputError
from analysis.geometry.boxes import MIRRORED_CORNERS, Box
from analysis.geometry.levels import LEVELS, shifted_levels
from analysis.geometry.poses import compose, image_to_local, local_to_image, relative
from analysis.geometry.trajectory import Trajectory
from analysis.imaging.film import film_name
from analysis.tracking.films.registration import Reference, Registration


@dataclass(frozen=True)
class Placement:
    """How a film shows the reference's bodies: at `scale` times their size, and perhaps mirrored.

    `poses` has those that were followed, in the film's own pixels, and `errors` their standard errors.
    """

    scale: float
    is_mirrored: bool
    poses: Mapping[str, np.ndarray]
    errors: Mapping[str, np.ndarray]

    def to_film(self, level: str, outline_px: np.ndarray) -> np.ndarray:
        """Convert corners (4, 2) from a body's own coordinates on the reference to this film's pixels."""
        return local_to_image(self.poses[level], self._handed(outline_px) * self.scale)

    def from_film(self, level: str, corners_px: np.ndarray) -> np.ndarray:
        """Undo `to_film`."""
        return self._handed(image_to_local(self.poses[level], corners_px) / self.scale)

    def _handed(self, corners_px: np.ndarray) -> np.ndarray:
        return corners_px[MIRRORED_CORNERS] * [-1, 1] if self.is_mirrored else corners_px


@dataclass(frozen=True)
class FilmSet:
    """The films that show the `reference` film's bones, by frame. Their `boxes` agree in names and outlines."""

    reference: int
    placements: Mapping[int, Placement]
    boxes: Mapping[int, tuple[Box, ...]]

    def trajectory(self, frames: Sequence[int]) -> tuple[Trajectory, np.ndarray]:
        """Give those films as the frames of a clip that is seen as the reference is, and the poses' errors."""
        shapes = self.boxes[self.reference]
        poses = np.full((len(frames), len(shapes), 3), np.nan)
        errors = poses.copy()
        own = self.placements[self.reference].poses
        for row, frame in enumerate(frames):
            placement = self.placements[frame]
            handedness = -1 if placement.is_mirrored else 1
            for column, box in enumerate(shapes):
                if box.level in placement.poses:
                    pose = placement.poses[box.level] * [handedness / placement.scale, 1 / placement.scale, handedness]
                    # The shared outline has a centre and an angle of its own, a little off the registered ones.
                    poses[row, column] = compose(pose, relative(own[box.level], box.pose))
                    errors[row, column] = placement.errors[box.level]
        return Trajectory(shapes, poses, np.isfinite(poses[..., 0]).astype(float)), errors


def single_film(boxes: Sequence[Box]) -> FilmSet:
    """Make the set of the one film that has those boxes."""
    frame = boxes[0].frame
    poses = {box.level: box.pose for box in boxes}
    return FilmSet(frame, {frame: Placement(1, False, poses, dict.fromkeys(poses, np.zeros(3)))}, {frame: tuple(boxes)})


def register_films(pictures: Mapping[int, np.ndarray], boxes: Mapping[int, Sequence[Box]]) -> FilmSet:
    """Register films of one view with the best marked of them. One that shows other bones is left out of the set.

    The boxes of each film run from head to foot. Where two films' names differ, the automatic ones give way.
    """
    frames = sorted(boxes, key=lambda frame: _merit(boxes[frame]), reverse=True)
    first = frames[0]
    reference = Reference(pictures[first], boxes[first])
    registrations = {frame: reference.register(pictures[frame], boxes[frame]) for frame in frames[1:]}
    placements = dict(single_film(boxes[first]).placements)
    named = {first: list(boxes[first])}
    are_certain = all(box.level_certain for box in boxes[first])
    for frame, registration in registrations.items():
        if registration:
            placements[frame] = _placement(registration)
            named[frame] = _renamed(boxes[frame], registration.shift, first)
            # Two landmarks that disagree settle nothing. A reader's names stand.
            is_rival = registration.shift != 0 and all(box.level_certain for box in boxes[frame])
            are_certain &= not is_rival or _has_a_reader(boxes[first])
    outlined = _with_shared_outlines(named, placements, first)
    agreed = {frame: tuple(replace(box, level_certain=are_certain) for box in some) for frame, some in outlined.items()}
    return FilmSet(first, placements, agreed)


def _merit(boxes: Sequence[Box]) -> tuple[bool, bool, float, float]:
    """Names that a reader gave or a landmark fixed come first. The last figure keeps a tie from going by the order."""
    are_certain = all(box.level_certain for box in boxes)
    seen = sum(box.confidence or 1 for box in boxes)
    return are_certain, _has_a_reader(boxes), round(seen, 3), sum(box.width_px for box in boxes)


def _has_a_reader(boxes: Sequence[Box]) -> bool:
    return any(box.source == "reader" for box in boxes)


def _placement(registration: Registration) -> Placement:
    poses = {level: fit.pose for level, fit in registration.fits.items()}
    errors = {level: fit.errors for level, fit in registration.fits.items()}
    return Placement(registration.scale, registration.is_mirrored, poses, errors)


def _renamed(boxes: Sequence[Box], shift: int, reference: int) -> list[Box]:
    names = shifted_levels([box.level for box in boxes], -shift)
    renamed = [(box, name) for box, name in zip(boxes, names, strict=True) if name]
    if shift and _has_a_reader(boxes) and all(box.level_certain for box in boxes):
        box, name = renamed[len(renamed) // 2]
        raise InputError(
            f"The bone that is named {box.level} on {film_name(box.frame)} is named {name} on {film_name(reference)}. "
            "Give each vertebra the same name on every film."
        )
    return [replace(box, level=name) for box, name in renamed]


def _with_shared_outlines(
    boxes: Mapping[int, Sequence[Box]], placements: Mapping[int, Placement], reference: int
) -> dict[int, list[Box]]:
    """Give each followed body one outline on every film: the reader's, or else the mean of those that were found."""
    by_level = {frame: {box.level: box for box in some} for frame, some in boxes.items()}
    for level in list(by_level[reference]):
        frames = [frame for frame, placement in placements.items() if level in placement.poses]
        marks = [by_level[frame][level] for frame in frames if level in by_level[frame]]
        if len(frames) < 2:
            continue
        best_rank = max(map(_rank, marks))
        sources = [box for box in marks if _rank(box) == best_rank]
        outlines = [placements[box.frame].from_film(level, local_to_image(box.pose, box.outline_px)) for box in sources]
        outline_px = np.average(outlines, axis=0, weights=[box.confidence or 1 for box in sources])
        for frame in frames:
            own = by_level[frame].get(level)
            if own and own.source == "reader" and _rank(own) == best_rank:
                continue
            corners_px = placements[frame].to_film(level, outline_px).round(3)
            by_level[frame][level] = replace(
                Box.around(frame, level, corners_px, on_bone=sources[0].corners_px is not None),
                source=sources[0].source,
                confidence=max(filter(None, (box.confidence for box in sources)), default=None),
                landmarks_px=own.landmarks_px if own else (),
            )
    return {frame: [some[level] for level in sorted(some, key=LEVELS.index)] for frame, some in by_level.items()}


def _rank(box: Box) -> tuple[bool, bool, bool]:
    return box.corners_px is not None, box.source == "reader", box.is_outline
