from dataclasses import replace

import numpy as np
import pytest

from analysis.geometry.levels import USUAL_LEVELS
from analysis.measures.curves.coronal import coronal_angles
from analysis.measures.curves.criteria import LYING, STANDING
from analysis.measures.curves.progression import follow_curves
from analysis.measures.curves.reader_angles import ReaderAngle, with_reader_angles
from analysis.measures.curves.sagittal import sagittal_angles
from analysis.measures.curves.stance import Stance
from analysis.measures.curves.tangents import fit_tangents
from analysis.measures.findings import Finding


def stance(top, tilts_deg, axis=0):
    """Bodies 30 mm apart, each leaning by its tilt towards the left (axis 0) or the back (axis 1)."""
    up = np.zeros((len(tilts_deg), 3))
    up[:, axis], up[:, 2] = np.sin(np.radians(tilts_deg)), np.cos(np.radians(tilts_deg))
    centres = np.vstack([np.zeros(3), -15 * np.cumsum(up[1:] + up[:-1], axis=0)])
    levels = USUAL_LEVELS[USUAL_LEVELS.index(top) :][: len(up)]
    return Stance(levels, centres, np.stack([up, up], axis=1), np.full((len(up), 2, 2), 0.3))


def test_a_double_curve_gives_two_cobb_angles():
    tilts = [13, 15, 10, 0, -12, -20, -17, -8, 0, 7, 10, 8]
    found = [one for one in coronal_angles(stance("T6", tilts)) if one.method == "cobb"]
    assert [
        (one.upper_level, one.lower_level, one.apex_level, one.side, one.region, one.at_least) for one in found
    ] == [("T7", "T11", "T9", "right", "thoracic", False), ("T11", "L4", "L1", "left", "thoracolumbar", False)]
    assert [one.angle_deg for one in found] == pytest.approx([35, 30], abs=0.5)


@pytest.mark.parametrize(
    ("angle_deg", "finding"),
    [(3, Finding.CLEAR), (8, Finding.CLEAR), (10.3, Finding.NOT_ASSESSABLE), (14, Finding.FLAGGED)],
)
def test_ten_degrees_is_the_threshold(angle_deg, finding):
    tilts = angle_deg / 2 * np.array([0.7, 1, 0.7, 0, -0.7, -1, -0.7])
    assert coronal_angles(stance("T11", tilts))[0].finding == finding


def test_the_tangent_angle_of_a_parabola():
    down = np.linspace(-150, 150, 11)
    fit = fit_tangents(down, -(down**2) / 1000)
    assert fit.angle_deg == pytest.approx(2 * np.degrees(np.arctan(0.27)))
    assert (fit.r_squared, fit.rmse_mm) == pytest.approx((1, 0), abs=1e-9)
    assert fit_tangents(down[:4], down[:4]) is None


def test_noisy_straight_spines_are_not_scoliotic():
    rng, straight = np.random.default_rng(0), stance("T1", np.zeros(17))
    for _ in range(100):
        normals = straight.normals + rng.normal(0, 0.017, straight.normals.shape)
        noisy = Stance(straight.levels, straight.centres_mm + rng.normal(0, 1, (17, 3)), normals, straight.sd_deg)
        assert Finding.FLAGGED not in [one.finding for one in coronal_angles(noisy)]


def test_lordosis_is_judged_only_down_to_the_sacrum():
    tilts = [15, 10, 2, -8, -20, -35]
    whole, part = (sagittal_angles(stance("L1", some, axis=1), STANDING)[0] for some in (tilts, tilts[:-1]))
    assert (whole.angle_deg, whole.finding, whole.at_least) == (pytest.approx(50, abs=0.3), Finding.CLEAR, False)
    assert (part.angle_deg, part.finding, part.at_least) == (pytest.approx(35, abs=0.3), Finding.NOT_ASSESSABLE, True)


def test_a_lying_lordosis_or_one_of_uncertain_levels_is_not_judged():
    flat = stance("L1", [8, 5, 0, -6, -13, -22], axis=1)
    by_default, uncertain, standing = (
        sagittal_angles(flat),
        sagittal_angles(flat, STANDING, names_certain=False),
        sagittal_angles(flat, STANDING),
    )
    assert [(one.finding, one.criteria) for one in by_default] == [(Finding.NOT_ASSESSABLE, None)] * 2
    assert [one[0].finding for one in (uncertain, standing)] == [Finding.NOT_ASSESSABLE, Finding.FLAGGED]


def test_the_tangents_keep_to_one_curve_and_flag_nothing():
    """Three small curves, which one polynomial smooths into a large one."""
    *cobb, tangent = coronal_angles(stance("T1", [-8, -13, -12, -2, 7, 5, -3, -3, 1, 6, 8, 6]))
    largest = max(cobb, key=lambda one: one.angle_deg)
    assert tangent.angle_deg < largest.angle_deg + 2
    assert (tangent.finding, tangent.criteria) == (Finding.NOT_ASSESSABLE, None)


DOUBLE = stance("T4", [-12, -16, -13, -7, 0, 7, 14, 17, 10, 0, -8, -12, -9, -4, 0])


def after_choosing(upper, lower):
    ends_z_mm = [DOUBLE.centres_mm[DOUBLE.levels.index(level), 2] for level in (upper, lower)]
    angles, _ = with_reader_angles(coronal_angles(DOUBLE), DOUBLE, [ReaderAngle("coronal", ends_z_mm)], LYING)
    return {(one.upper_level, one.lower_level): one for one in angles if one.method == "cobb"}


@pytest.mark.parametrize("ends", [("T9", "T10"), ("T4", "S1"), ("T5", "L3")])
def test_ends_that_are_not_a_curves_erase_none_and_clear_nothing(ends):
    angles = after_choosing(*ends)
    assert [round(angles[curve].angle_deg) for curve in (("T5", "T11"), ("T11", "L3"))] == [33, 29]
    assert angles[ends].finding != Finding.CLEAR


def test_nearly_the_same_ends_replace_that_curve_alone_and_s1_is_a_true_end():
    assert {("T6", "T11"), ("T11", "L3")} <= set(after_choosing("T6", "T11"))
    assert ("T5", "T11") not in after_choosing("T6", "T11")
    assert not after_choosing("L3", "S1")["L3", "S1"].at_least


def curve(upper, lower, side, angle_deg, at_least=False):
    ends = {"upper_level": upper, "lower_level": lower}
    return replace(coronal_angles(DOUBLE)[0], **ends, side=side, angle_deg=angle_deg, at_least=at_least)


def test_each_curve_is_followed_by_its_side_and_levels():
    visits = [
        [curve("T5", "T11", "right", 45), curve("T11", "L4", "left", 17)],
        [curve("T12", "L4", "left", 28), curve("T6", "T11", "right", 46)],
        [curve("T11", "L3", "left", 39, at_least=True), curve("T7", "T11", "right", 30, at_least=True)],
        [curve("L1", "L5", "right", 60)],
    ]
    rows = follow_curves(visits, [True] * 4)
    progressed = {Finding.FLAGGED: True, Finding.CLEAR: False, Finding.NOT_ASSESSABLE: None}
    assert [(row.curve, row.change_deg, progressed[row.finding]) for row in rows] == [
        *[(1, None, None), (1, 1, False), (1, None, None)],
        *[(2, None, None), (2, 11, True), (2, 22, True)],
        (3, None, None),
    ]
