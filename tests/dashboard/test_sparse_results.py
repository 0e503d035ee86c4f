"""Results with little in them must still draw, and still make a report."""

from dataclasses import replace
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from analysis.imaging.volume import Volume
from analysis.workflows.importing.filing import Filing
from analysis.workflows.importing.storing import import_study
from analysis.workflows.jobs import companion
from analysis.workflows.jobs.waiting import finish
from analysis.workflows.options import TrackOptions
from analysis.workflows.records.stored_run import stored_run
from analysis.workflows.report.document import report_pdf
from analysis.workflows.track.exports import overlay_video

DASHBOARD = Path(__file__).parents[2] / "dashboard"


def text_of_pages(store, run_id, monkeypatch):
    monkeypatch.setenv(companion.NO_WORKER_VARIABLE, "1")
    assert finish(store, run_id).status == "done"
    assert report_pdf(store, run_id).startswith(b"%PDF")
    app, shown = AppTest.from_file(DASHBOARD / "Home.py", default_timeout=60).run(), []
    for name in ("result", "patient"):
        app.switch_page(f"screens/{name}.py")
        app.query_params["study"] = "1"
        assert not app.run().exception
        shown += [one.value for one in (*app.info, *app.warning, *app.markdown)]
        shown += [one.proto.json for one in app.get("bidi_component")]
    return " ".join(shown)


@pytest.mark.parametrize(
    ("tracker", "levels", "expected"), [("siamese", 1, "Mark a neighbour"), ("dcir", 2, "for comparison")]
)
def test_a_clip_with_no_timing_no_scale_and_no_segment_angle(tracker, levels, expected, store, clip, monkeypatch):
    cine, boxes = replace(clip.cine, times_s=None, calibration=None), clip.truth.boxes_on(0)[:levels]
    run_id = import_study(
        store, cine, Filing(patient="A", cohort="C", boxes=boxes, options=TrackOptions(tracker))
    ).run_id
    assert expected in text_of_pages(store, run_id, monkeypatch)
    assert b"ftyp" in overlay_video(stored_run(store, run_id))


def test_a_scan_too_short_for_an_angle(store, curved_phantom, monkeypatch):
    volume = curved_phantom.volume
    top, bottom = volume.to_voxels(curved_phantom.centres_mm[[7, 10]])[:, 2].astype(int)
    run_id = import_study(store, Volume(volume.hu[bottom:top], volume.affine), Filing("A", "C")).run_id
    assert "Too few whole vertebrae" in text_of_pages(store, run_id, monkeypatch)
