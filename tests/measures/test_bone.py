import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from analysis.measures.bone import Heights, Vertebra, density_body, genant
from analysis.measures.findings import Finding
from analysis.measures.pelvis import pelvic_incidence_deg


def graded(heights_mm, *, sd_mm=0.3, slice_mm=1.0):
    sound = Heights(np.full(3, 30.0), np.full(3, 0.3))
    return genant(
        "L1", {"T12": sound, "L1": Heights(np.array(heights_mm, float), np.full(3, sd_mm)), "L2": sound}, slice_mm
    )


def body(level, **values):
    return Vertebra(level, 0, 0, 0, level_certain=True, whole=True, **values)


@pytest.mark.parametrize(
    ("heights_mm", "grade", "kind", "loss_pct"),
    [
        ((28, 27, 30), 0, None, 10),
        ((23.1, 26, 30), 1, "wedge", 23),
        ((28, 21, 30), 2, "biconcave", 30),
        ((16.5, 16.5, 16.5), 3, "crush", 45),
        # Against its own sunken back wall, this front has lost only 32%.
        ((17.1, 22, 25), 3, "wedge", 40.0001),
    ],
)
def test_genant_grades(heights_mm, grade, kind, loss_pct):
    assert graded(np.subtract(heights_mm, 1e-6))[:3] == (grade, kind, pytest.approx(loss_pct, abs=0.01))


def test_a_body_with_no_grade_has_the_reason():
    assert "T4 to L4" in genant("L5", {}, 1.0).reason
    assert "cuts" in genant("L1", {}, 1.0).reason
    assert graded((28, 27, 30), sd_mm=5)[::4] == (None, "Its endplates are too indistinct to measure.")


def test_thick_slices_show_a_severe_fracture_and_rule_none_out():
    assert graded((15, 22, 30), sd_mm=1.5, slice_mm=5).grade == 3
    sound = graded((28, 27, 30), sd_mm=1.5, slice_mm=5)
    assert sound.grade is None and "5.0 mm slices" in sound.reason


def test_a_mild_loss_within_its_error_of_the_limit_is_not_flagged():
    close = graded((23.7, 27, 30), sd_mm=0.6)
    assert close.grade == 1 and "too close to call" in close.reason
    assert body("L1", genant_grade=1, genant_reason=close.reason).fracture == Finding.NOT_ASSESSABLE
    assert [body(level, genant_grade=1).fracture for level in ("L1", "L5")] == [Finding.FLAGGED, None]


def test_a_collapsed_l1_does_not_speak_for_the_density():
    bodies = [
        body("T12", trabecular_hu=90),
        body("L1", trabecular_hu=200, genant_grade=2),
        body("L2", trabecular_hu=95),
    ]
    assert density_body(bodies).level == "T12"
    assert density_body([body("T8", trabecular_hu=90)]) is None


@pytest.mark.parametrize("seed", range(3))
def test_pelvic_incidence_is_slope_plus_tilt_however_the_patient_lies(seed):
    slope, tilt = np.radians([40, 13])
    endplate_mm = 105 * np.array([0, np.sin(tilt), np.cos(tilt)])
    normal = np.array([0, -np.sin(slope), np.cos(slope)])
    turn = Rotation.random(rng=seed).apply
    heads_mm = turn([[85, 0, 0], [-85, 0, 0]])
    assert pelvic_incidence_deg(turn(endplate_mm), turn(normal), heads_mm) == pytest.approx(53)
