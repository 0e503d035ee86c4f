import sys
import time

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from analysis.cli import main, progress_line
from analysis.imaging.readers.nifti import nifti_bytes
from tests.files import all_boxes, write_boxes, write_video


def spinetrace(*words):
    return main([str(word) for word in words])


@pytest.fixture(scope="module")
def files(clip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clip")
    write_video(folder / "clip.mkv", list(clip.cine.frames))
    write_boxes(folder / "boxes.csv", clip.truth.boxes_on(0))
    write_boxes(folder / "truth.csv", all_boxes(clip.truth))
    return folder


def test_track_writes_the_documented_files(files, tmp_path):
    options = ["--boxes", files / "boxes.csv", "--truth", files / "truth.csv", "--pixel-mm", 0.7, "--anterior", "left"]
    assert spinetrace("track", files / "clip.mkv", "--out", tmp_path, *options) == 0
    trajectory, segments, errors, motion = (
        pd.read_csv(tmp_path / f"{name}.csv") for name in ("trajectory", "segments", "errors", "motion")
    )
    assert " ".join(trajectory) == "frame level x_px y_px width_px height_px angle_deg time_s confidence"
    assert (len(trajectory), trajectory["time_s"].max()) == (48 * 6, pytest.approx(47 / 6, abs=0.01))
    assert segments.loc[segments["finding"] == "exceeds", "segment"].tolist() == ["L2-L3", "L4-L5"]
    assert errors["x_rms_px"].max() < 1
    flexed = motion.query("segment == 'L2-L3'")["angle_deg"].to_numpy()
    assert flexed[12] - flexed[0] == pytest.approx(18 / 1.6, abs=1)


def test_another_programs_trajectory_is_measured_as_it_is(files, tmp_path):
    assert spinetrace("track", files / "clip.mkv", "--trajectory", files / "truth.csv", "--out", tmp_path) == 0
    segments = pd.read_csv(tmp_path / "segments.csv")
    assert segments["rotation_range_deg"][1] == pytest.approx(18, abs=0.2)
    assert segments["translation_range_mm"].isna().all()
    assert spinetrace("track", files / "clip.mkv", "--trajectory", tmp_path / "trajectory.csv", "--out", tmp_path) == 2


def test_the_console_says_why_a_segment_is_not_assessable(files, clip, tmp_path, capsys):
    short = write_boxes(tmp_path / "short.csv", [box for box in all_boxes(clip.truth) if box.frame < 3])
    assert spinetrace("track", files / "clip.mkv", "--trajectory", short, "--out", tmp_path / "out") == 0
    lines = capsys.readouterr().out.splitlines()
    segments = pd.read_csv(tmp_path / "out" / "segments.csv").query("finding == 'not_assessable'")
    assert len(segments) == 5
    for segment, reason in zip(segments["segment"], segments["reason"], strict=True):
        assert any(segment in line and line.endswith(reason) for line in lines)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_goes_to_standard_error_and_leaves_a_terminal_clean(is_terminal, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with progress_line.ProgressLine("Quick"):
        pass
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(progress_line, "TERMINAL_INTERVAL_S" if is_terminal else "LOG_INTERVAL_S", 0.01)
    shown = ""
    with progress_line.ProgressLine("Working") as progress:
        progress(0.5)
        while "[##########          ] 50%" not in shown:
            time.sleep(0.01)
            shown += capsys.readouterr().err
        progress.say("A result")
    said = capsys.readouterr()
    assert said.out == "A result\n"
    assert (shown + said.err).endswith(" \r" if is_terminal else "\n")


def test_ct_writes_the_documented_files(curved_phantom, tmp_path):
    scan = tmp_path / "scan.nii.gz"
    scan.write_bytes(nifti_bytes(curved_phantom.volume.hu, curved_phantom.volume.affine))
    assert spinetrace("ct", scan, "--out", tmp_path) == 0
    vertebrae, angles = pd.read_csv(tmp_path / "vertebrae.csv"), pd.read_csv(tmp_path / "angles.csv")
    assert " ".join(vertebrae.columns[:6]) == "level x_mm y_mm z_mm level_certain whole"
    assert (
        " ".join(angles.columns[:10])
        == "plane region method upper_level lower_level apex_level side angle_deg at_least finding"
    )
    bodies, given = nib.load(tmp_path / "bodies.nii.gz"), nib.load(scan)
    assert bodies.shape == given.shape
    assert bodies.affine == pytest.approx(given.affine)
    assert (tmp_path / "overview.png").read_bytes().startswith(b"\x89PNG")


def test_importing_again_finishes_the_pending_job(files, tmp_path, capsys):
    words = ["import", files / "clip.mkv", "--patient", "=A1", "--cohort", "C", "--boxes", files / "boxes.csv"]
    assert (spinetrace(*words), spinetrace(*words), spinetrace("export", "--cohort", "C", "--out", tmp_path)) == (
        0,
        0,
        0,
    )
    assert "already stored" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "segments.csv")["patient"].tolist() == ["'=A1"] * 5
    assert list(pd.read_csv(tmp_path / "angles.csv"))[:3] == ["patient", "study", "plane"]


def test_unusable_input_exits_2_with_a_sentence_and_writes_nothing(files, tmp_path, capsys):
    out, boxes = tmp_path / "out", files / "boxes.csv"
    for words, cause in [
        (["ct", files / "clip.mkv"], "This is a clip"),
        (["ct", tmp_path / "absent"], "no such file"),
        (["track", boxes, "--boxes", boxes], "No readable image"),
        (["track", files / "clip.mkv", "--boxes", boxes, "--pixel-mm", "nan"], "not plausible"),
        (["export", "--cohort", "absent"], "no cohort"),
    ]:
        assert spinetrace(*words, "--out", out) == 2
        assert cause in capsys.readouterr().err
    assert not out.exists()


def test_the_real_neck_clip_is_held_throughout(shared_data, tmp_path):
    xray = shared_data / "xray"
    assert (
        spinetrace("track", xray / "neck-swallow.avi", "--boxes", xray / "neck-swallow-boxes.csv", "--out", tmp_path)
        == 0
    )
    centres = pd.read_csv(tmp_path / "trajectory.csv")[["x_px", "y_px"]].to_numpy().reshape(246, 4, 2)
    gaps = np.linalg.norm(np.diff(centres, axis=1), axis=2)
    assert (np.ptp(gaps, axis=0) < 4).all()


def test_the_real_chest_series_gives_a_thoracic_spine(shared_data, tmp_path):
    assert spinetrace("ct", shared_data / "dicom" / "ct-chest", "--out", tmp_path) == 0
    whole = pd.read_csv(tmp_path / "vertebrae.csv").query("whole")
    assert {f"T{number}" for number in range(2, 10)} <= set(whole["level"])
    assert whole["z_mm"].diff().dropna().between(-30, -12).all()


@pytest.mark.parametrize(
    ("name", "unusual"),
    [
        ("routine", {}),
        ("routine-slip-mirrored", {"L4-L5": "exceeds"}),
        ("low-dose-slip", {"L4-L5": "exceeds"}),
        ("fast", {}),
        ("leaves-view", {"L1-L2": "not_assessable", "L2-L3": "not_assessable"}),
    ],
)
def test_findings_on_clips_from_another_simulator(name, unusual, shared_data, tmp_path):
    folder = shared_data / "cine" / name
    options = ["--boxes", folder / "boxes.csv", "--truth", folder / "truth.csv", "--pixel-mm", 0.45]
    assert spinetrace("track", folder / "cine.mp4", "--out", tmp_path, *options) == 0
    findings = pd.read_csv(tmp_path / "segments.csv").query("finding != 'within'")
    assert dict(zip(findings["segment"], findings["finding"], strict=True)) == unusual
    assert pd.read_csv(tmp_path / "errors.csv")["angle_rms_deg"].max() < 0.8
