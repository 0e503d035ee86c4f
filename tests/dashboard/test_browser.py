import re
import shutil

import pytest
from playwright.sync_api import expect

from analysis.workflows.options import TrackOptions
from analysis.workflows.records.studies import current_run, get_run, marks_of
from analysis.workflows.review.remeasuring import remeasure
from db.store import User
from tests.browser import (
    PICTURES,
    click,
    close_dialog,
    download,
    drag,
    fill,
    finding,
    headline,
    open_dialog,
    place_of,
    press,
    saved,
    screenshot,
    settle,
    sign_and_download,
    view_of,
)
from tests.files import write_video


def upload(page, study, patient, boxes=None, *, folder=False):
    page.goto("/import")
    if folder:
        page.get_by_text("A folder", exact=True).click()
        expect(page.locator("input[webkitdirectory]")).to_have_count(1)
    page.locator("input[type=file]").set_input_files(study)
    expect(page.get_by_text("Size:")).to_be_visible()
    expect(page.get_by_test_id("stFileChipIconSpinner")).to_have_count(0)
    settle(page)
    fill(page, "Patient id", patient)
    screenshot(page, f"import-{'ct' if folder else 'clip'}")
    if boxes:
        page.get_by_text("Scale, criteria and tables").click()
        page.locator("input[type=file]").nth(1).set_input_files(boxes)
        expect(page.get_by_test_id("stFileChip")).to_have_count(2)
        expect(page.get_by_test_id("stFileChipIconSpinner")).to_have_count(0)
        settle(page)
    page.get_by_test_id("stMain").get_by_role("button", name="Import", exact=True).click()


def test_the_real_neck_clip_goes_from_upload_to_curves(page, shared_data):
    upload(page, shared_data / "xray" / "neck-swallow.avi", "neck", shared_data / "xray" / "neck-swallow-boxes.csv")
    expect(finding(page, "C4-C5")).to_be_visible()
    expect(page.locator("polygon[data-level]")).to_have_count(4)
    expect(page.locator(".screen image")).to_have_attribute("href", re.compile("^data:image/jpeg"))
    expect(page.locator("[data-ready]")).to_be_visible()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".position")).to_contain_text("Frame 1,")
    page.keyboard.press("Space")
    expect(page.locator(".position")).not_to_contain_text("Frame 1,")
    screenshot(page, "neck")
    click(page, "Pause")
    expect(page.locator(".chart path")).to_have_count(2 * 3)
    expect(page.get_by_text("Time (s)")).to_have_count(2)
    page.keyboard.press("g")
    expect(page.locator(".chart path")).to_have_count(3 * 4)
    open_dialog(page, "Report")
    for _ in range(2):
        file = download(page, "trajectory.csv", menu="Tables")
        assert file.suggested_filename == "neck_study-1_run-1_trajectory.csv"
        assert len(file.path().read_text().splitlines()) == 1 + 246 * 4


def test_the_real_chest_series_is_measured_corrected_and_signed(page, store, shared_data):
    upload(page, shared_data / "dicom" / "ct-chest", "chest", folder=True)
    coronal = page.get_by_label("Coronal view")
    expect(coronal.locator("[data-level=T4]")).to_be_visible()
    settle(page)
    screenshot(page, "chest")
    (x, top), (_, bottom) = (place_of(coronal.locator(f"[data-level={level}]")) for level in ("T4", "T9"))
    press(page, "Correct")
    click(page, "Draw a Cobb angle")
    drag(page, coronal, [x - 30, top - 5], [x + 30, top - 15])
    drag(page, coronal, [x - 30, bottom + 5], [x + 30, bottom + 15])
    saved(page)
    expect(page.get_by_role("button", name="Remove your coronal angle, T4 to T9")).to_be_visible()
    click(page, "Choose end vertebrae")
    for level in ("T8", "T5"):
        coronal.locator(f"[data-level={level}]").click()
    saved(page)
    assert current_run(store, 1).change == "Chose T5 and T8 as end vertebrae"
    screenshot(page, "chest-views")
    open_dialog(page, "Settings")
    screenshot(page, "chest-settings")
    click(page, "Set the names")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_role("button", name="The names are right")).to_have_count(0)
    open_dialog(page, "Measurements")
    expect(page.get_by_text("RMSE").first).to_be_visible()
    expect(page.get_by_role("row", name="Drawn by the reader")).to_contain_text(re.compile(r"T4 to T9.*left1[89]\.\d°"))
    screenshot(page, "chest-tables")
    page.get_by_text("Show the fitted curve").click()
    expect(page.locator(".scatterlayer .trace")).to_have_count(4)
    page.locator(".js-plotly-plot").last.scroll_into_view_if_needed()
    screenshot(page, "chest-3d")
    close_dialog(page)
    sign_and_download(page, "A mild curve.").save_as(PICTURES / "chest.pdf")


def test_a_clip_is_marked_corrected_and_signed(page, clip, store, tmp_path):
    patient = "**b** <i>x</i> :smile: ![a](b) $x$"
    write_video(tmp_path / "clip.mkv", list(clip.cine.frames))
    upload(page, shutil.make_archive(tmp_path / "disc", "zip", tmp_path, "clip.mkv"), patient)
    expect(finding(page, "L2-L3")).to_contain_text("Exceeds")
    expect(page.get_by_text(re.compile("Marked automatically: .*L1, L2, L3, L4, L5, S1")).first).to_be_visible()
    assert page.get_by_role("heading").inner_text().replace("\u2060", "") == f"Patient {patient}"
    screenshot(page, "automatic")
    press(page, "Correct")
    click(page, "Add or rename bodies")
    picture = page.get_by_label("The frame to mark")
    marked = page.locator(".boxes g.move")
    automatic = marks_of(store, 1)
    expect(marked).to_have_count(len(automatic))
    settle(page)
    frame = automatic[0].frame
    page.get_by_role("slider", name="Frame").fill(str(frame))
    settle(page)
    _, upper, middle, lower, *_ = clip.truth.boxes_on(frame)
    next_name = page.get_by_role("combobox", name="Level", exact=True)
    picture.press("PageUp")
    expect(page.locator(".boxes g[data-level=S1]")).to_have_count(0)
    click(page, "Undo")
    click(page, "Fit")
    for box in (removed := [box for box in automatic if box.level != "L2"]):
        drag(page, picture, box.pose[:2], box.pose[:2], wait=False)
        click(page, "Remove the box")
    expect(next_name).to_have_value(removed[-1].level)
    # One click adds L3, fitted and named from its neighbour.
    drag(page, picture, middle.pose[:2] + 5, middle.pose[:2] + 5)
    expect(marked.last).to_have_attribute("data-level", "L3")
    next_name.select_option("T12")
    drag(page, picture, lower.pose[:2] - lower.size_px / 2, lower.pose[:2] + lower.size_px / 2)
    expect(page.locator(".boxes circle[fill-opacity='0.9']")).to_have_count(4)
    screenshot(page, "snapped")
    click(page, "Unsnap")
    page.get_by_role("combobox", name="Name of the selected box").select_option("L4")
    expect(next_name).to_have_value("L5")
    settle(page)
    drag(page, picture, place_of(page.locator(".knob")), lower.pose[:2] + [100, -10])
    for index in range(4):
        corner = place_of(page.locator(".boxes circle:not(.knob)").nth(index))
        drag(page, picture, corner, [corner[0] + 3 * (index == 0), corner[1]])
    click(page, "Ruler")
    drag(page, picture, [50, 100], [50, 300])
    page.get_by_role("spinbutton", name="true length").fill("140")
    page.keyboard.press("Enter")
    settle(page)
    expect(page.get_by_role("combobox", name="The patient faces")).to_have_value("Left")
    screenshot(page, "mark")
    press(page, "Measure")
    expect(finding(page, "L2-L3")).to_contain_text("Exceeds")
    expect(page.get_by_text("Marked automatically: L2, L3. A reader marked L4.").first).to_be_visible()
    marks, run = marks_of(store, 2), get_run(store, 2)
    assert [(box.level, box.source) for box in marks] == [("L2", "automatic"), ("L3", "automatic"), ("L4", "reader")]
    assert [*marks[0].pose[:2], *marks[1].pose[:2]] == pytest.approx([*upper.pose[:2], *middle.pose[:2]], abs=3)
    assert marks[2].size_px == pytest.approx(lower.size_px, abs=3)
    assert marks[2].angle_deg == pytest.approx(-5.7, abs=1)
    assert (run.pixel_mm, run.calibration_source) == (pytest.approx(0.7, abs=0.01), "measured with a ruler")

    finding(page, "L2-L3").click()
    expect(page.locator(".position")).to_contain_text(re.compile("Frame 1[0-4],"))
    settle(page)
    close_up = view_of(page)
    x, y = place_of(page.locator("circle[data-corner=L3]").first)
    drag(page, page.get_by_label("The clip"), [x, y], [x + 3, y])
    saved(page)
    screenshot(page, "clip-corrected")
    assert view_of(page) == close_up
    assert place_of(page.locator("circle[data-corner=L3]").first) == pytest.approx([x + 3, y], abs=1)
    assert [(box.frame != frame, box.is_outline) for box in marks_of(store, 3) if box.level == "L3"] == [(0, 0), (1, 1)]

    remeasure(store.acting_as(User("Another")), 3, TrackOptions(pixel_mm=0.7, anterior="left"))
    open_dialog(page, "Settings")
    screenshot(page, "clip-settings")
    click(page, "Apply")
    expect(page.get_by_text("Nothing was saved, because the study has a newer run")).to_be_visible()
    screenshot(page, "superseded")
    click(page, "Show the newest run")
    expect(headline(page)).to_contain_text("L2-L3 turns")
    settle(page)
    report = sign_and_download(page, "Turns too far.")
    report.save_as(PICTURES / "clip.pdf")
    assert report.suggested_filename == "b-i-x-i-smile-a-b-x_study-1_run-4_report.pdf"
    expect(page.get_by_role("cell", name="Another")).to_be_visible()
    screenshot(page, "signed")


def test_a_site_defines_its_own_criteria(page):
    page.goto("/criteria")
    page.get_by_role("textbox", name="Name").fill("Ours")
    click(page, "Define")
    expect(page.get_by_role("listitem").filter(has_text="Ours: translation over 15%")).to_be_visible()
    screenshot(page, "criteria")


def test_a_bad_file_gets_a_sentence(page, tmp_path):
    page.emulate_media(color_scheme="dark")
    (tmp_path / "letter.dcm").write_text("Dear colleague")
    page.goto("/import")
    page.get_by_text("A path on this machine").click()
    fill(page, "A file, folder or zip", tmp_path / "letter.dcm")
    expect(page.get_by_text("No readable image was found")).to_be_visible()
    screenshot(page, "refused")
