import io
import subprocess
import sys
from contextlib import contextmanager
from datetime import timedelta

import numpy as np
import pydicom
import pytest
import requests
from pypdf import PdfReader
from sqlalchemy import select

from analysis.cli import main
from analysis.errors import InputError
from analysis.imaging.isolation import Reader
from analysis.workflows.cohorts.sample import open_sample
from analysis.workflows.exchange.port import arrivals, inbox, listener
from analysis.workflows.exchange.port.arrivals import recent_arrivals, tidy_inbox
from analysis.workflows.exchange.port.inbox import Inbox
from analysis.workflows.exchange.port.receiving import file_parcel, open_port
from analysis.workflows.exchange.port.settings import PortSettings
from analysis.workflows.exchange.sending import send
from analysis.workflows.home import open_store
from analysis.workflows.jobs.activity import last_sending, unsent_results
from analysis.workflows.jobs.waiting import finish_cohorts
from analysis.workflows.records.studies import current_run, get_study
from analysis.workflows.review.decisions import sign
from db.tables import Study
from tests.cohorts import noise_clip
from tests.files import PATIENT_NAME, compress_dicom, write_ct_series, write_dicom, write_film
from tests.orthanc import on_loopback_alone, orthanc
from tests.ports import port_process, send_files
from tests.servers import ROOT, free_port, program, wait_until

HU = np.random.default_rng(1).integers(-1000, 1500, (12, 12, 10)).astype(np.int16)
OF_PATIENT = {"PatientID": "007", "StudyInstanceUID": "1.2.3"}


@pytest.fixture
def slices(tmp_path):
    folder = write_ct_series(tmp_path / "ct", HU, **OF_PATIENT)
    return [folder / str(number) for number in range(len(HU))]


@pytest.fixture
def films(tmp_path, pair):
    return [write_film(tmp_path / f"film-{series}", film, series) for series, film in enumerate(pair.films, 1)]


@contextmanager
def own_port(store, monkeypatch, **settings):
    """Yield a function that sends files to a port in this process, which waits for no more of them."""
    monkeypatch.setattr(inbox, "QUIET_S", -1)
    with open_port(store, PortSettings("Clinic", port=(port := free_port()), **settings)):
        yield lambda paths, **options: send_files(port, paths, **options)


def filed(store, count=1):
    parcels = wait_until(lambda: len(found := Inbox(store.home).complete_parcels()) == count and found, 10)
    with Reader() as reader:
        return [file_parcel(store, parcel, reader) for parcel in parcels]


def stored(store):
    """Each study's kind, with the number of pages in each of its images."""
    with store.reading() as session:
        studies = session.scalars(select(Study).order_by(Study.id)).all()
    return [(study.kind, [image.pages for image in study.images]) for study in studies]


def holds_the_name(store):
    return any(b"Zzyzx" in path.read_bytes() for path in store.home.rglob("*") if path.is_file())


def test_a_visit_is_sorted_into_studies_and_the_rest_is_listed(store, tmp_path, monkeypatch, slices, films):
    frames = np.array(list(noise_clip(0).frames))
    compress_dicom(write_dicom(tmp_path / "plain", frames, **OF_PATIENT), tmp_path / "clip", pydicom.uid.JPEGLSLossless)
    others = [
        write_dicom(tmp_path / "mr", frames[0], Modality="MR", **OF_PATIENT),
        write_dicom(tmp_path / "form", frames[0], Modality="OT", **OF_PATIENT),
        write_dicom(tmp_path / "nobody", frames),
        write_dicom(tmp_path / "ours", frames[0], Manufacturer="Spinetrace", **OF_PATIENT),
    ]
    everything = [films[1], *slices[::-1], tmp_path / "clip", *others, films[0]]
    with own_port(store, monkeypatch) as deliver:
        for _ in range(2):
            assert set(deliver(everything)) == {0}
            filed(store, 6)
            assert sorted(stored(store)) == [("cine", [len(frames)]), ("ct", [12]), ("films", [1, 1])]
    causes = sorted(one.message[:21] for one in recent_arrivals(store, used=False))
    assert causes == ["The images have no pa", "The objects are MR. S", "These are single capt"]
    assert {(one.sender, one.patient) for one in recent_arrivals(store, used=True)} == {("SCANNER", None)}


def test_late_images_take_the_place_of_a_study_that_nobody_has_worked_on(store, monkeypatch, slices, films):
    with own_port(store, monkeypatch) as deliver:
        deliver([*slices[:8], films[0]])
        filed(store, 2)
        list(finish_cohorts(store, ["Clinic"]))
        (film_id,) = (number for number in (1, 2) if get_study(store, number).kind == "films")
        sign(store, current_run(store, film_id).id)
        deliver([*slices[8:], films[1]])
        filed(store, 2)
    assert sorted(stored(store)) == [("ct", [12]), ("films", [1]), ("films", [1, 1])]
    assert current_run(store, film_id).signature
    assert open_sample(store, "Clinic", "films").studies.index.tolist() == [get_study(store, film_id).completed_by_id]


def test_a_sender_that_broke_off_is_waited_for(store, monkeypatch, slices):
    with own_port(store, monkeypatch) as deliver:
        deliver(slices[:8], says_goodbye=False)
        assert not Inbox(store.home).complete_parcels()
        monkeypatch.setattr(inbox, "BROKEN_OFF_S", -1)
        filed(store)
    assert stored(store) == [("ct", [8])]


def test_two_patients_under_one_study_uid_stay_two(store, tmp_path, monkeypatch, pair):
    files = [write_film(tmp_path / name, film, PatientID=name) for name, film in zip("AB", pair.films, strict=True)]
    with own_port(store, monkeypatch) as deliver:
        deliver(files)
        assert {get_study(store, one.study_id).patient.code for one in filed(store, 2)} == {"A", "B"}


def test_the_received_files_go_in_time_and_with_their_patient(store, tmp_path, monkeypatch, slices):
    refused = write_dicom(tmp_path / "mr", HU[0], Modality="MR", **OF_PATIENT)
    with own_port(store, monkeypatch) as deliver:
        deliver([*slices, refused])
        filed(store, 2)
    tidy_inbox(store)
    assert len(Inbox(store.home).filed_keys()) == 2
    monkeypatch.setattr(arrivals, "STORED_FILES_STAY", timedelta(0))
    tidy_inbox(store)
    assert len(Inbox(store.home).filed_keys()) == 1
    assert main(["delete", "--patient", "007", "--yes"]) == 0
    assert not holds_the_name(store)
    assert not recent_arrivals(store, used=False)


def test_nothing_is_acknowledged_that_is_not_kept(store, monkeypatch, slices, films):
    with own_port(store, monkeypatch, senders=("192.0.2.0/24",)) as deliver:
        assert deliver(slices[:1]) == [None]
    with own_port(store, monkeypatch, senders=("127.0.0.0/8",)) as deliver:
        with monkeypatch.context() as patch:
            patch.setattr(inbox, "MIN_FREE_BYTES", 2**60)
            assert deliver(slices[:1]) == [listener.OUT_OF_RESOURCES]
        with monkeypatch.context() as patch:
            patch.setattr(listener, "MAX_FILE_BYTES", 50_000)
            assert deliver(films[:1]) == [None]
        assert not holds_the_name(store)
        with pytest.raises(InputError, match="already running"), own_port(store, monkeypatch):
            pass


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--address", "192.0.2.1"], "list who may send"),
        (["--allow", "0.0.0.0/0"], "cannot let everybody in"),
        (["--allow", "the scanner"], "addresses or networks"),
        (["--port", "70000"], "between 1 and"),
    ],
)
def test_an_unsafe_or_mistyped_port_is_not_opened(words, cause, capsys):
    assert main(["receive", "--cohort", "Clinic", *words]) == 2
    assert cause in capsys.readouterr().err


@on_loopback_alone
def test_a_study_comes_from_the_pacs_through_a_kill_and_goes_back_signed(tmp_path, monkeypatch, films):
    store = open_store()
    ours, theirs = free_port(), free_port()
    settings = {"DicomServerEnabled": True, "DicomPort": theirs, "DicomAet": "PACS"}
    settings["DicomModalities"] = {"spinetrace": ["SPINETRACE", "127.0.0.1", ours]}
    monkeypatch.setenv("SPINETRACE_SEND_TO", f"PACS@127.0.0.1:{theirs}")
    with orthanc(tmp_path / "orthanc", films, **settings) as address:
        # Each process is killed as soon as it has acknowledged its film.
        for image in requests.get(f"{address}/instances").json():
            with port_process(tmp_path / "log", ours):
                requests.post(f"{address}/modalities/spinetrace/store", json=[image]).raise_for_status()
                wait_until(lambda: not list(store.home.glob("received/*/open")))
        with port_process(tmp_path / "log", ours):
            wait_until(lambda: stored(store) == [("films", [1, 1])])
        (run,) = finish_cohorts(store, ["Clinic"])
        with pytest.raises(InputError, match="Only a signed result"):
            send(store, run.id)
    # The PACS is away when the reader signs.
    sign(store, run.id)
    worker = subprocess.Popen([sys.executable, "-m", "analysis.cli", "worker"], cwd=ROOT)
    try:
        wait_until(lambda: last_sending(store, run.id).status == "running")
        assert [study_id for study_id, _ in unsent_results(store)] == [run.study_id]
        with orthanc(tmp_path / "again", films, **settings) as address:
            wait_until(lambda: last_sending(store, run.id).status == "done")
            assert send(store, run.id) == 3
            images = requests.get(f"{address}/instances").json()
            files = [requests.get(f"{address}/instances/{image}/file").content for image in images]
    finally:
        worker.kill()
    assert not unsent_results(store)
    results = {
        one.Modality: (one, file) for file in files if (one := pydicom.dcmread(io.BytesIO(file))).Modality != "DX"
    }
    assert (len(files), sorted(results)) == (5, ["DOC", "OT", "SR"])
    assert "L4-L5" in PdfReader(io.BytesIO(results["DOC"][0].EncapsulatedDocument)).pages[0].extract_text()
    for result, file in results.values():
        assert (result.PatientName, result.PatientID, result.StudyInstanceUID) == (PATIENT_NAME, "007", "1.2.3")
        (tmp_path / "result").write_bytes(file)
        checked = subprocess.run([program("dciodvfy"), tmp_path / "result"], capture_output=True, text=True)
        assert "Error" not in checked.stderr
