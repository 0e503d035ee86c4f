"""Films through the command, the store, corrections, reports and cohorts."""

from dataclasses import replace

import cv2
import highdicom as hd
import pandas as pd
import pytest
from pypdf import PdfReader

import spinetrace
from analysis.cli import main
from analysis.errors import InputError
from analysis.imaging.film import Radiographs
from analysis.simulation.radiographs import Cassette
from analysis.workflows.records.studies import get_study
from tests.files import write_film
from tests.workflows.test_dicom_export import measurements_in, validated


@pytest.fixture
def files(pair, tmp_path):
    return [write_film(tmp_path / "in" / str(series), film, series) for series, film in enumerate(pair.films, 1)]


@pytest.fixture
def site(any_store):
    return spinetrace.open_store()


def slide_mm(segments):
    return segments.set_index("segment").loc["L4-L5", "translation_range_mm"]


def test_the_command_writes_its_files_and_takes_its_own_marks_back(files, tmp_path, capsys):
    assert main(["films", *map(str, files), "--posture", "standing", "--out", str(tmp_path / "out")]) == 0
    assert "Exceeds. L4-L5 slides" in capsys.readouterr().out
    names = {path.name for path in (tmp_path / "out").iterdir()}
    assert names >= {"marks.csv", "overview.png", "angles.csv", "measures.csv", "segments.csv"}
    again = spinetrace.films(files, tmp_path / "out" / "marks.csv", fused="L3-L4")
    assert slide_mm(again.segments) == pytest.approx(slide_mm(pd.read_csv(tmp_path / "out" / "segments.csv")), abs=0.1)
    assert list(again.films["posture"]) == ["standing"] * 2
    assert again.segments.set_index("segment").loc["L3-L4", ["criteria", "finding"]].tolist() == [
        "Fused level",
        "exceeds",
    ]
    assert main(["track", str(files[0].parent), "--out", str(tmp_path / "out")]) == 2
    assert "Use `spinetrace films`" in capsys.readouterr().err


def test_a_pair_is_corrected_signed_reported_and_exported(site, any_store, files, tmp_path):
    run_id = site.import_study(files, patient="007", cohort="C").run_id
    assert site.import_study(files[0].parent, patient="007", cohort="C").already_stored
    before = site.result(1)
    body = before.marks.query("frame == 1 and level == 'L4'").iloc[0]
    # The back lower corner of L4 goes a tenth of the way to the front one.
    point = [body[f"{axis}3_px"] + 0.1 * (body[f"{axis}4_px"] - body[f"{axis}3_px"]) for axis in "xy"]
    run_id = site.correct(run_id, frame=1, level="L4", corner=2, to=point).id
    after = site.result(1)
    slips = [one.discs.query("segment == 'L4-L5'")["slip_pct"].to_numpy() for one in (before, after)]
    assert slips[1] - slips[0] == pytest.approx([10, 10], abs=1.5)
    assert slide_mm(after.segments) == pytest.approx(slide_mm(before.segments), abs=0.3)
    assert site.correct(run_id, frame=0, view=None).id == run_id
    with pytest.raises(InputError, match=r"do not make a body's outline|corners that lie far"):
        site.correct(run_id, frame=1, level="L4", corner=2, to=[0, 0])

    run_id = site.correct(run_id, shift=-1).id
    assert site.result(1).segments.query("finding == 'exceeds'")["segment"].tolist() == ["L3-L4"]
    run_id = site.correct(run_id, shift=1).id
    site.sign(run_id)
    site.save_report(1, tmp_path / "report")
    text = " ".join(page.extract_text() for page in PdfReader(tmp_path / "report" / "report.pdf").pages)
    assert "Moved a corner of L4 on film 2" in text and "Exceeds. L4-L5" in text
    report = hd.sr.srread(validated(any_store, run_id, tmp_path)["report.dcm"])
    in_dicom_mm = measurements_in(report)["lateral movement L4-L5", "Translation range"]
    assert in_dicom_mm == pytest.approx(slide_mm(site.result(1).segments), abs=1e-3)
    (evidence,) = report.CurrentRequestedProcedureEvidenceSequence
    assert {one.SeriesInstanceUID for one in evidence.ReferencedSeriesSequence} == {"1.2.3.1", "1.2.3.2"}

    cohort = site.cohort("C")
    assert cohort.prevalence().set_index("site").loc["L4-L5", "flagged"] == 1
    for measure in ("rotation_range_deg", "slip_pct", "cobb_deg", "front_height_mm", "centre_up_pct"):
        assert cohort.distribution(measure)["value"].notna().any(), measure
    assert cohort.distribution("sacral_slope_deg").empty
    cohort.export(tmp_path / "tables")
    assert pd.read_csv(tmp_path / "tables" / "films.csv")["bend"].tolist() == ["flexion", "extension"]


def test_two_clicks_give_the_incidence_and_the_hips_survive_in_the_marks(store, files):
    site = spinetrace.open_store()
    run_id = site.import_study(files[0], patient="007", cohort="C").run_id
    sacrum = site.result(1).marks.iloc[-1]
    # Straight below the middle of the endplate there is no tilt, so the incidence is the slope.
    below = [(sacrum["x1_px"] + sacrum["x2_px"]) / 2, sacrum["y_px"] + 200]
    site.correct(run_id, hips=[below, below])
    balance = site.result(1).balance.iloc[0]
    assert balance["pelvic_incidence_deg"] == pytest.approx(balance["sacral_slope_deg"], abs=0.01)
    again = spinetrace.films(files[0], site.result(1).marks).balance.iloc[0]
    assert again["pelvic_incidence_deg"] == pytest.approx(balance["pelvic_incidence_deg"], abs=0.01)


def test_a_curve_is_followed_within_one_posture_only(store, curved_film, tmp_path):
    rows = []
    for number, posture in enumerate(["erect", "supine", "Standing", "", ""]):
        cv2.imwrite(str(tmp_path / f"{number}.png"), Cassette(1 + number / 20).exposed(curved_film.pixels))
        rows.append({"patient": "A", "file": f"{number}.png", "date": f"202{number}-01-01", "posture": posture})
    site = spinetrace.open_store()
    site.import_manifest(pd.DataFrame(rows), folder=tmp_path, cohort="C")
    history = site.curve_history("A")
    assert set(history.dropna(subset="change_deg")["study"]) == {3}
    assert history.groupby("series")["study"].agg(set).to_dict() == {
        "Radiographs, standing": {1, 3},
        "Radiographs, lying": {2},
        "Radiographs, posture unknown": {4, 5},
    }
    sites = set(site.cohort("C").distribution("cobb_deg").dropna(subset="value")["site"])
    assert sites == {"Largest coronal curve (posture unknown)"}


def test_a_manifest_lists_a_pair_in_one_cell_and_each_films_own_text_is_blanked(store, pair, tmp_path):
    for name, film, y in zip("ab", pair.films, (500, 80), strict=True):
        pixels = film.pixels.copy()
        cv2.putText(pixels, "DOE JANE 1951", (40, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255,))
        cv2.imwrite(str(tmp_path / f"{name}.png"), pixels)
    site = spinetrace.open_store()
    row = {"patient": "A", "file": "a.png; b.png", "calibration": 0.45, "fused": "L5-S1"}
    (outcome,) = site.import_manifest(pd.DataFrame([row]), folder=tmp_path, cohort="C")
    assert outcome.problem == ""
    assert site.result(1).segments["criteria"].iloc[-1] == "Fused level"
    rows_blanked = [{y + height // 2 for _, y, _, height in image.masks} for image in get_study(store, 1).images]
    assert [any(abs(y - 495) < 10 for y in rows) for rows in rows_blanked] == [True, False]


def test_an_upside_down_film_can_be_corrected(store, pair):
    site = spinetrace.open_store()
    film = replace(pair.films[0], pixels=pair.films[0].pixels[::-1].copy())
    run_id = site.import_study(Radiographs((film,)), patient="A", cohort="C").run_id
    lordosis_deg = site.result(1).angles["angle_deg"].iloc[-1]
    site.correct(run_id, posture="lying")
    assert site.result(1).angles["angle_deg"].iloc[-1] == pytest.approx(lordosis_deg, abs=0.01)
    assert lordosis_deg > 10
