"""The product as a user installs it: in an environment of its own, run from another folder."""

import os
import subprocess

import pytest
from playwright.sync_api import expect

from analysis.imaging.readers.nifti import nifti_bytes
from tests.browser import browser_page, chromium, click, fill, finding, open_dialog, screenshot, sign_and_download
from tests.files import write_boxes, write_video
from tests.needs import need
from tests.servers import ROOT, free_port, serving
from tests.tour import tour_the_cohort_pages


@pytest.fixture(params=["wheel", "git"])
def installed(request):
    """`.ci/install` makes them."""
    command = ROOT / "build" / "installed" / request.param / "bin" / "spinetrace"
    need(command.exists(), "the environments that .ci/install makes")
    return command


def alone(tmp_path):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return {"cwd": tmp_path, "env": variables | {"STREAMLIT_SERVER_HEADLESS": "true"}}


def test_both_commands_run_and_the_dashboard_is_served(installed, clip, curved_phantom, tmp_path):
    write_video(tmp_path / "clip.mkv", list(clip.cine.frames))
    write_boxes(tmp_path / "boxes.csv", clip.truth.boxes_on(0))
    (tmp_path / "ct.nii.gz").write_bytes(nifti_bytes(curved_phantom.volume.hu, curved_phantom.volume.affine))
    for words, expected in (
        (["track", "clip.mkv", "--boxes", "boxes.csv"], "exceeds"),
        (["ct", "ct.nii.gz"], "Abnormal. Left thoracic curve, T8 to L2"),
    ):
        assert expected in subprocess.check_output([installed, *words, "--out", "out"], text=True, **alone(tmp_path))
    port = free_port()
    command = [installed, "serve", "--no-worker", "--port", port]
    with (
        serving(command, port, tmp_path / "log", **alone(tmp_path)),
        chromium() as browser,
        browser_page(browser, f"http://127.0.0.1:{port}") as page,
    ):
        page.goto("/workers")
        expect(page.get_by_text("No worker is alive")).to_be_visible()


@pytest.mark.parametrize("installed", ["wheel"], indirect=True)
def test_the_demo_loads_and_fills_every_page(installed, tmp_path):
    port, log = free_port(), tmp_path / "log"
    with (
        serving([installed, "serve", "--port", port], port, log, **alone(tmp_path)),
        chromium() as browser,
        browser_page(browser, f"http://127.0.0.1:{port}") as page,
    ):
        page.goto("/")
        expect(page.get_by_text("not a certified medical device")).to_be_visible()
        click(page, "Load the demo cohort")
        expect(finding(page, "L4-L5")).to_contain_text("Exceeds")
        expect(page.get_by_text("Simulated", exact=True)).to_be_visible()
        expect(page.locator("polygon[data-level]")).to_have_count(6)
        screenshot(page, "demo-clip")
        open_dialog(page, "Measurements")
        expect(page.get_by_text("Errors against the truth")).to_be_visible()
        page.goto("/")
        # The demo has 21 studies, which is one more than a page holds.
        expect(page.get_by_role("button", name="Page 2")).to_be_visible()
        expect(page.get_by_text("To review", exact=True)).to_have_count(20)
        screenshot(page, "worklist")
        click(page, "demo-film-pair", "row")
        expect(finding(page, "L4-L5 slides")).to_contain_text("Exceeds")
        screenshot(page, "demo-films")
        click(page, "Worklist", "link")
        fill(page, "Patient id contains", "scolio")
        expect(page.get_by_role("link", name="Open")).to_have_count(4)
        click(page, "Open", "link")
        expect(page.get_by_text("Study 16 · 2025-03-01 · Radiographs")).to_be_visible()
        click(page, "Next", "link")
        expect(page.get_by_text("Study 15 ·")).to_be_visible()
        expect(finding(page, "T8 to L2").first).to_contain_text("Abnormal")
        screenshot(page, "demo-scan")
        click(page, "All visits", "link")
        expect(page.get_by_role("row", name="2025-03-01").first).to_contain_text("Progression")
        screenshot(page, "patient")
        tour_the_cohort_pages(page)
        page.goto("/result?study=1")
        sign_and_download(page, "L4 slides on L5.")
        screenshot(page, "demo-signed")
    assert "Traceback" not in log.read_text(), log.read_text()
