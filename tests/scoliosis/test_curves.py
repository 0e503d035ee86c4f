import numpy as np
import pytest

from analysis.geometry.levels import USUAL_LEVELS
from analysis.scoliosis.coronal import coronal_angles
from analysis.scoliosis.fractures import genant
from analysis.scoliosis.sagittal import sagittal_angles
from analysis.scoliosis.stance import Stance
from analysis.scoliosis.tangents import fit_tangents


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
    ("angle_deg", "finding"), [(3, "normal"), (8, "normal"), (10.3, "not_assessable"), (14, "abnormal")]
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
        assert "abnormal" not in [one.finding for one in coronal_angles(noisy)]


def test_lordosis_is_judged_only_down_to_the_sacrum():
    tilts = [15, 10, 2, -8, -20, -35]
    whole, part = (sagittal_angles(stance("L1", some, axis=1))[0] for some in (tilts, tilts[:-1]))
    assert (whole.angle_deg, whole.finding, whole.at_least) == (pytest.approx(50, abs=0.3), "normal", False)
    assert (part.angle_deg, part.finding, part.at_least) == (pytest.approx(35, abs=0.3), "not_assessable", True)


@pytest.mark.parametrize(
    ("heights", "expected"),
    [
        ((28, 27, 30), (0, None)),
        ((23, 26, 30), (1, "wedge")),
        ((28, 21, 30), (2, "biconcave")),
        ((17, 17, 17), (3, "crush")),
    ],
)
def test_genant_grades(heights, expected):
    healthy = np.full(3, 30.0)
    assert genant("L1", {"T12": healthy, "L1": np.array(heights, float), "L2": healthy}) == expected
    assert genant("L5", {"L5": np.array(heights, float)}) == (None, None)
