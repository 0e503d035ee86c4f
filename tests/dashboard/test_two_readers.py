"""Two readers, and two tabs, signed in at a real provider and behind a real HTTPS proxy."""

import os
import re
import sys

import pytest
from playwright.sync_api import expect

from analysis.workflows.importing.filing import Filing
from analysis.workflows.importing.storing import import_study
from analysis.workflows.jobs.waiting import finish
from analysis.workflows.records.studies import get_run, marks_of, runs_of
from analysis.workflows.site.roles import give_role
from tests.browser import browser_page, click, drag, finding, press, screenshot, settle
from tests.cohorts import bend_boxes, store_bend
from tests.provider import provider, sign_in
from tests.servers import free_port, https_proxy, serving

STALE = "Nothing was saved, because the study has a newer run"


@pytest.fixture
def site(store, tmp_path):
    port, proxy_port, log = free_port(), free_port(), tmp_path / "log"
    address = f"https://127.0.0.1:{proxy_port}"
    with provider(tmp_path / "provider", address, ["first", "second"]) as settings:
        (store.home / "sign-in.toml").write_text(settings)
        command = [sys.executable, "-m", "analysis.cli", "serve", "--no-worker", "--port", port]
        with (
            serving(command, port, log, env=os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"}),
            https_proxy(tmp_path / "proxy", proxy_port, port),
        ):
            yield address
    assert "Traceback" not in log.read_text(), log.read_text()


def arrive(store, page, name, number):
    page.goto("/")
    sign_in(page, name)
    expect(page.get_by_text("have no role yet")).to_be_visible()
    give_role(store, number, "clinician")
    page.goto("/result?study=1")
    expect(finding(page, "L4-L5")).to_be_visible()
    settle(page)


def move(page, box):
    drag(page, page.get_by_label("The frame to mark"), box.pose[:2], box.pose[:2] + [3, 0])


def test_neither_reader_undoes_or_signs_what_they_have_not_seen(store, clip, site, browser):
    boxes = clip.truth.boxes_on(0)[1:5]
    finish(store, import_study(store, clip.cine, Filing("A", "C", boxes)).run_id)
    with browser_page(browser, site) as first, browser_page(browser, site) as second:
        arrive(store, first, "first", 1)
        arrive(store, second, "second", 2)
        for page, box in ((first, boxes[2]), (second, boxes[0])):
            press(page, "Correct")
            click(page, "Add or rename bodies")
            expect(page.get_by_label("The frame to mark")).to_be_visible()
            settle(page)
            move(page, box)
        press(first, "Measure")
        expect(first.locator(".status")).to_contain_text("Corrected by hand")
        press(second, "Measure")
        expect(second.get_by_text(re.compile(f"{STALE}.*first.*Moved L4 on frame 0"))).to_be_visible()
        settle(second)
        screenshot(second, "two-readers-boxes")
        assert len(runs_of(store, 1)) == 2
        expect(finding(first, "L4-L5")).to_be_visible()
        first.get_by_role("textbox", name="Notes for the report").fill("Read on run 2.")
        first.keyboard.press("Tab")
        settle(first)
        press(second, "Measure")
        expect(second.locator(".status")).to_contain_text("Corrected by hand")
        moved = [new.level for old, new in zip(boxes, marks_of(store, 3), strict=True) if new.x_px > old.x_px + 1]
        assert (moved, get_run(store, 3).change) == (["L2", "L4"], "Moved L2 on frame 0")

        press(first, "Sign")
        expect(first.get_by_text(STALE)).to_be_visible()
        expect(first.get_by_role("button", name="Sign and next")).to_have_count(0)
        settle(first)
        assert not any(run.signature for run in runs_of(store, 1))
        screenshot(first, "two-readers-result")
        click(first, "Show the newest run")
        expect(first.get_by_text("is superseded")).to_have_count(0)
        settle(first)
        press(first, "Sign")
        expect(first.get_by_text("A change makes an amendment")).to_be_visible()
    signature = get_run(store, 3).signature
    assert (signature.signer, signature.notes) == ("first (user 1)", "Read on run 2.")


def test_signing_out_ends_the_other_tab_and_the_old_cookie(store, site, browser, tmp_path):
    store_bend(store, 0, "Zzyzx", bend_boxes(25))
    (tmp_path / "letter.dcm").write_text("Dear colleague")
    with browser_page(browser, site) as page:
        arrive(store, page, "first", 1)
        other, cookies = page.context.new_page(), page.context.cookies()
        other.goto("/result?study=1")
        expect(finding(other, "L4-L5")).to_be_visible()
        settle(other)
        page.goto("/import")
        with page.expect_request(re.compile("upload_file")) as upload:
            page.locator("input[type=file]").set_input_files(tmp_path / "letter.dcm")
        expect(page.get_by_text("No readable image was found")).to_be_visible()
        click(page, "Sign out")
        expect(page.get_by_text("Sign in to Spinetrace")).to_be_visible()

        press(other, "Sign")
        expect(other.get_by_text("Sign in to Spinetrace")).to_be_visible()
        expect(other.get_by_text("Zzyzx")).to_have_count(0)
        assert get_run(store, 1).signature is None
        page.context.add_cookies(cookies)
        assert "Only a clinician" in page.request.put(upload.value.url, data="more").text()
        page.goto("/result?study=1")
        expect(page.get_by_text("Sign in to Spinetrace")).to_be_visible()
        sign_in(page, "first")
        expect(page.get_by_role("heading", name="Patient Zzyzx")).to_be_visible()
