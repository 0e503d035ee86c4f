"""A clip's impression, for movements that are known by construction."""

import pytest

from analysis.workflows.records.stored_run import stored_run
from analysis.workflows.review.decisions import correct, go_back_to
from tests.cohorts import bend_boxes, store_bend


def two_bodies(turn_deg, slide_px=0.0):
    return [box for box in bend_boxes(turn_deg, slide_px) if box.level != "L3"]


@pytest.mark.parametrize(
    ("boxes", "options", "headline"),
    [
        # Along a bisector that turns by ±1.5°, that is 12 cos 1.5° − 60 sin 1.5° px.
        (two_bodies(6, 12), {"pixel_mm": 0.8}, "L4-L5 slides 8.3 mm, over the 4.5 mm limit."),
        (two_bodies(6, 12), {}, "L4-L5 slides 20.9% of its depth, over the 15% limit."),
        (two_bodies(6), {}, "Nothing is flagged."),
        (two_bodies(2), {}, "Nothing could be assessed. L4-L5: The patient barely moved"),
        (bend_boxes(6), {"fused": ("L4-L5",)}, "L4-L5, fused, turns 6.0°, over the 5° limit."),
    ],
)
def test_the_headline_names_the_limit_that_is_passed(store, boxes, options, headline):
    stored = stored_run(store, store_bend(store, 0, "A", boxes, options=options).run_id)
    assert stored.run.headline.startswith(headline)


def test_a_line_leads_to_the_end_of_the_movement_and_the_headline_follows_each_run(store):
    first = store_bend(store, 0, "A", two_bodies(12)).run_id
    stricter = stored_run(store, correct(store, first, {"criteria": "surgical"}))
    (line,) = stricter.kind.impression(stricter.result)
    assert (line.levels, line.frame in (5, 15)) == (("L4", "L5"), True)
    assert stricter.run.headline == line.sentence == "L4-L5 turns 12.0°, over the 10° limit."
    assert stored_run(store, go_back_to(store, first)).run.headline == "Nothing is flagged."


def test_the_segment_that_is_furthest_over_its_limit_leads(store):
    """Fused, L3-L4 passes its limit by 8° to 5°, and L4-L5 by 12° to 5°."""
    stored = stored_run(store, store_bend(store, 0, "A", bend_boxes(12), options={"fused": ("L3-L4", "L4-L5")}).run_id)
    assert stored.run.headline == "L4-L5, fused, turns 12.0°, over the 5° limit. And 1 more is flagged."
