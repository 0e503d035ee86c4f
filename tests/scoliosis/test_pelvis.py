import numpy as np
import pytest

from analysis.geometry.patient_axes import upright_affine
from analysis.imaging.resampling import grid_points
from analysis.imaging.volume import Volume
from analysis.scoliosis.pelvis import find_femoral_heads
from analysis.simulation.rescans import cropped

LEFT = np.array([1.0, 0.0, 0.0])
HEADS_MM = np.array([[83.0, -31.0, -97.0], [-87.0, -26.0, -102.0]])


def balls(centres_mm):
    affine = upright_affine(np.array([-150, -100, -150]), 2.5)
    points = grid_points(affine, (70, 70, 120))
    outside_mm = np.min([np.linalg.norm(points - centre, axis=-1) for centre in centres_mm], axis=0) - 23
    return Volume(np.interp(outside_mm, (-1.5, 1.5), (400, 40)), affine)


def test_both_heads_are_found_to_half_a_millimetre():
    assert find_femoral_heads(balls(HEADS_MM), np.zeros(3), LEFT) == pytest.approx(HEADS_MM, abs=0.5)


def test_one_head_or_their_tops_alone_give_nothing():
    assert find_femoral_heads(balls(HEADS_MM[:1]), np.zeros(3), LEFT) is None
    assert find_femoral_heads(cropped(balls(HEADS_MM), -90, 50), np.zeros(3), LEFT) is None
