"""One film's measures, on columns whose answers are known by construction."""

from dataclasses import replace

import numpy as np
import pytest

from analysis.errors import InputError
from analysis.geometry.boxes import BOX_CORNERS, MIRRORED_CORNERS, Box
from analysis.geometry.levels import USUAL_LEVELS
from analysis.geometry.poses import local_to_image, turn
from analysis.measures.films.balance import film_balance
from analysis.measures.films.column import FilmColumn
from analysis.measures.films.curves import film_angles
from analysis.measures.films.discs import film_bodies, film_discs
from analysis.measures.findings import Finding

LEVELS = USUAL_LEVELS[USUAL_LEVELS.index("C7") :]
SIZE_PX = np.array([80, 50])
DISC_PX = 20


def stacked(angles_deg, slips_px=None):
    """Boxes with a reader's corners, built up from S1, each turned clockwise by its angle."""
    boxes = []
    top_px = np.array([1000.0, 2000.0])
    for level, angle_deg in reversed(list(zip(LEVELS, angles_deg, strict=True))):
        if boxes:
            below = boxes[0]
            step_px = np.array([(slips_px or {}).get(level, 0), -DISC_PX - SIZE_PX[1] / 2])
            top_px = local_to_image(below.pose, step_px) + turn(np.array([0, -SIZE_PX[1]]), angle_deg)
        pose = np.append(top_px + turn(np.array([0, SIZE_PX[1] / 2]), angle_deg), angle_deg)
        boxes.insert(0, Box.around(0, level, local_to_image(pose, BOX_CORNERS * SIZE_PX), on_bone=True))
    return tuple(boxes)


def angles_through(**knots_deg):
    return np.interp(range(len(LEVELS)), [LEVELS.index(level) for level in knots_deg], list(knots_deg.values()))


def changed(boxes, change, order=slice(None)):
    """The boxes on a picture whose points have all gone through `change`."""
    return tuple(
        replace(
            Box.around(0, box.level, change(np.reshape(box.corners_px, (4, 2)))[order], on_bone=True),
            landmarks_px=tuple((name, *change(np.array(point))) for name, *point in box.landmarks_px),
        )
        for box in boxes
    )


def mirrored(boxes):
    return changed(boxes, lambda points: points * [-1, 1] + [3000, 0], MIRRORED_CORNERS)


def with_hips(boxes, tilt_deg):
    """The hip axis lies 240 px from the middle of S1's endplate, on a patient who faces left."""
    middle_px = np.reshape(boxes[-1].corners_px, (4, 2))[:2].mean(axis=0)
    axis_px = middle_px + turn(np.array([0, 240]), tilt_deg)
    return (*boxes[:-1], replace(boxes[-1], landmarks_px=(("hip1", *axis_px - 9), ("hip2", *axis_px + 9))))


# The top of T5 leans to the picture's right, so the thoracic curve bulges to the picture's left.
DOUBLE_CURVE = stacked(angles_through(C7=0, T1=0, T5=20, T11=-22, L5=12, S1=12))
# Facing left: 35° of kyphosis from T4 to T12, and 52° of lordosis from L1 to a sacral slope of 40°.
STANDING = with_hips(stacked(angles_through(C7=-20, T4=-20, T12=15, L1=12, S1=-40)), 14)


def described(angles):
    return [(one.levels, one.apex_level, one.side, one.region, round(one.angle_deg, 1)) for one in angles]


def test_every_curve_has_its_ends_apex_side_and_region():
    angles = film_angles(FilmColumn(0, DOUBLE_CURVE, "frontal", left="right"))
    assert described(angles)[1:] == [
        ("T5 to T11", "T8", "right", "thoracic", 42),
        ("T11 to L5", "L2", "left", "lumbar", 34),
    ]
    assert [(one.finding, one.at_least) for one in angles] == [(Finding.FLAGGED, False)] * 3


@pytest.mark.parametrize("turn_deg", [5, 90, 180, -90])
def test_mirroring_or_turning_a_frontal_film_changes_nothing(turn_deg):
    own = described(film_angles(FilmColumn(0, DOUBLE_CURVE, "frontal", left="right")))
    other = changed(mirrored(DOUBLE_CURVE), lambda points: 1.7 * turn(points, turn_deg))
    assert described(film_angles(FilmColumn(0, other, "frontal", left="left"))) == own


def test_an_unknown_side_is_said_and_a_bending_film_is_not_judged():
    thoracic = film_angles(FilmColumn(0, DOUBLE_CURVE, "frontal"))[1]
    assert (thoracic.side, thoracic.reason.endswith("convex to the film's left.")) == (None, True)
    bent = film_angles(FilmColumn(0, DOUBLE_CURVE, "frontal", is_bent=True))
    assert {(one.finding, one.criteria) for one in bent} == {(Finding.NOT_ASSESSABLE, None)}


@pytest.mark.parametrize(("boxes", "anterior"), [(STANDING, "left"), (mirrored(STANDING), "right")])
def test_the_sagittal_curves_and_the_pelvis_whichever_way_the_patient_faces(boxes, anterior):
    column = FilmColumn(0, boxes, "lateral", "standing", anterior, pixel_mm=0.5)
    angles = film_angles(column)
    assert [(one.region, round(one.angle_deg, 1), one.finding) for one in angles] == [
        ("thoracic", 35, Finding.CLEAR),
        ("lumbar", 52, Finding.CLEAR),
    ]
    balance = film_balance(column, angles)
    pelvis = (balance.sacral_slope_deg, balance.pelvic_tilt_deg, balance.pelvic_incidence_deg)
    assert (*pelvis, balance.incidence_less_lordosis_deg) == pytest.approx((40, 14, 54, 2), abs=0.05)
    assert balance.sagittal_axis_mm == pytest.approx(0.5 * (STANDING[-1].corners_px[2] - STANDING[0].x_px))


def test_lying_down_only_the_incidence_holds_and_nothing_is_judged():
    column = FilmColumn(0, changed(STANDING, lambda points: turn(points, 25)), "lateral", "lying", "left", pixel_mm=0.5)
    angles = film_angles(column)
    balance = film_balance(column, angles)
    assert balance.pelvic_incidence_deg == pytest.approx(54, abs=0.05)
    assert (balance.sacral_slope_deg, balance.pelvic_tilt_deg, balance.sagittal_axis_mm) == (None, None, None)
    assert (balance.is_judged, {one.criteria for one in angles}) == (False, {None})


def test_femoral_heads_above_the_sacrum_are_refused():
    with pytest.raises(InputError, match="No femoral heads can lie there"):
        film_balance(FilmColumn(0, with_hips(STANDING, 150), "lateral", anterior="left"), [])


def test_a_trunk_that_leans_is_out_of_balance_on_the_patients_side():
    boxes = stacked(np.full(len(LEVELS), 4.0))
    balance = film_balance(FilmColumn(0, boxes, "frontal", "standing", left="left", pixel_mm=0.5), [])
    length_px = (len(LEVELS) - 1) * (SIZE_PX[1] + DISC_PX) - SIZE_PX[1] / 2
    assert balance.coronal_balance_mm == pytest.approx(0.5 * length_px * np.sin(np.radians(4)))
    assert (balance.coronal_side, balance.finding) == ("right", Finding.FLAGGED)
    assert film_balance(FilmColumn(0, boxes, "frontal", "standing"), []) is None


def test_discs_have_their_angle_height_and_slip_and_bodies_their_heights():
    boxes = stacked(angles_through(C7=0, L5=0, S1=-10), slips_px={"L4": -24, "L2": 6})
    column = FilmColumn(0, boxes, "lateral", anterior="left", pixel_mm=0.5)
    discs = {one.segment: one for one in film_discs(column)}
    slipped = discs["L4-L5"]
    assert (slipped.slip_pct, slipped.slip_mm, slipped.disc_front_mm) == pytest.approx((30, 12, 10))
    assert [discs[name].slip_grade for name in ("L4-L5", "L3-L4", "L2-L3")] == ["II", "none", "retrolisthesis I"]
    assert discs["L5-S1"].disc_angle_deg == pytest.approx(10)
    assert {(round(one.front_height_mm, 3), round(one.front_height_pct)) for one in film_bodies(column)} == {(25, 100)}
    automatic = tuple(replace(box, source="automatic", confidence=0.7) for box in boxes)
    flagged = [one.segment for one in film_discs(replace(column, boxes=automatic)) if one.finding == Finding.FLAGGED]
    assert flagged == ["L4-L5"]


@pytest.mark.parametrize(
    ("source", "angle_deg", "finding"),
    [("reader", 14, Finding.FLAGGED), ("automatic", 14, Finding.NOT_ASSESSABLE), ("automatic", 20, Finding.FLAGGED)],
)
def test_a_small_curve_needs_a_readers_corners_to_be_flagged(source, angle_deg, finding):
    boxes = stacked(angles_through(C7=angle_deg / 2, T5=angle_deg / 2, T11=-angle_deg / 2, S1=-angle_deg / 2))
    (curve,) = film_angles(FilmColumn(0, tuple(replace(box, source=source) for box in boxes), "frontal", left="right"))
    assert (curve.angle_deg, curve.finding) == (pytest.approx(angle_deg, abs=1), finding)
