"""How a segment turns: about which point, how readily, and with what share of the whole bend."""

from collections.abc import Sequence

import numpy as np

from analysis.geometry.poses import relative
from analysis.geometry.trajectory import Trajectory
from analysis.measures.motion.segments import Segment

MIN_TURN_FOR_CENTRE_DEG = 5
LAXITY_OVER_DEG = 10
MIN_FRAMES = 4
# Shares of a smaller bend than this are mostly noise.
MIN_BEND_FOR_SHARES_DEG = 10


def change_from_start(values: np.ndarray) -> np.ndarray:
    """Give each frame's value less that of the first frame in which it is known."""
    return values - values[np.isfinite(values).argmax()]


def centre_of_rotation(trajectory: Trajectory, segment: Segment) -> tuple[np.ndarray, float] | None:
    """Find the point that moves least, in px along and down the lower body's box from its centre; and its error."""
    steps = relative(trajectory.poses_of(segment.lower), trajectory.poses_of(segment.upper))
    steps = steps[np.isfinite(steps).all(axis=1)]
    # A few poses fit some centre exactly, so they count only where their own errors are known.
    if len(steps) < (MIN_FRAMES if segment.errors is None else 2) or np.ptp(steps[:, 2]) < MIN_TURN_FOR_CENTRE_DEG:
        return None
    # As complex numbers, the upper body's centre is the fixed point plus an arm that turns with the body.
    design = np.column_stack([np.ones(len(steps)), np.exp(1j * np.radians(steps[:, 2]))])
    centres = steps[:, 0] + 1j * steps[:, 1]
    fixed, arm = np.linalg.lstsq(design, centres)[0]
    # Neighbouring frames share their errors, so their number is not counted on.
    error_px = np.std(centres - design @ [fixed, arm]) / np.std(design[:, 1])
    if segment.errors is not None:
        error_px = max(error_px, np.nanmax(segment.errors[:, :2]) / np.radians(np.ptp(steps[:, 2])))
    return np.array([fixed.real, fixed.imag]), float(error_px)


def laxity(segment: Segment, trunk_deg: np.ndarray) -> tuple[float, float] | None:
    """Fit the slope of the segment's angle on the trunk's, over the trunk's first 10°; and its standard error."""
    trunk = change_from_start(trunk_deg)
    past = np.flatnonzero(np.abs(trunk) > LAXITY_OVER_DEG)
    early = np.isfinite(trunk + segment.angle_deg) & (np.arange(len(trunk)) < (past[0] if len(past) else 0))
    if early.sum() < MIN_FRAMES or np.ptp(trunk[early]) < LAXITY_OVER_DEG / 2:
        return None
    (slope, _), covariance = np.polyfit(trunk[early], segment.angle_deg[early], 1, cov=True)
    return float(slope), float(np.sqrt(covariance[0, 0]))


def motion_shares(segments: Sequence[Segment]) -> np.ndarray:
    """Compute each segment's share of the total turn, (frames, segments), where all show and the bend is clear."""
    angles = np.transpose([segment.angle_deg for segment in segments])
    turns = angles - angles[np.isfinite(angles).all(axis=1).argmax()]
    total = turns.sum(axis=1)
    clear = (np.abs(total) >= MIN_BEND_FOR_SHARES_DEG) & (len(segments) > 1)
    return turns[clear] / total[clear, None]
