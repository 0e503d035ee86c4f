"""The limits for the neck and for a fused level."""

import numpy as np
import pytest

from analysis.errors import InputError
from analysis.measures.findings import Finding
from analysis.measures.motion.criteria import CRITERIA, fused_segments
from analysis.measures.motion.instability import Judging, judge_segments
from analysis.measures.motion.segments import Segment

CLEAR, FLAGGED, UNKNOWN = Finding.CLEAR, Finding.FLAGGED, Finding.NOT_ASSESSABLE


def segment(name, turn_deg, slide_px, depth_px=40):
    course = np.array([0.0, 1.0])
    return Segment(*name.split("-"), turn_deg * course, slide_px * course, depth_px, True, course, None)


def finding(*segments, pixel_mm=0.5, **judging):
    return judge_segments(segments, Judging(CRITERIA["white-panjabi"], pixel_mm, **judging))[0].finding


@pytest.mark.parametrize(
    ("turn_deg", "slide_px", "pixel_mm", "expected"),
    [
        (19, 6.8, 0.5, CLEAR),
        (21, 0, 0.5, FLAGGED),
        (10, 7.2, 0.5, FLAGGED),
        (10, 7.2, None, CLEAR),
        (10, 8.4, None, FLAGGED),
    ],
)
def test_the_neck_may_turn_20_degrees_and_slide_3_5_mm_or_a_fifth(turn_deg, slide_px, pixel_mm, expected):
    assert finding(segment("C5-C6", turn_deg, slide_px), pixel_mm=pixel_mm) == expected


@pytest.mark.parametrize(
    ("turn_deg", "slide_px", "pixel_mm", "expected"),
    [(1, 1, 0.5, CLEAR), (5, 0, 0.5, FLAGGED), (1, 6, 0.5, FLAGGED), (1, 1, None, CLEAR), (1, 4, None, UNKNOWN)],
)
def test_a_fusion_is_solid_under_5_degrees_and_3_mm(turn_deg, slide_px, pixel_mm, expected):
    fused = segment("L4-L5", turn_deg, slide_px)
    assert finding(fused, segment("L3-L4", 6, 0), pixel_mm=pixel_mm, fused=["L4-L5"]) == expected


def test_a_fusion_is_not_called_solid_unless_a_free_level_shows_that_the_patient_bent():
    fused = segment("L4-L5", 1, 0)
    assert (finding(fused, fused=["L4-L5"]), finding(fused, segment("L3-L4", 2, 0), fused=["L4-L5"])) == (UNKNOWN,) * 2


def test_fusions_are_read_as_surgeons_write_them():
    assert fused_segments("l4 - s1") == fused_segments(["L5/S1", "L4-5"]) == ("L4-L5", "L5-S1")
    assert fused_segments("C6/7; T12–L1") == ("C6-C7", "T12-L1")
    for text in ("L4", "L5-L4", "yes"):
        with pytest.raises(InputError, match="no stretch of the spine"):
            fused_segments(text)
