"""How each vertebra moves on the one below it, by Frobin's measures."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from analysis.geometry.levels import adjacent_pairs
from analysis.geometry.poses import local_to_image, turn, wrap_deg
from analysis.geometry.trajectory import Trajectory

Side = Literal["left", "right"]
View = Literal["lateral", "frontal"]
OTHER_SIDE: dict[Side | None, Side | None] = {"left": "right", "right": "left", None: None}


@dataclass(frozen=True)
class Segment:
    """A value a frame, NaN where either body is lost.

    Where `directed`, flexion and a forward slide of the upper body are positive. Otherwise the signs are the
    screen's: clockwise, and to the right.
    """

    upper: str
    lower: str
    angle_deg: np.ndarray
    translation_px: np.ndarray
    upper_depth_px: float
    directed: bool
    # On the screen, clockwise.
    bisector_deg: np.ndarray
    # Standard errors (frames, 3) of the two poses together, where the tracker knows them.
    errors: np.ndarray | None

    @property
    def name(self) -> str:
        """The two levels, as in "L4-L5"."""
        return f"{self.upper}-{self.lower}"

    @property
    def translation_pct(self) -> np.ndarray:
        """The translation in percent of the upper body's depth."""
        return 100 * self.translation_px / self.upper_depth_px


def measure_segments(
    trajectory: Trajectory, anterior: Side | None = None, errors: np.ndarray | None = None
) -> list[Segment]:
    """Measure the angle between the two midplanes, and the offset of the two centres along their bisector.

    `errors` (frames, levels, 3) are those of poses that were each found alone, as on films.
    """
    link_errors = trajectory.link_errors if errors is None else np.hypot(errors[:, :-1], errors[:, 1:])
    midplanes = {box.level: _midplane(trajectory.poses_of(box.level), box.outline_px) for box in trajectory.shapes}
    sign = -1 if anterior == "left" else 1
    segments = []
    for upper, lower in adjacent_pairs(trajectory.levels):
        upper_centre, upper_deg, depth_px = midplanes[upper]
        lower_centre, lower_deg, _ = midplanes[lower]
        angle_deg = wrap_deg(upper_deg - lower_deg)
        bisector_deg = lower_deg + angle_deg / 2
        along = turn(upper_centre - lower_centre, -bisector_deg)[:, 0]
        both = None
        if link_errors is not None:
            both = np.where(np.isnan(angle_deg[:, None]), np.nan, link_errors[:, trajectory.levels.index(upper)])
        segments.append(
            Segment(
                upper=upper,
                lower=lower,
                angle_deg=sign * angle_deg,
                translation_px=sign * along,
                upper_depth_px=depth_px,
                directed=anterior is not None,
                bisector_deg=bisector_deg,
                errors=both,
            )
        )
    return segments


def _midplane(poses: np.ndarray, outline_px: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The body's centre and its midplane's angle in each frame, and its depth."""
    top_left, top_right, bottom_right, bottom_left = outline_px
    x, y = (top_right + bottom_right - top_left - bottom_left) / 2
    return (
        local_to_image(poses, outline_px.mean(axis=0)),
        poses[:, 2] + np.degrees(np.arctan2(y, x)),
        float(np.hypot(x, y)),
    )
