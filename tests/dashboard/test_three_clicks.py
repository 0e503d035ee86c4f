"""From the PACS to a signed result back in the PACS, in three clicks and with no typing."""

import io
import re

import numpy as np
import pydicom
import requests
from playwright.sync_api import expect
from pypdf import PdfReader

from analysis.workflows.jobs.activity import unsent_results
from analysis.workflows.records.studies import current_run, runs_of
from analysis.workflows.records.worklist import find_studies, worklist
from analysis.workflows.review.decisions import correct
from tests.browser import click, finding, go, headline, screenshot, view_of
from tests.files import write_ct_series, write_dicom, write_film
from tests.orthanc import on_loopback_alone, orthanc
from tests.ports import port_process
from tests.servers import free_port, wait_until

# By patient: words of the headline, and a correction that makes an amendment to sign.
STUDIES = {
    "clip": (r"L4-L5 slides [678]\.\d mm, over the 4\.5 mm limit\. And 1 more is flagged", {"criteria": "surgical"}),
    "films": (r"L4-L5 slides [678]\.\d mm, over the 4\.5 mm limit", {"fused": ["L1-L2"]}),
    "scan": (r"T8 to L2.*(2[789]|3[0-2])\.\d°", {"ends": ["T9", "L1"]}),
}


def files_of(request, folder):
    clip, pair, phantom = map(request.getfixturevalue, ("clip", "pair", "curved_phantom"))

    def of(patient, number):
        uids = {"StudyInstanceUID": f"1.2.{number}", "FrameOfReferenceUID": f"1.2.{number}.9"}
        return uids | {"PatientID": patient, "StudyDate": "20260301"}

    scale = {"PixelSpacing": [0.7, 0.7], "PixelSpacingCalibrationType": "FIDUCIAL"}
    frames = np.array(list(clip.cine.frames))
    write_dicom(folder / "clip", frames, SeriesInstanceUID="1.2.1.1", FrameTime=167, **scale, **of("clip", 1))
    for series, film in enumerate(pair.films, 1):
        write_film(folder / f"film{series}", film, series, **of("films", 3))
    positions = [(phantom.volume.affine @ [0, 0, index, 1])[:3] for index in range(len(phantom.volume.hu))]
    write_ct_series(folder, phantom.volume.hu, positions=positions, PixelSpacing=[2, 2], **of("scan", 4))
    write_dicom(folder / "mr", frames[0], Modality="MR", SeriesInstanceUID="1.2.5.1", **of("**008**", 5))
    return list(folder.iterdir())


def read_and_sign(page, patient, words, name):
    page.goto("/")
    page.evaluate("clicks = 0; addEventListener('click', () => clicks++, true)")
    click(page, f"{patient} 2026-03-01", "row")
    expect(headline(page)).to_contain_text(re.compile(words))
    sign = page.get_by_role("button", name="Sign and next")
    for part in (sign, page.locator(".screen").last, finding(page, "").first):
        expect(part).to_be_in_viewport(ratio=1)
    assert page.locator(".screen").first.bounding_box()["height"] > 500
    assert page.locator(".stMain").evaluate("main => main.scrollHeight <= main.clientHeight")
    screenshot(page, f"{name}-open")
    whole = view_of(page)
    finding(page, "").first.click()
    assert view_of(page)[3] < whole[3]
    screenshot(page, f"{name}-finding")
    sign.click()
    expect(page.get_by_text(f"Signed for patient {patient}")).to_be_visible()
    assert page.evaluate("clicks") == 3


def reports_in(pacs):
    found = requests.post(f"{pacs}/tools/find", json={"Level": "Instance", "Query": {"Modality": "DOC"}}).json()
    objects = [pydicom.dcmread(io.BytesIO(requests.get(f"{pacs}/instances/{one}/file").content)) for one in found]
    return [(one.PatientID, PdfReader(io.BytesIO(one.EncapsulatedDocument)).pages) for one in objects]


@on_loopback_alone
def test_a_clip_a_pair_and_a_scan_go_from_the_pacs_and_back(request, monkeypatch, tmp_path):
    store = request.getfixturevalue("store")
    ours, theirs = free_port(), free_port()
    monkeypatch.setenv("SPINETRACE_SEND_TO", f"PACS@127.0.0.1:{theirs}")
    settings = {"DicomServerEnabled": True, "DicomPort": theirs, "DicomAet": "PACS"}
    settings["DicomModalities"] = {"spinetrace": ["SPINETRACE", "127.0.0.1", ours]}
    with orthanc(tmp_path / "orthanc", files_of(request, tmp_path / "files"), **settings) as pacs:
        page = request.getfixturevalue("page")
        page.goto("/")
        with port_process(tmp_path / "port.log", ours):
            studies = requests.get(f"{pacs}/studies").json()
            requests.post(f"{pacs}/modalities/spinetrace/store", json=studies).raise_for_status()
            wait_until(lambda: len(find_studies(store, statuses=["to review"])) == 3, 400)
        numbers = {study.patient.code: study.id for study, _, _ in worklist(store, find_studies(store))}
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            page.goto("/")
            expect(page.get_by_role("row", name="films 2026")).to_contain_text(
                "over the 4.5 mm limit" if scheme == "light" else "1 more is flagged"
            )
            screenshot(page, f"worklist-{scheme}")
            for patient, (words, _) in STUDIES.items():
                read_and_sign(page, patient, words if scheme == "light" else r"\d", f"{patient}-{scheme}")
            expect(page.get_by_text("No other study in the list waits for review")).to_be_visible()
            wait_until(lambda: not unsent_results(store))
            for patient, (_, correction) in STUDIES.items() if scheme == "light" else ():
                correct(store, current_run(store, numbers[patient]).id, correction)
        reports = reports_in(pacs)
    assert all(run.signature for number in numbers.values() for run in runs_of(store, number))
    assert sorted(patient for patient, _ in reports) == sorted(2 * list(STUDIES))
    for patient, pages in reports:
        assert "Signed by" in pages[0].extract_text()
        assert all(f"Patient {patient}. Visit: 2026-03-01" in one.extract_text() for one in pages)
    go(page, "Import", "Received and sent")
    expect(page.get_by_role("row", name="**008**")).to_contain_text("The objects are MR.")
    screenshot(page, "received")
