import io
import socket

import numpy as np
import pydicom
import pytest
import requests

from analysis.cli import main
from analysis.errors import InputError
from analysis.workflows.exchange import pacs
from analysis.workflows.home import open_store
from analysis.workflows.records.studies import get_study
from tests.cohorts import bend_boxes, noise_clip
from tests.files import PATIENT_NAME, write_boxes, write_ct_series, write_dicom, write_film
from tests.orthanc import PASSWORD, on_loopback_alone, orthanc

HU = np.random.default_rng(1).integers(-1000, 1500, (8, 12, 10)).astype(np.int16)


@on_loopback_alone
def test_a_study_is_found_fetched_and_answered(tmp_path, monkeypatch):
    store, frames = open_store(), np.array(list(noise_clip(0).frames))
    files = [
        write_dicom(
            tmp_path / str(number),
            frames,
            StudyInstanceUID=f"1.2.{number}",
            SeriesInstanceUID=f"1.3.{number}",
            PatientID=f"00{number}",
            IssuerOfPatientID="North",
            PatientBirthDate="19511224",
        )
        for number in range(23)
    ]
    files += write_ct_series(tmp_path / "ct", HU, StudyInstanceUID="1.2.99", PatientID="CT").iterdir()
    with orthanc(tmp_path / "orthanc", files) as address:
        monkeypatch.setenv("SPINETRACE_PACS_URL", f"{address}/dicom-web")
        (first, more), (second, still_more) = (pacs.search(store, page=page) for page in (1, 2))
        assert (len({one.uid for one in first + second}), len(first), more, still_more) == (24, 20, True, False)
        assert pacs.search(store, patient_id="007")[0] == [pacs.Found("1.2.7", "007", "North", "", "XA", "")]
        assert np.array_equal(pacs.fetch(store, "1.2.99").hu, HU)
        boxes = write_boxes(tmp_path / "boxes.csv", bend_boxes(25))
        assert main(["pacs", "fetch", "1.2.7", "--cohort", "C", "--trajectory", str(boxes), "--wait"]) == 0
        assert str(get_study(store, 1).patient) == "007 (North)"
        assert [main(["pacs", "send", "1"]) for _ in range(2)] == [0, 0]
        (sent,) = requests.post(f"{address}/tools/find", json={"Level": "Instance", "Query": {"Modality": "SR"}}).json()
        report = pydicom.dcmread(io.BytesIO(requests.get(f"{address}/instances/{sent}/file").content))
        assert (report.PatientName, report.PatientBirthDate, report.StudyInstanceUID) == (
            PATIENT_NAME,
            "19511224",
            "1.2.7",
        )
        assert not any(b"Zzyzx" in path.read_bytes() for path in store.home.rglob("*") if path.is_file())

        with pytest.raises(InputError, match="no CT or X-ray images"):
            pacs.fetch(store, "9.9")
        monkeypatch.setenv("SPINETRACE_PACS_TIMEOUT_S", "1")
        with socket.create_server(("127.0.0.1", 0)) as silent:
            for url, cause in (
                (address.replace(PASSWORD, "wrong") + "/dicom-web", "refused the password"),
                (f"{address}/elsewhere", "nothing at that address"),
                (f"http://127.0.0.1:{silent.getsockname()[1]}", "did not answer within 1 s"),
            ):
                monkeypatch.setenv("SPINETRACE_PACS_URL", url)
                with pytest.raises(InputError, match=cause):
                    pacs.search(store)
    monkeypatch.setenv("SPINETRACE_PACS_URL", f"{address}/dicom-web")
    with pytest.raises(InputError, match="cannot be reached") as refusal:
        pacs.search(store)
    assert PASSWORD not in str(refusal.value)


@on_loopback_alone
def test_films_in_two_series_are_fetched_measured_and_answered(tmp_path, monkeypatch, pair):
    files = [write_film(tmp_path / str(series), film, series) for series, film in enumerate(pair.films, 1)]
    with orthanc(tmp_path / "orthanc", files) as address:
        monkeypatch.setenv("SPINETRACE_PACS_URL", f"{address}/dicom-web")
        assert main(["pacs", "fetch", "1.2.3", "--cohort", "C", "--wait"]) == main(["pacs", "send", "1"]) == 0
        (sent,) = requests.post(f"{address}/tools/find", json={"Level": "Instance", "Query": {"Modality": "SR"}}).json()
        assert b"lateral movement L4-L5" in requests.get(f"{address}/instances/{sent}/file").content
