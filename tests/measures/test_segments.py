from dataclasses import replace

import numpy as np
import pytest

from analysis.geometry.boxes import Box
from analysis.geometry.poses import compose, local_to_image
from analysis.geometry.trajectory import Trajectory
from analysis.measures.findings import Finding
from analysis.measures.motion.criteria import CRITERIA
from analysis.measures.motion.instability import Judging, judge_segments
from analysis.measures.motion.measures import measure_in_full
from analysis.measures.motion.segments import measure_segments

WAVE = np.sin(np.linspace(0, 2 * np.pi, 81)) / 2


def pair(turn_deg=0.0, slide_px=0.0, levels=("L4", "L5")):
    """Two 80 px bodies. The upper one turns about the middle of their disc, and slides, by these ranges."""
    lower = np.tile([200.0, 300.0, 0.0], (len(WAVE), 1))
    disc = compose(lower, np.column_stack([slide_px * WAVE, np.full(len(WAVE), -35), turn_deg * WAVE]))
    upper = compose(disc, np.array([0, -35.0, 0]))
    shapes = tuple(Box(0, level, *pose[0, :2], 80, 50, 0) for level, pose in zip(levels, (upper, lower), strict=True))
    return Trajectory(shapes, np.stack([upper, lower], axis=1), np.ones((len(WAVE), 2)))


def judged(trajectory, pixel_mm=0.5, criteria="white-panjabi"):
    return judge_segments(measure_segments(trajectory), Judging(CRITERIA[criteria], pixel_mm))[0]


def test_a_plain_turn_is_no_slide():
    finding = judged(pair(turn_deg=12))
    assert (finding.rotation_range_deg, finding.translation_range_mm) == pytest.approx((12, 0))
    assert finding.finding == Finding.CLEAR


def test_a_slide_is_given_in_millimetres_and_as_a_share_of_the_depth():
    finding = judged(pair(slide_px=10))
    assert (finding.translation_range_mm, finding.translation_range_pct) == pytest.approx((5, 12.5))
    assert (finding.finding, finding.reason) == (
        Finding.FLAGGED,
        "Translation of 5.0 mm, from frame 20 to 60, is 0.5 mm over the limit of 4.5 mm.",
    )


@pytest.mark.parametrize(
    ("turn_deg", "slide_px", "finding", "is_near"),
    [
        (12, 8.2, Finding.CLEAR, True),
        (12, 7.8, Finding.CLEAR, False),
        (12, 9.8, Finding.FLAGGED, True),
        (12, 10.2, Finding.FLAGGED, False),
        (19.5, 0, Finding.CLEAR, True),
        (25, 9.2, Finding.FLAGGED, False),
    ],
)
def test_a_finding_within_two_errors_of_its_limit_says_so(turn_deg, slide_px, finding, is_near):
    """The limits are 20° and 9 px, and each range's error is 0.5."""
    errors = np.full((len(WAVE), 1, 3), 0.5 / np.sqrt(2))
    one = judged(replace(pair(turn_deg, slide_px), link_errors=errors))
    assert (one.finding, one.near_limit, "This is uncertain" in one.reason) == (finding, is_near, is_near)
    assert (one.rotation_sd_deg, one.translation_sd_mm) == pytest.approx((0.5, 0.25))


def test_a_slide_that_reads_nothing_has_the_error_of_the_bends_ends_and_twice_that_from_the_front():
    errors = np.abs(WAVE)[:, None, None].repeat(3, axis=2) * np.sqrt(2)
    segments = measure_segments(replace(pair(turn_deg=12), link_errors=errors))
    flat = [replace(segments[0], translation_px=0 * WAVE)]
    lateral, frontal = (
        judge_segments(flat, Judging(CRITERIA["surgical"], 0.5, view))[0] for view in ("lateral", "frontal")
    )
    assert (lateral.translation_sd_mm, frontal.translation_sd_mm) == pytest.approx((0.5, 1))


def test_without_a_scale_only_percentages_and_degrees_judge():
    finding = judged(pair(turn_deg=8, slide_px=10), pixel_mm=None)
    assert (finding.translation_range_mm, finding.finding) == (None, Finding.CLEAR)


@pytest.mark.parametrize(
    ("levels", "criteria", "expected"),
    [
        (("L3", "L4"), "white-panjabi", Finding.FLAGGED),
        (("L4", "L5"), "white-panjabi", Finding.CLEAR),
        (("L4", "L5"), "surgical", Finding.FLAGGED),
        (("T4", "T5"), "white-panjabi", Finding.NOT_ASSESSABLE),
    ],
)
def test_the_limit_depends_on_the_level_and_the_criteria(levels, criteria, expected):
    assert judged(pair(turn_deg=18, levels=levels), criteria=criteria).finding == expected


def test_a_patient_who_barely_moved_is_not_called_stable():
    assert judged(pair(turn_deg=3)).finding == Finding.NOT_ASSESSABLE


@pytest.mark.parametrize(
    ("lost", "turn_deg", "expected"),
    [
        (slice(12, 29), 12, Finding.NOT_ASSESSABLE),
        (slice(12, 29), 26, Finding.FLAGGED),
        (slice(38, 43), 12, Finding.CLEAR),
        (slice(45, None), 12, Finding.NOT_ASSESSABLE),
    ],
)
def test_a_gap_matters_where_it_may_hide_the_end_of_the_movement(lost, turn_deg, expected):
    trajectory = pair(turn_deg=turn_deg)
    trajectory.poses[lost, 0] = np.nan
    assert judged(trajectory).finding == expected


def test_mirroring_the_picture_and_the_facing_leaves_the_signs():
    facing_right = pair(turn_deg=10, slide_px=6)
    facing_left = replace(facing_right, poses=facing_right.poses * [-1, 1, -1])
    (right,), (left,) = measure_segments(facing_right, "right"), measure_segments(facing_left, "left")
    assert left.angle_deg == pytest.approx(right.angle_deg)
    assert left.translation_px == pytest.approx(right.translation_px)
    assert right.angle_deg[20] == pytest.approx(5)


def in_full(trajectory, anterior="right"):
    """With the boxes' corners taken for the bone's, where none are marked."""
    shapes = [
        replace(box, corners_px=tuple(local_to_image(box.pose, box.outline_px).ravel())) for box in trajectory.shapes
    ]
    trajectory = replace(trajectory, shapes=tuple(shapes))
    return measure_in_full(trajectory, measure_segments(trajectory, anterior), 0.5, anterior)


def test_measures_of_a_turn_about_the_middle_of_the_disc():
    (one,) = in_full(pair(turn_deg=24))
    assert (one.flexion_deg, one.extension_deg, one.laxity) == pytest.approx((12, 12, 1))
    assert (one.disc_front_mm, one.disc_back_mm, one.disc_height_pct) == pytest.approx((10, 10, 25))
    assert (one.centre_forward_pct, one.centre_up_pct, one.centre_sd_pct) == pytest.approx((0, 35 / 0.8, 0), abs=1e-6)
    assert (one.translation_mm_per_deg, one.slip_grade, one.corners_marked) == (pytest.approx(0), "none", True)


@pytest.mark.parametrize(
    ("offset_px", "grade"), [(3, "none"), (16, "I"), (24, "II"), (-8, "retrolisthesis I"), (90, "V")]
)
def test_slip_is_graded_by_the_back_corners(offset_px, grade):
    trajectory = pair()
    trajectory.poses[:, 0, 0] += offset_px
    (one,) = in_full(trajectory)
    assert (one.slip_pct, one.slip_grade) == (pytest.approx(offset_px / 0.8), grade)
    assert (one.centre_up_pct, one.translation_mm_per_deg, one.laxity) == (None, None, None)


def test_marked_corners_give_the_disc_its_shape():
    trajectory = pair(turn_deg=8)
    upper = replace(trajectory.shapes[0], corners_px=(160, 205, 240, 205, 240, 250, 160, 260))
    lower = replace(trajectory.shapes[1], corners_px=(160, 275, 240, 275, 240, 325, 160, 325))
    (one,) = in_full(replace(trajectory, shapes=(upper, lower)))
    assert (one.disc_front_mm, one.disc_back_mm, one.corners_marked) == (
        pytest.approx(12.5, 0.01),
        pytest.approx(7.5, 0.01),
        True,
    )


def test_motion_is_shared_by_how_far_each_segment_turns():
    lower = pair(turn_deg=10)
    top = compose(lower.poses[:, 0], np.outer(WAVE, [0, 0, 30]) + [0, -70, 0])
    column = Trajectory(
        (Box(0, "L3", 200, 160, 80, 50, 0), *lower.shapes),
        np.concatenate([top[:, None], lower.poses], 1),
        np.ones((81, 3)),
    )
    measures = in_full(column)
    assert [one.share_pct for one in measures] == pytest.approx([75, 25])
    assert (measures[0].sharing_inequality, measures[0].sharing_variability, measures[1].laxity) == pytest.approx(
        (0.5, 0, 0.25)
    )


def test_mirroring_changes_no_measure_and_no_facing_leaves_directions_empty():
    facing_right = pair(turn_deg=24, slide_px=14)
    facing_right.poses[:, 0, 0] += 6
    (right,), (left,) = (
        in_full(facing_right),
        in_full(replace(facing_right, poses=facing_right.poses * [-1, 1, -1]), "left"),
    )
    assert vars(left) == pytest.approx(vars(right))
    (unknown,) = in_full(facing_right, None)
    assert (unknown.flexion_deg, unknown.slip_grade, unknown.disc_front_mm, unknown.centre_forward_pct) == (None,) * 4
    assert (unknown.centre_up_pct, unknown.laxity) == pytest.approx((right.centre_up_pct, right.laxity))
