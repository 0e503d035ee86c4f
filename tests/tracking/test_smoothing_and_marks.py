import numpy as np
import pytest

from analysis.geometry.boxes import Box
from analysis.geometry.poses import compose
from analysis.geometry.trajectory import Trajectory
from analysis.tracking.marks import anchored
from analysis.tracking.siamese.refinement import Refined
from analysis.tracking.siamese.smoothing import smooth_poses

COLUMN = np.arange(6)[:, None] * [0, 70, 0] + np.zeros((120, 1, 1))
BEND = COLUMN + np.sin(np.linspace(0, 2 * np.pi, 120))[:, None, None] * np.arange(6, 0, -1)[:, None] * [9, 1, 4]
PARTS = 14


def smoothed(truth, slow_noise=0.0, held=None):
    """Each part of each body has noise of its own, and the pose has their sum."""
    rng = np.random.default_rng(0)
    noise = rng.normal(0, 0.2, (*truth.shape, PARTS))
    paces, starts = rng.uniform([0.05, 0], [0.4, 6.3], (*noise.shape[1:], 2)).transpose(3, 0, 1, 2)
    noise += slow_noise * np.sin(np.arange(len(truth))[:, None, None, None] * paces + starts)
    noise /= np.sqrt(PARTS)
    dissent = noise - noise.mean(axis=-1, keepdims=True)
    fit = Refined(compose(truth, noise.sum(axis=-1)), np.full(truth.shape, 0.04), np.ones(truth.shape[:2]), dissent)
    return smooth_poses(fit, np.ones(truth.shape[:2], bool) if held is None else held, 60)


def turns(poses):
    return np.diff(poses[..., 2], axis=1)


def test_smoothing_removes_noise_and_leaves_the_peaks():
    poses, _ = smoothed(BEND)
    assert (turns(poses) - turns(BEND)).std() < 0.1
    assert np.ptp(turns(poses), axis=0) == pytest.approx(8, abs=0.3)


def test_slow_clutter_does_not_make_a_still_column_move():
    poses, errors = smoothed(COLUMN, slow_noise=0.5)
    ranges = np.ptp(turns(poses), axis=0)
    assert ranges.mean() < 0.3
    assert (ranges < 2 * np.sqrt(2) * errors[..., 2].max(axis=0)).all()


def test_the_errors_grow_with_the_clutter():
    assert smoothed(BEND, slow_noise=0.8)[1].mean() > 2 * smoothed(BEND)[1].mean()


def test_a_sudden_slip_comes_through_whole():
    truth = BEND.copy()
    truth[40:44, :3, 0] += 10
    slide = (smoothed(truth)[0] - BEND)[:, 2, 0]
    assert slide[38:46] == pytest.approx([0, 0, 10, 10, 10, 10, 0, 0], abs=1)


def test_a_lost_level_moves_no_other():
    held = np.ones(BEND.shape[:2], bool)
    held[30:90, 2] = held[:, 5] = False
    poses, _ = smoothed(np.where(held[..., None], BEND, BEND + 25), held=held)
    assert np.abs(poses - BEND)[held].max() < 0.8


@pytest.mark.parametrize(("places", "expected"), [([1, 2, 3], [4, 12]), ([0, 2], [5]), ([2], [])])
def test_picked_levels_keep_the_errors_of_their_links(places, expected):
    shapes = tuple(Box(0, level, 0, 0, 9, 9, 0) for level in ("L1", "L2", "L3", "L4"))
    errors = np.array([3.0, 4, 12])[None, :, None].repeat(3, axis=2)
    picked = Trajectory(shapes, np.zeros((1, 4, 3)), np.ones((1, 4)), errors).of_levels(places)
    assert picked.link_errors[0, :, 0].tolist() == expected


def marks(**angles):
    poses = np.full((11, 3), np.nan)
    for frame, angle in angles.items():
        poses[int(frame[1:])] = [0, 0, angle]
    return poses


def test_a_later_box_adds_no_movement():
    assert anchored(np.zeros((11, 3)), marks(f2=-1, f10=20))[:, 2] == pytest.approx(-1)
