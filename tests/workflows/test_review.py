import io
import re
from dataclasses import replace
from datetime import date

import av
import numpy as np
import pytest
from pypdf import PdfReader

from analysis.cli import main
from analysis.errors import InputError
from analysis.measures.findings import OF_PROGRESSION
from analysis.measures.motion.criteria import Criteria
from analysis.simulation.phantom import make_phantom
from analysis.workflows.analysing import request_analysis
from analysis.workflows.ct_review import correct_ct
from analysis.workflows.importing.filing import Filing
from analysis.workflows.importing.storing import import_study
from analysis.workflows.jobs.control import cancel
from analysis.workflows.jobs.waiting import finish
from analysis.workflows.options import CtOptions, TrackOptions
from analysis.workflows.records.curve_history import cobb_histories
from analysis.workflows.records.stored_run import stored_run
from analysis.workflows.records.studies import events_of, files_of, get_run, runs_of
from analysis.workflows.records.worklist import worklist
from analysis.workflows.report.document import report_pdf
from analysis.workflows.review.decisions import go_back_to, run_before, sign
from analysis.workflows.review.remeasuring import remeasure
from analysis.workflows.site.criteria import choose_criteria, define_criteria, find_criteria
from analysis.workflows.track.exports import overlay_video
from db.store import User
from tests.files import read_table

PATIENT = "Пётр <b>&amp;"

# These are about anatomy, and the store has no part in them that the other tests lack.
one_database = pytest.mark.parametrize("any_store", ["sqlite"], indirect=True)


@pytest.fixture
def tracked(store, clip):
    imported = import_study(
        store, clip.cine, Filing(patient=PATIENT, cohort="C", boxes=clip.truth.boxes_on(0), simulated=True)
    )
    return finish(store, imported.run_id).id


@pytest.fixture
def measured(store, curved_phantom):
    imported = import_study(store, curved_phantom.volume, Filing(patient="B", cohort="C", visit_date=date(2025, 1, 1)))
    return finish(store, imported.run_id).id


def table(store, run_id, name):
    return read_table(files_of(store, run_id)[f"{name}.csv"])


def words_in(pdf):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(io.BytesIO(pdf)).pages).split())


def test_a_sites_criteria_judge_the_same_track_again(store, tracked):
    define_criteria(store, Criteria("Strict", {"L1-L2": 2, "L4-L5": 30}, 50))
    choose_criteria(store, "Strict")
    again = remeasure(store, tracked, TrackOptions(criteria=find_criteria(store), anterior="left", scale="none"))
    segments, unjudged = table(store, again, "segments"), "not_assessable"
    assert segments["finding"].tolist() == ["exceeds", unjudged, unjudged, "within", unjudged]
    assert segments["translation_range_mm"].isna().all()
    assert table(store, again, "measures")["flexion_deg"][1] == pytest.approx(18 / 1.6, abs=0.7)
    assert files_of(store, again)["trajectory.csv"] == files_of(store, tracked)["trajectory.csv"]
    assert table(store, tracked, "segments")["criteria"][0] == "White and Panjabi"
    assert get_run(store, remeasure(store, again, TrackOptions())).pixel_mm == 0.7
    with pytest.raises(InputError, match="exist"):
        define_criteria(store, Criteria("Strict", {"L1-L2": 3}, 50))


def test_a_change_after_a_signature_is_an_amendment_and_both_stay(store, tracked):
    sign(store.acting_as(User("First")), tracked, notes="Slip at L4-L5.")
    with pytest.raises(InputError, match="already signed"):
        sign(store.acting_as(User("Second")), tracked)
    amended = remeasure(store.acting_as(User("Second")), tracked, TrackOptions(criteria="surgical"))
    assert [(run.amends_id, bool(run.signature)) for run in runs_of(store, 1)] == [(tracked, False), (None, True)]
    assert worklist(store, [1])[0][2] == "to review"
    assert [(event.author, event.action[:6]) for event in events_of(store, 1)[2:]] == [
        ("First", "Signed"),
        ("Second", "Change"),
    ]
    first, second = words_in(report_pdf(store, tracked)), words_in(report_pdf(store, amended))
    for expected in (
        PATIENT,
        "Signed by First",
        "SUPERSEDED",
        "Slip at L4-L5.",
        "SIMULATED",
        "White and Panjabi",
        "0.700 mm a pixel",
    ):
        assert expected in first
    assert f"DRAFT: not signed. It amends the signed run {tracked}." in second


def test_two_readers_cannot_overwrite_each_other(store, tracked, clip):
    newer = remeasure(store.acting_as(User("First")), tracked, TrackOptions(anterior="left"))
    for late in 2 * (
        lambda: remeasure(store, tracked, TrackOptions(anterior="right")),
        lambda: request_analysis(store, 1, TrackOptions(), boxes=clip.truth.boxes_on(3), seen_run_id=tracked),
        lambda: go_back_to(store, tracked, seen_run_id=tracked),
        lambda: sign(store, tracked),
    ):
        with pytest.raises(InputError, match=f"Run {newer}, by First: Changed the settings: facing left"):
            late()
    assert len(runs_of(store, 1)) == 2


def test_a_signed_run_stays_current_where_nothing_changes(store, tracked, clip):
    sign(store, tracked)
    assert remeasure(store, tracked, TrackOptions()) == tracked
    assert request_analysis(store, 1, TrackOptions(), boxes=clip.truth.boxes_on(0)[::-1]) == tracked
    cancel(store, request_analysis(store, 1, TrackOptions(), boxes=clip.truth.boxes_on(3)))
    assert worklist(store, [1])[0][2] == "signed"


def test_a_run_and_its_report_say_what_was_moved_and_by_whom(store, tracked, clip):
    boxes = [replace(box, x_px=box.x_px + (box.level == "L4")) for box in clip.truth.boxes_on(0)]
    run = finish(store, request_analysis(store.acting_as(User("First")), 1, TrackOptions(), boxes=boxes))
    assert (run.change, run.author) == ("Moved L4 on frame 0", "First")
    assert re.search("Corrected by hand.*Moved L4 on frame 0.*First", words_in(report_pdf(store, run.id)))
    undone = go_back_to(store, run_before(store, run).id)
    assert files_of(store, undone) == files_of(store, tracked)
    assert "Corrected by hand" not in words_in(report_pdf(store, undone))


@one_database
def test_a_scans_corrections_follow_each_other_and_are_not_dropped_unasked(store, measured):
    removed = correct_ct(store, measured, {"remove": "T7"})
    # The reader still sees the first run, in which the body that is now T7 was T6.
    angle = correct_ct(store, removed, {"ends": ["T6", "L1"]}, seen_run_id=measured)
    assert get_run(store, angle).change == "Chose T7 and L1 as end vertebrae"
    cleared = correct_ct(store, angle, {"remove_angle": 0})
    assert files_of(store, cleared)["angles.csv"] == files_of(store, removed)["angles.csv"]
    with pytest.raises(InputError, match="would drop its corrections"):
        request_analysis(store, 1, CtOptions())
    assert request_analysis(store, 1, CtOptions(), drop_corrections=True) > cleared


def test_the_overlay_video_keeps_every_frame_and_its_time(store, tracked, tmp_path):
    with av.open(io.BytesIO(overlay_video(stored_run(store, tracked)))) as container:
        frames = list(container.decode(video=0))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(48) / 6, abs=0.002)
    red, green, _ = np.moveaxis(frames[0].to_ndarray(format="rgb24").astype(int), -1, 0)
    assert (red - green > 30).sum() > 100
    assert main(["report", "1", "--out", str(tmp_path)]) == 0
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")


@one_database
def test_names_and_bodies_can_be_corrected(store, measured, curved_phantom):
    levels, centre = list(curved_phantom.levels), curved_phantom.centres_mm[5]
    removed = correct_ct(store, measured, {"remove": "T11"})
    assert table(store, removed, "vertebrae")["level"].tolist() == levels[1:]
    restored = correct_ct(store, removed, {"add": (centre + [3, -3, 2]).tolist()})
    vertebrae = table(store, restored, "vertebrae")
    assert vertebrae["level"].tolist() == levels
    assert vertebrae.loc[5, ["x_mm", "y_mm", "z_mm"]].tolist() == pytest.approx(centre, abs=1.5)
    moved = correct_ct(store, restored, {"move": "T11", "to": (centre + 2).tolist()})
    assert table(store, moved, "vertebrae").loc[5, ["x_mm", "y_mm", "z_mm"]].tolist() == pytest.approx(
        centre + 2, abs=0.01
    )
    six = correct_ct(store, go_back_to(store, measured), {"rename": "S1", "to": "S1", "extra": ["L6"]})
    assert table(store, six, "angles").query("angle_deg > 25").iloc[0][["upper_level", "lower_level"]].tolist() == [
        "T9",
        "L3",
    ]
    assert "Genant" in words_in(report_pdf(store, six))
    again = go_back_to(store, measured)
    for wrong, cause in (
        ({"add": centre.tolist()}, "already there"),
        ({"rename": "L1", "to": "L4"}, "past C1 or S1"),
        ({"add": [0, 0, 900]}, "outside"),
    ):
        with pytest.raises(InputError, match=cause):
            correct_ct(store, again, wrong)


def test_a_readers_angle_takes_the_place_of_the_one_it_covers(store, measured, curved_phantom):
    def readers(run_id):
        cobbs = table(store, run_id, "angles").query("plane == 'coronal' and method == 'cobb' and side == 'left'")
        assert cobbs["reason"].str.contains("reader").tolist() == [True]
        return cobbs.iloc[0]

    chosen = readers(correct_ct(store, measured, {"ends": ["L1", "T9"]}))
    assert (chosen.upper_level, chosen.lower_level, chosen.angle_deg) == (
        "T9",
        "L1",
        pytest.approx(30 * np.sin(np.pi / 3), abs=1.5),
    )
    top, bottom = curved_phantom.centres_mm[[2, 8], 2] + [10, -12]
    rise = 40 * np.tan(np.radians(12))
    drawn = readers(
        correct_ct(
            store,
            go_back_to(store, measured),
            {"draw": "coronal", "lines": [[[40, bottom - rise], [0, bottom]], [[0, top - rise], [40, top]]]},
        )
    )
    assert (drawn.upper_level, drawn.lower_level, drawn.angle_deg) == ("T8", "L2", pytest.approx(24, abs=0.01))


@one_database
def test_five_degrees_over_the_first_visit_is_progression(store, measured):
    for when, curve_deg in ((date(2024, 1, 1), 22), (date(2024, 6, 1), 24), (None, 40)):
        volume = make_phantom(top="T6", curve_deg=curve_deg, spacing_mm=2.0, seed=11).volume
        finish(store, import_study(store, volume, Filing(patient="B", cohort="C", visit_date=when)).run_id)
    history = [one for one in cobb_histories(store, 1)["CT"] if one.seen.curve == 1]
    assert [(study.id, str(OF_PROGRESSION[seen.finding])) for study, seen in history] == [
        (2, "Not comparable"),
        (3, "No progression"),
        (1, "Progression"),
        (4, "Not comparable"),
    ]
    assert history[2].seen.change_deg == pytest.approx(8, abs=1.5)
