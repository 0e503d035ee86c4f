import zipfile

import pandas as pd
from playwright.sync_api import expect
from pypdf import PdfReader

from tests.browser import choose, click, download, fill, go, screenshot, settle
from tests.cohorts import bend_boxes, store_bend
from tests.files import write_boxes, write_video


def test_a_manifest_becomes_a_downloaded_table(page, clip, tmp_path):
    (folder := tmp_path / "trial").mkdir()
    frames = list(clip.cine.frames)
    write_video(folder / "a.mkv", frames)
    write_video(folder / "b.mkv", frames[:-1])
    write_boxes(folder / "boxes.csv", clip.truth.boxes_on(0)[3:5])
    rows = [
        "patient;cohort;file;boxes;calibration;age",
        "007;Trial;a.mkv;boxes.csv;0,7;61",
        "=B;Trial;b.mkv;boxes.csv;0,7;48",
    ]
    (folder / "manifest.csv").write_text("\n".join([*rows, "C;Trial;absent.mkv;;;50"]))
    page.goto("/manifest")
    page.locator("input[type=file]").set_input_files(folder / "manifest.csv")
    fill(page, "The folder that its paths start from", folder)
    expect(page.get_by_text("2 of 3 rows match.")).to_be_visible()
    screenshot(page, "manifest")
    click(page, "Import 2 rows")
    click(page, "Go to the cohort")
    expect(page.get_by_test_id("stMetric").filter(has_text="To review")).to_contain_text("2")
    settle(page)
    with zipfile.ZipFile(download(page, "Export as CSV").path()) as archive:
        segments, patients = (pd.read_csv(archive.open(f"{name}.csv"), dtype=str) for name in ("segments", "patients"))
    assert segments[["patient", "segment", "finding"]].to_numpy().tolist() == [
        ["007", "L4-L5", "exceeds"],
        ["'=B", "L4-L5", "exceeds"],
    ]
    assert patients["age"].tolist() == ["61", "48"]
    report = PdfReader(download(page, "Cohort report").path()).pages[0].extract_text()
    assert "held 2 studies" in report
    go(page, "Cohorts", "Diagnosis and agreement")
    expect(page.get_by_text("Too few patients")).to_be_visible()
    go(page, "Site", "Workers and jobs")
    expect(page.get_by_role("cell", name="The queue")).to_be_visible()
    screenshot(page, "workers")

    page.goto("/patient?study=1")
    click(page, "Delete this patient")
    fill(page, "Type the patient's id", "007")
    click(page, "Delete for good")
    expect(page.get_by_role("link", name="Open")).to_have_count(1)


def test_a_reload_keeps_the_cohort_whose_tables_and_studies_are_a_click_away(page, store):
    store_bend(store, 0, "other", bend_boxes(30), cohort="A")
    cohort = "B & <i>, ü"
    store_bend(store, 1, "sure", bend_boxes(12), cohort=cohort)
    store_bend(store, 2, "doubted", bend_boxes(12, frames=range(4)), cohort=cohort)
    page.goto("/findings")
    page.get_by_role("button", name="Clear all").click()
    choose(page, "Cohorts", cohort)
    page.keyboard.press("Escape")
    go(page, "Cohorts", "Measures and groups")
    page.reload()
    expect(page.get_by_text(f"{cohort}: 2 studies")).to_be_visible()
    expect(page.get_by_role("button", name="CSV")).to_have_count(2)
    settle(page)
    with page.expect_download() as saved:
        page.get_by_role("button", name="CSV").last.click()
    assert saved.value.suggested_filename == "B-i-ü-Fluoroscopy-summary-rotation_range_deg.csv"
    assert pd.read_csv(saved.value.path())[["patients", "left_out"]].to_numpy().tolist() == [[1, 1], [1, 1]]
    assert "Rotation range (°)" in download(page, "SVG").path().read_text("utf-8")

    go(page, "Cohorts", "Contact sheet")
    expect(page.locator(".thumbnail img")).to_have_count(2)
    screenshot(page, "contact-sheet")
    page.locator(".thumbnail img").first.click(force=True)
    expect(page.get_by_role("heading", name="doubted")).to_be_visible()
    page.go_back()
    expect(page.get_by_text(f"{cohort}: 2 studies")).to_be_visible()
