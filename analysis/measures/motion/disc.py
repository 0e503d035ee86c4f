"""What the bodies' corners say of a disc in each frame: its heights, and the upper body's slip."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from analysis.geometry.boxes import Box
from analysis.geometry.poses import turn
from analysis.geometry.trajectory import Trajectory
from analysis.measures.motion.segments import Segment, Side

NO_SLIP_PCT = 5
# Automatic corners cannot tell a smaller slip from none, so it gets no grade.
LEAST_AUTOMATIC_SLIP_PCT = 15
MEYERDING = {25: "I", 50: "II", 75: "III", 100: "IV", np.inf: "V"}


@dataclass(frozen=True)
class Disc:
    """A value a frame. A forward slip is positive.

    All are NaN unless both bodies' own corners were marked. Front, back and slip also need the facing.
    """

    front_px: np.ndarray
    back_px: np.ndarray
    mean_px: np.ndarray
    slip_pct: np.ndarray


def measure_disc(trajectory: Trajectory, segment: Segment, anterior: Side | None) -> Disc:
    """Measure a disc between the corners that face it."""
    corners = trajectory.corners_px()
    corners[np.isnan(trajectory.poses[..., 2])] = np.nan
    # A box's corners can lie millimetres from the bone's, which is a whole grade of slip.
    corners[:, [shape.corners_px is None for shape in trajectory.shapes]] = np.nan
    upper, lower = (corners[:, trajectory.levels.index(level)] for level in (segment.upper, segment.lower))
    # The facing corners, left and then right.
    above = upper[:, [3, 2]]
    below = lower[:, [0, 1]]
    heights = turn(below - above, -segment.bisector_deg[:, None])[..., 1]
    if anterior is None:
        unknown = np.full(len(heights), np.nan)
        return Disc(unknown, unknown, heights.mean(axis=1), unknown)
    front, back = (0, 1) if anterior == "left" else (1, 0)
    endplate = below[:, front] - below[:, back]
    slip = ((above[:, back] - below[:, back]) * endplate).sum(axis=1) / (endplate**2).sum(axis=1)
    return Disc(heights[:, front], heights[:, back], heights.mean(axis=1), 100 * slip)


def slip_grade(slip_pct: float) -> str:
    """Give Meyerding's grade of a slip, which is positive forwards."""
    if abs(slip_pct) < NO_SLIP_PCT:
        return "none"
    grade = next(name for limit, name in MEYERDING.items() if abs(slip_pct) <= limit)
    return grade if slip_pct > 0 else f"retrolisthesis {grade}"


def sure_slip_grade(slip_pct: float, bodies: Iterable[Box]) -> str | None:
    """Give the grade of a slip between two bodies, unless their corners are too rough to tell it from none."""
    is_sure = abs(slip_pct) >= LEAST_AUTOMATIC_SLIP_PCT or all(box.source == "reader" for box in bodies)
    return slip_grade(slip_pct) if is_sure else None
