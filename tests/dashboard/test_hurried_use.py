"""The pages, used as a hurried person would."""

import getpass
import re
from datetime import date

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from analysis.workflows.home import open_store
from analysis.workflows.importing.filing import Filing
from analysis.workflows.importing.storing import import_study
from analysis.workflows.jobs.waiting import finish
from analysis.workflows.records.studies import get_study, runs_of
from analysis.workflows.records.worklist import find_studies
from analysis.workflows.review.deleting import delete_patient
from tests.browser import (
    browser_page,
    click,
    drag,
    fill,
    go,
    open_dialog,
    place_of,
    press,
    saved,
    screenshot,
    settle,
    view_of,
)
from tests.cohorts import bend_boxes, insert_rows, noise_clip, store_bend, study_row
from tests.files import write_dicom, write_video
from tests.servers import postgres_server, wait_until


def test_quick_corrections_of_a_scan_all_count_and_can_be_undone(store, curved_phantom, page):
    finish(store, import_study(store, curved_phantom.volume, Filing("B", "C")).run_id)
    page.goto("/result?study=1")
    coronal = page.get_by_label("Coronal view")
    expect(coronal.locator("[data-level=L1]")).to_be_visible()
    settle(page)
    coronal.locator("[data-level=L1]").hover()
    expect(page.locator(".density")).to_contain_text("About")
    shown_hu = int(re.search(r"-?\d+", page.locator(".density").inner_text())[0])
    column, row, layer = curved_phantom.volume.to_voxels(curved_phantom.centres_mm[[7]])[0].round().astype(int)
    true_hu = curved_phantom.volume.hu[layer - 1 : layer + 2, row - 1 : row + 2, column - 1 : column + 2].mean()
    assert shown_hu == pytest.approx(true_hu, abs=40)
    for key in "c+wi":
        page.keyboard.press(key)
    zoomed = view_of(page)
    for level in ("T9", "L1", "L3"):
        x, y = place_of(coronal.locator(f"[data-level={level}]"))
        drag(page, coronal, [x, y], [x + 3, y], wait=False)
    wait_until(lambda: len(runs_of(store, 1)) == 4)
    assert [run.change for run in runs_of(store, 1)[:3]] == ["Moved L3", "Moved L1", "Moved T9"]
    saved(page)
    page.keyboard.press("Control+z")
    saved(page)
    assert runs_of(store, 1)[0].change == "Went back to run 3"
    assert view_of(page) == zoomed
    expect(page.get_by_label("Window")).to_have_value("Cancellous bone")
    open_dialog(page, "Settings")
    click(page, "Analyse again")
    page.get_by_role("button", name="Analyse", exact=True).click()
    expect(page.get_by_text("would drop its corrections")).to_be_visible()
    screenshot(page, "corrected-scan")
    assert (len(runs_of(store, 1)), runs_of(store, 1)[0].author) == (5, getpass.getuser())


def test_notes_boxes_and_details_outlast_the_page(store, page):
    store_bend(store, 0, "A", bend_boxes(12), visit_date=date(2025, 1, 1))
    import_study(store, noise_clip(1), Filing("B", "C"))
    page.goto("/result?study=1")
    page.get_by_role("textbox", name="Notes for the report").fill("Half a thought")
    click(page, "Previous", "link")
    picture = page.get_by_label("The frame to mark")
    expect(picture).to_be_visible()
    settle(page)
    drag(page, picture, [25, 60], [75, 85])
    page.goto("/result?study=1")
    expect(page.get_by_role("textbox", name="Notes for the report")).to_have_value("Half a thought")
    page.goto("/mark?study=2")
    expect(page.locator(".boxes g[data-level=L1]")).to_have_count(1)
    click(page, "Discard my changes")
    expect(page.get_by_text("Nothing is marked yet")).to_be_visible()

    click(page, "More")
    click(page, "Correct the details", "menuitem")
    fill(page, "Patient id", "A")
    screenshot(page, "details")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", name="Patient A")).to_be_visible()
    assert get_study(store, 2).patient_id == get_study(store, 1).patient_id
    settle(page)
    click(page, "More")
    click(page, "Blank part", "menuitem")
    page.get_by_role("slider", name="Top").press("PageUp")
    settle(page)
    screenshot(page, "blank")
    click(page, "Blank for good")
    assert wait_until(lambda: get_study(store, 2).image.masks)[0][:3] == [0, 0, 100]


def test_the_worklist_loses_no_click_and_a_double_click_signs_one_study(store, page):
    for number in range(3):
        store_bend(store, number, f"P{number}", bend_boxes(25))
    others = [study_row(number, 1) for number in range(4, 24)]
    insert_rows(store, studies=others)
    page.goto("/")
    click(page, "Page 2")
    row = page.get_by_role("row", name="P1")
    expect(row).to_contain_text("L3-L4 slides 30.0% of its depth, over the 15% limit. And 1 more is flagged.")
    row.hover()
    page.mouse.down()
    # A new study pushes every row down, and the list is refreshed while the button is held.
    insert_rows(store, studies=[study_row(24, 1)])
    page.wait_for_timeout(4500)
    page.mouse.up()
    expect(page.get_by_role("heading", name="Patient P1")).to_be_visible()

    # The wheel steps through the clip only while the page has nothing to scroll.
    page.get_by_label("The clip").hover()
    page.mouse.wheel(0, 120)
    expect(page.locator(".position")).to_have_text("Frame 1")
    page.set_viewport_size({"width": 1366, "height": 400})
    settle(page)
    page.get_by_label("The clip").hover(position={"x": 50, "y": 50})
    page.mouse.wheel(0, 120)
    wait_until(lambda: page.locator(".stMain").evaluate("main => main.scrollTop"), 20)
    expect(page.locator(".position")).to_have_text("Frame 1")
    page.set_viewport_size({"width": 1366, "height": 768})
    page.keyboard.press("f")
    expect(page.locator(".viewer:fullscreen .whose")).to_have_text("Patient P1")
    page.keyboard.press("f")

    page.get_by_role("button", name="Sign and next").dblclick(delay=150)
    expect(page.get_by_role("heading", name="Patient P0")).to_be_visible()
    settle(page)
    assert find_studies(store, statuses=["signed"]) == [2]
    click(page, "Worklist", "link")
    expect(page.get_by_role("row", name="P1")).to_contain_text("Signed")


def test_dropped_studies_are_sorted_confirmed_and_imported(monkeypatch, store, request, tmp_path):
    monkeypatch.setenv("SPINETRACE_NO_WORKER", "1")
    store_bend(store, 9, "B", bend_boxes(12), cohort="Elsewhere")
    clips = [np.array(list(noise_clip(seed).frames)) for seed in range(4)]
    write_video(tmp_path / "bend.mkv", list(clips[3]))
    files = [
        write_dicom(tmp_path / "a", clips[0], PatientID="A", StudyDate="20260102"),
        write_dicom(tmp_path / "b", clips[1], PatientID="B"),
        write_dicom(tmp_path / "c", clips[2], PatientID="C", Modality="MR"),
        tmp_path / "bend.mkv",
    ]
    page = request.getfixturevalue("page")
    page.goto("/import")
    page.locator("input[type=file]").set_input_files(files)
    expect(page.get_by_text("2026-01-02 · Fluoroscopy · 1 file")).to_be_visible()
    expect(page.get_by_text("bend.mkv, a video")).to_be_visible()
    expect(page.get_by_role("cell", name="The objects are MR")).to_be_visible()
    settle(page)
    screenshot(page, "import-many")
    press(page, "Import")
    expect(page.get_by_text("Give a patient id")).to_be_visible()
    page.get_by_text("Yes, the same person").click()
    page.get_by_role("textbox", name="Patient id of study 4").fill("D")
    screenshot(page, "import-many-asked")
    press(page, "Import")
    expect(page.get_by_role("heading", name="Worklist")).to_be_visible()
    studies = [get_study(store, number) for number in sorted(find_studies(store))]
    assert [(one.patient.code, one.visit_date) for one in studies] == [
        ("B", None),
        ("A", date(2026, 1, 2)),
        ("B", None),
        ("D", None),
    ]
    assert studies[0].patient_id == studies[2].patient_id


def test_another_clip_at_the_same_path_is_looked_at_afresh(store, page, tmp_path):
    path = write_dicom(tmp_path / "export" / "clip", np.array(list(noise_clip(0).frames)))
    named = np.array(list(noise_clip(1).frames))
    for frame in named[:3]:
        cv2.putText(frame, "ZZYZX", (4, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,))
    page.goto("/import")
    for cohort, found in (("C", "No burned-in text was found"), ("D", "Blank the burned-in text")):
        page.get_by_text("A path on this machine").click()
        fill(page, "A file, folder or zip", path)
        expect(page.get_by_text(found)).to_be_visible()
        fill(page, "Patient id", "007")
        fill(page, "Cohort", cohort)
        press(page, "Import")
        if cohort == "D":
            page.get_by_text("No, another person").click()
            screenshot(page, "same-patient")
            press(page, "Import")
        expect(page.get_by_label("The frame to mark")).to_be_visible()
        write_dicom(path, named)
        go(page, "Import", "Studies")
    first, second = get_study(store, 1), get_study(store, 2)
    assert (first.image.masks, bool(second.image.masks), first.patient_id == second.patient_id) == ([], True, False)


def test_an_open_page_outlasts_a_database_restart_and_a_deletion(monkeypatch, browser, request):
    with postgres_server() as postgres:
        monkeypatch.setenv("SPINETRACE_DATABASE_URL", postgres.new_database())
        monkeypatch.setenv("SPINETRACE_NO_WORKER", "1")
        store_bend(store := open_store(), 0, "Zzyzx", bend_boxes(12))
        with browser_page(browser, request.getfixturevalue("server")) as page:
            page.goto("/")
            expect(page.get_by_text("Zzyzx")).to_be_visible()
            postgres.crash()
            try:
                expect(page.get_by_text("The database cannot be reached")).to_be_visible()
                screenshot(page, "outage")
            finally:
                postgres.start()
            expect(page.get_by_text("The database cannot be reached")).to_have_count(0)
            page.goto("/result?study=1")
            expect(page.locator("[data-ready]")).to_be_visible()
            settle(page)
            delete_patient(store, 1)
            press(page, "Sign")
            expect(page.get_by_text("Its patient may have been deleted")).to_be_visible()
            click(page, "Go to the worklist", "link")
            expect(page.get_by_text("There are no studies yet")).to_be_visible()
        store.engine.dispose()
