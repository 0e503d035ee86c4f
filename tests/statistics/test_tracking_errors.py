import pytest

from analysis.geometry.boxes import Box
from analysis.geometry.trajectory import Trajectory
from analysis.statistics.tracking_errors import level_errors


def test_errors_are_signed_and_leave_lost_frames_out():
    truth = Trajectory.from_boxes([Box(frame, "L1", 10, 10, 20, 20, 179) for frame in range(3)], 3)
    tracked = Trajectory.from_boxes([Box(0, "L1", 11, 10, 20, 20, -179), Box(1, "L1", 13, 10, 20, 20, -179)], 3)
    (errors,) = level_errors(tracked, truth)
    assert (errors.x_mean_px, errors.x_variance_px2, errors.x_rms_px) == pytest.approx((2, 1, 5**0.5))
    assert (errors.angle_mean_deg, errors.frames, errors.frames_lost) == (2, 2, 1)
