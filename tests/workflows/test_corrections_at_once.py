"""A box on a bone that was followed gives a finished run at once. Anything else is tracked."""

from dataclasses import replace

import pytest

from analysis.workflows.analysing import request_analysis
from analysis.workflows.importing.filing import Filing
from analysis.workflows.importing.storing import import_study
from analysis.workflows.jobs.control import cancel
from analysis.workflows.jobs.waiting import finish
from analysis.workflows.options import TrackOptions
from analysis.workflows.records.stored_run import stored_run
from analysis.workflows.records.studies import get_run
from analysis.workflows.track.pipeline import analyse_cine


def turns(result):
    return {one.segment: one.rotation_range_deg for one in result.segments}


def test_only_what_changes_the_track_is_tracked_again(store, clip):
    first = [replace(box, level_certain=False) for box in clip.truth.boxes_on(0)]
    before = finish(store, import_study(store, clip.cine, Filing("A", "C", first)).run_id)

    def asked(boxes, **options):
        return get_run(store, request_analysis(store, 1, TrackOptions(**options), boxes=boxes))

    further = replace(clip.truth.boxes_on(12)[4], width_px=44, level_certain=False)
    run = asked([*first, further])
    assert (run.status, run.by_hand, run.parent_id) == ("done", True, before.id)
    result = stored_run(store, run.id).result
    afresh = analyse_cine(clip.cine, [*first, further], with_overview=False)
    assert result.trajectory.poses == pytest.approx(afresh.trajectory.poses, abs=1e-4)
    assert result.trajectory.shapes[4].width_px == 44

    beside_the_bone = replace(first[2], x_px=first[2].x_px + 25)
    for boxes, options in (
        (first, {}),
        ([*first[:2], beside_the_bone, *first[3:], further], {}),
        ([*first, further], {"tracker": "ecc"}),
    ):
        queued = asked(boxes, **options)
        assert queued.status == "queued"
        cancel(store, queued.id)

    names = ("L1", "L2", "L3", "L4")
    renamed = asked(
        [replace(box, level=level) for box, level in zip(first[1:5], names, strict=True)]
        + [replace(further, level="L4")]
    )
    assert renamed.status == "done"
    assert turns(stored_run(store, renamed.id).result)["L1-L2"] == pytest.approx(turns(result)["L2-L3"])
