import numpy as np
import pytest

from analysis.errors import InputError
from analysis.geometry.levels import adjacent_pairs, parse_level
from analysis.geometry.poses import compose, patch_to_image, relative, turn


def test_a_positive_angle_is_clockwise_on_screen():
    assert turn(np.array([1.0, 0.0]), 90) == pytest.approx([0, 1])


def test_relative_undoes_compose():
    poses, steps = np.random.default_rng(0).uniform(-80, 80, (2, 20, 3))
    assert relative(poses, compose(poses, steps)) == pytest.approx(steps)


def test_a_patch_is_centred_on_its_pose_and_turned_with_it():
    matrix = patch_to_image(np.array([40.0, 30.0, 90.0]), (5, 9), 2.0)
    assert matrix @ [4, 2, 1] == pytest.approx([40, 30])
    assert matrix @ [5, 2, 1] == pytest.approx([40, 32])


def test_only_levels_that_share_a_disc_make_a_segment():
    assert adjacent_pairs(["S1", "L5", "L3", "L2"]) == [("L2", "L3"), ("L5", "S1")]
    assert adjacent_pairs(["L5", "L6", "S1"]) == [("L5", "L6"), ("L6", "S1")]


def test_levels_are_read_in_any_case_and_others_are_refused():
    assert parse_level(" l4 ") == "L4"
    with pytest.raises(InputError, match="L7"):
        parse_level("L7")
