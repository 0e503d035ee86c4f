"""A trajectory's errors against the truth, in the form of the tracking paper's Table 2."""

from dataclasses import dataclass

import numpy as np

from analysis.geometry.poses import wrap_deg
from analysis.geometry.trajectory import Trajectory


@dataclass(frozen=True)
class LevelErrors:
    """Tracked less true, over the `frames` in which both are known."""

    level: str
    x_mean_px: float | None
    x_variance_px2: float | None
    x_rms_px: float | None
    y_mean_px: float | None
    y_variance_px2: float | None
    y_rms_px: float | None
    angle_mean_deg: float | None
    angle_variance_deg2: float | None
    angle_rms_deg: float | None
    frames: int
    frames_lost: int


def pose_errors(tracked: Trajectory, truth: Trajectory, level: str) -> np.ndarray:
    errors = tracked.poses_of(level) - truth.poses_of(level)
    errors[:, 2] = wrap_deg(errors[:, 2])
    return errors


def level_errors(tracked: Trajectory, truth: Trajectory) -> list[LevelErrors]:
    rows = []
    for level in tracked.levels:
        if level in truth.levels:
            x, y, angle = pose_errors(tracked, truth, level).T
            frames, true_frames = (int(np.isfinite(one).sum()) for one in (x, truth.poses_of(level)[:, 0]))
            rows.append(LevelErrors(level, *_moments(x), *_moments(y), *_moments(angle), frames, true_frames - frames))
    return rows


def _moments(errors: np.ndarray) -> tuple[float | None, float | None, float | None]:
    known = errors[np.isfinite(errors)]
    if not len(known):
        return None, None, None
    return float(known.mean()), float(known.var()), float(np.sqrt(np.mean(known**2)))
