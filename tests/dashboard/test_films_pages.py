"""Films in a real browser: from the upload to a signed report, with a hurried reader's corrections."""

import shutil

import cv2
import pytest
from playwright.sync_api import expect

import spinetrace
from analysis.workflows.records.studies import current_run, runs_of
from tests.browser import (
    PICTURES,
    click,
    drag,
    finding,
    headline,
    open_dialog,
    place_of,
    press,
    saved,
    screenshot,
    settle,
    sign_and_download,
)
from tests.files import write_film


def test_a_pair_is_uploaded_blinked_corrected_and_signed(page, store, pair, tmp_path):
    page.goto("/import")
    files = [write_film(tmp_path / f"{series}.dcm", film, series) for series, film in enumerate(pair.films, 1)]
    page.locator("input[type=file]").set_input_files(files)
    expect(page.get_by_text("Film 2:")).to_be_visible()
    settle(page)
    screenshot(page, "import-films")
    press(page, "Import")
    expect(headline(page)).to_contain_text("L4-L5 slides")
    settle(page)
    screenshot(page, "films-pair")

    click(page, "Blink")
    expect(page.get_by_role("button", name="Film 2: lateral, extension")).to_have_attribute("aria-pressed", "true")
    expect(page.locator(".placed")).not_to_have_attribute("transform", "matrix(1 0 0 1 0 0)")
    page.screenshot(path=PICTURES / "films-blink.png")
    click(page, "Blink")

    # The second drag does not wait for the first to be saved.
    press(page, "Correct")
    screen = page.locator(".screen")
    corners = [place_of(page.locator(f"circle[data-corner={level}]").nth(2)) for level in ("L3", "L4")]
    for (x, y), wait in zip(corners, (False, True), strict=True):
        drag(page, screen, (x, y), (x - 14, y), wait=wait)
    saved(page)
    assert [run.change for run in runs_of(store, 1)[:2]] == ["Moved L4 on film 1", "Moved L3 on film 1"]
    expect(finding(page, "L3-L4 on film")).to_contain_text("a slip of")
    screenshot(page, "films-corrected")
    assert place_of(page.locator("circle[data-corner=L3]").nth(2))[0] < corners[0][0] - 12

    click(page, "Add or rename bodies")
    expect(page.locator(".boxes g[data-level=L4]")).to_be_visible()
    page.get_by_text("Film 2", exact=True).click()
    settle(page)
    screenshot(page, "films-marking")
    press(page, "Measure")
    expect(finding(page, "L4-L5 slides")).to_be_visible()
    shutil.copy(sign_and_download(page, "L4 slides.").path(), PICTURES / "films-report.pdf")


def test_real_films_get_a_posture_a_ruler_and_hips_and_lie_side_by_side(page, store, shared_data, tmp_path):
    site = spinetrace.open_store()
    frontal = shared_data / "films" / "ap" / "ap-051.jpg"
    cv2.imwrite(str(tmp_path / "later.png"), cv2.resize(cv2.imread(str(frontal)), None, fx=1.25, fy=1.1))
    lateral = shared_data / "films" / "lateral" / "lat-13.jpg"
    site.import_study([frontal, lateral], patient="A", cohort="C", date="2024-01-01")
    site.import_study(tmp_path / "later.png", patient="A", cohort="C", date="2025-01-01", posture="standing")
    page.goto("/result?study=1")
    expect(finding(page, "Right thoracic curve").first).to_be_visible()
    expect(page.locator("polygon[data-level=T8]")).to_be_visible()
    screenshot(page, "films-frontal")

    screen = page.locator(".screen")
    press(page, "Correct")
    click(page, "Ruler")
    click(page, "Zoom out")
    drag(page, screen, (200, 260), (200, 760))
    page.get_by_label("The ruler's true length").fill("477")
    page.keyboard.press("Enter")
    saved(page)
    assert site.result(1).films["pixel_mm"][0] == pytest.approx(477 / 500, rel=0.01)

    click(page, "Film 2")
    x, y = place_of(page.locator("circle[data-corner=S1]").first)
    length = site.result(1).marks["width_px"].iloc[-1]
    for below, sign in ((-3, "No femoral heads can lie there"), (2.3, "pelvic incidence")):
        click(page, "Femoral heads")
        for offset in (-0.1, 0.1):
            point = (x + offset * length, y + below * length)
            drag(page, screen, point, point)
        expect(page.get_by_text(sign).first).to_be_visible()
    screenshot(page, "films-lateral")

    open_dialog(page, "Settings")
    page.get_by_role("combobox", name="Posture").first.click()
    page.get_by_role("combobox", name="Posture").first.fill("Standing")
    page.get_by_role("option", name="Standing").click()
    settle(page)
    screenshot(page, "films-stating")
    click(page, "Apply")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert current_run(store, 1).change == "Film 1: posture standing"
    click(page, "All visits", "link")
    expect(page.get_by_text("Each coronal curve. Radiographs, standing")).to_be_visible()
    expect(page.get_by_test_id("stImage")).to_have_count(3)
    expect(page.get_by_role("cell", name="Baseline").first).to_be_visible()
    screenshot(page, "films-patient")
