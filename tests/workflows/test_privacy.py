import subprocess
import sys

import cv2
import numpy as np
import pytest
from sqlalchemy import select

from analysis.errors import InputError
from analysis.imaging.archive import read_archive
from analysis.imaging.cine import Cine
from analysis.imaging.frames import Frames
from analysis.imaging.study import read_study
from analysis.workflows.deleting import delete_patient, find_patient
from analysis.workflows.importing import Filing, import_study
from analysis.workflows.review import sign
from analysis.workflows.studies import files_of, get_study
from db import queries
from db.tables import Base
from tests.cohorts import bend_boxes, noise_clip, store_bend
from tests.files import write_boxes, write_dicom, write_video

NAME = "Zzyzx"


def everything_in(store, *folders):
    with store.reading() as session:
        rows = [session.execute(select(table)).all() for table in Base.metadata.sorted_tables]
    files = [path for folder in (store.home, *folders) for path in folder.rglob("*") if path.is_file()]
    return repr(rows).encode() + b"".join(path.name.encode() + path.read_bytes() for path in files)


def test_a_name_planted_everywhere_reaches_nothing_that_is_written(store, tmp_path):
    frames = np.array(list(noise_clip(0).frames))
    for frame in frames:
        cv2.putText(frame, NAME.upper(), (4, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,))
    places = ["PatientName", "OtherPatientNames", "PatientAddress", "ReferringPhysicianName", "InstitutionName"]
    places += ["SeriesDescription", "ImageComments", "AccessionNumber", "PatientID", "Manufacturer", "ProtocolName"]
    fields = dict.fromkeys(places, NAME) | {
        "PatientBirthDate": "19511224",
        "StudyInstanceUID": "1.2",
        "SeriesInstanceUID": "1.3",
    }
    path = write_dicom(tmp_path / "in" / NAME / f"{NAME}.dcm", frames, private=NAME, **fields)
    (path.parent / f"{NAME}.txt").write_text(NAME)
    (cut := tmp_path / "in" / f"{NAME}-cut.dcm").write_bytes(path.read_bytes()[:900])
    boxes, out, said = write_boxes(tmp_path / "in" / f"{NAME}.csv", bend_boxes(12)), tmp_path / "out", b""
    filing = ["--patient", "A", "--cohort", "C", "--trajectory", boxes, "--wait"]
    for status, *words in (
        (0, "import", path.parent, *filing),
        (2, "import", cut, *filing),
        (0, "export", "--cohort", "C", "--out", out),
        (0, "report", "1", "--dicom", "--out", out),
    ):
        done = subprocess.run([sys.executable, "-m", "analysis.cli", *words], capture_output=True)
        assert done.returncode == status, done.stderr
        said += done.stdout + done.stderr
    written = (everything_in(store, out) + said).lower()
    assert b"1.3" in written
    assert NAME.lower().encode() not in written
    assert b"19511224" not in written
    with store.blobs.open(get_study(store, 1).blob) as file:
        stored = np.array(list(read_archive(file).frames))
    assert stored.max() < 110
    assert np.array_equal(stored[:, 40:], frames[:, 40:])


def test_patients_are_matched_by_id_and_issuer_and_never_by_name(store, tmp_path):
    patients = []
    for seed, (issuer, name) in enumerate([("North", "Same"), ("South", "Same"), ("North", "Married")]):
        fields = {"PatientID": "12", "IssuerOfPatientID": issuer, "PatientName": name}
        study = read_study(write_dicom(tmp_path / str(seed), np.array(list(noise_clip(seed).frames)), **fields))
        patients.append(get_study(store, import_study(store, study, Filing("12", "C")).study_id).patient_id)
    assert patients == [1, 2, 1]
    with pytest.raises(InputError, match="2 issuers"):
        find_patient(store, "12")


def test_a_lossy_copy_is_stored_once_and_another_exposure_is_not(store, clip, tmp_path):
    frames = list(clip.cine.frames)
    first = import_study(store, clip.cine, Filing("A", "C"))
    copy = read_study(write_video(tmp_path / "copy.mp4", frames, codec="libx264", crf="20"))
    assert import_study(store, copy, Filing("A", "C")).study_id == first.study_id
    later = Cine(Frames(frames[1:] + frames[:1]))
    assert not import_study(store, later, Filing("A", "C")).already_stored


def test_deleting_a_patient_removes_their_rows_and_blobs_and_no_others(store):
    kept = store_bend(store, 0, "stays", bend_boxes(12))
    before = files_of(store, kept.run_id)
    same, own = (
        store_bend(store, seed, NAME, bend_boxes(turn), cohort="D", covariates={"note": NAME})
        for seed, turn in ((1, 12), (2, 9))
    )
    sign(store, own.run_id, notes=NAME)
    assert delete_patient(store, find_patient(store, NAME)) == 2
    assert NAME.encode() not in everything_in(store)
    with store.reading() as session:
        assert store.blobs.names() == set(session.scalars(queries.named_blobs()))
    assert files_of(store, kept.run_id) == before
    assert store_bend(store, 3, "new", bend_boxes(12)).study_id not in (same.study_id, own.study_id)
