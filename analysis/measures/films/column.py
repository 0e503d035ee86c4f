"""One film's marked bodies, with what is known of how the film shows the patient."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from analysis.geometry.boxes import Box
from analysis.geometry.poses import local_to_image, turn
from analysis.measures.curves.stance import BACKWARDS, SIDEWAYS, UPWARDS, Stance
from analysis.measures.motion.segments import Side, View

Posture = Literal["standing", "sitting", "lying"]
# A column that leans further than this lies on a film that was turned by a quarter or a half.
MAX_LEAN_DEG = 65
# The standard error of an endplate's tilt as the finder reads it at this confidence, by view.
USUAL_CONFIDENCE = 0.65
FOUND_SD_DEG = {"frontal": 2.2, "lateral": 3.0}
# A reader's own corners are taken as they are, and a plain box's sides as a hint.
PLACED_SD_DEG = 0.02
BOX_SD_DEG = 3.0
# Where on a blurred or doubled endplate the line is laid, which is much of why readers differ.
FLOOR_DEG = 1.5


@dataclass(frozen=True)
class FilmColumn:
    """`boxes` run from head to foot. `anterior` and the patient's `left` are sides of the film once it is head up.

    A film `is_bent` where the patient was bending, so that its curves are not those at rest.
    """

    frame: int
    boxes: tuple[Box, ...]
    view: View
    posture: Posture | None = None
    anterior: Side | None = None
    left: Side | None = None
    pixel_mm: float | None = None
    is_bent: bool = False
    # The marks end before the spine does, so the film is not wholly assessed.
    breaks_off: bool = False

    @property
    def levels(self) -> tuple[str, ...]:
        """The bodies' names."""
        return tuple(box.level for box in self.boxes)

    @property
    def names_are_certain(self) -> bool:
        """Whether a landmark or a reader has fixed the names."""
        return all(box.level_certain for box in self.boxes)

    @property
    def is_standing_at_rest(self) -> bool:
        """Whether the limits for a standing film apply."""
        return self.posture == "standing" and not self.is_bent

    @cached_property
    def turn_deg(self) -> float:
        """How far the film lies from being head up."""
        return turn_of(self.boxes)

    @property
    def axis(self) -> int:
        """The patient's axis that runs across the film."""
        return SIDEWAYS if self.view == "frontal" else BACKWARDS

    def to_patient(self, points_px: np.ndarray) -> np.ndarray:
        """Convert points (..., 2) to pixels along `axis` and upwards. An unknown side is taken as usual."""
        return turn(points_px, -self.turn_deg) * self._signs

    def to_picture(self, points: np.ndarray) -> np.ndarray:
        """Undo `to_patient`."""
        return turn(points * self._signs, self.turn_deg)

    def corners_of(self, level: str) -> np.ndarray:
        """Give a body's corners in the patient's axes, as (top and bottom, 2, 2), each pair in the order of `axis`."""
        box = self.boxes[self.levels.index(level)]
        corners = self.to_patient(local_to_image(box.pose, box.outline_px))[[[0, 1], [3, 2]]]
        return corners if self._signs[0] > 0 else corners[:, ::-1]

    @cached_property
    def stance(self) -> Stance:
        """The bodies as the curves' code takes them from a scan, in pixels, and flat in the film's plane."""
        corners = np.array([self.corners_of(level) for level in self.levels])
        plates = corners[:, :, 1] - corners[:, :, 0]
        centres = np.zeros((len(corners), 3))
        normals = np.zeros((len(corners), 2, 3))
        centres[:, [self.axis, UPWARDS]] = corners.mean(axis=(1, 2))
        normals[..., [self.axis, UPWARDS]] = (
            plates[..., ::-1] * [-1, 1] / np.linalg.norm(plates, axis=-1, keepdims=True)
        )
        sd_deg = np.array([np.full((2, 2), self._tilt_sd_deg(box)) for box in self.boxes])
        return Stance(self.levels, centres, normals, sd_deg, FLOOR_DEG)

    @property
    def _signs(self) -> np.ndarray:
        runs_leftwards = self.left == "left" if self.view == "frontal" else self.anterior == "right"
        return np.array([-1 if runs_leftwards else 1, -1])

    def _tilt_sd_deg(self, box: Box) -> float:
        if box.corners_px is None:
            return BOX_SD_DEG
        if box.source == "reader":
            return PLACED_SD_DEG
        return FOUND_SD_DEG[self.view] * USUAL_CONFIDENCE / np.clip(box.confidence or USUAL_CONFIDENCE, 0.2, 0.8)


def turn_of(boxes: Sequence[Box]) -> float:
    """Give how far a film with those boxes, head to foot, lies from being head up: in whole quarters, clockwise."""
    x, y = boxes[-1].pose[:2] - boxes[0].pose[:2]
    lean_deg = np.degrees(np.arctan2(-x, y))
    return 0.0 if abs(lean_deg) < MAX_LEAN_DEG else 90.0 * round(lean_deg / 90)
