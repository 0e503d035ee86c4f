import re
import shutil

import pytest
from playwright.sync_api import expect

from analysis.workflows.options import TrackOptions
from analysis.workflows.records.studies import get_run, marks_of
from analysis.workflows.review.remeasuring import remeasure
from db.store import User
from tests.browser import PICTURES, click, drag, fill, place_of, screenshot, settle, sign_and_download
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
        page.get_by_text("Tables of boxes").click()
        page.locator("input[type=file]").nth(1).set_input_files(boxes)
        expect(page.get_by_test_id("stFileChip")).to_have_count(2)
        expect(page.get_by_test_id("stFileChipIconSpinner")).to_have_count(0)
        settle(page)
    page.get_by_test_id("stMain").get_by_role("button", name="Import", exact=True).click()


def test_the_real_neck_clip_goes_from_upload_to_curves(page, shared_data):
    upload(page, shared_data / "xray" / "neck-swallow.avi", "neck", shared_data / "xray" / "neck-swallow-boxes.csv")
    expect(page.get_by_role("cell", name="C4-C5").first).to_be_visible()
    expect(page.locator(".boxes g[data-level]")).to_have_count(4)
    expect(page.locator(".screen image")).to_have_attribute("href", re.compile("^data:image/jpeg"))
    expect(page.locator("[data-ready]")).to_be_visible()
    click(page, "Step on")
    expect(page.locator(".viewer output")).to_have_text("Frame 1")
    click(page, "Play")
    expect(page.locator(".viewer output")).not_to_have_text("Frame 1")
    screenshot(page, "neck")
    click(page, "Curves", "tab")
    expect(page.locator(".scatterlayer .trace")).to_have_count(6)
    click(page, "Sign and download", "tab")
    with page.expect_download() as download:
        click(page, "trajectory.csv")
    assert len(download.value.path().read_text().splitlines()) == 1 + 246 * 4


def test_the_real_chest_series_is_measured_corrected_and_signed(page, shared_data):
    upload(page, shared_data / "dicom" / "ct-chest", "chest", folder=True)
    expect(page.get_by_role("cell", name="Cobb").first).to_be_visible()
    expect(page.get_by_text("RMSE").first).to_be_visible()
    coronal = page.get_by_label("Coronal view")
    expect(page.get_by_label("Axial view").locator("image")).to_be_attached()
    settle(page)
    screenshot(page, "chest")
    (x, top), (_, bottom) = (place_of(coronal.locator(f"[data-level={level}]")) for level in ("T4", "T9"))
    click(page, "Draw a Cobb angle")
    drag(page, coronal, [x - 30, top - 5], [x + 30, top - 15])
    drag(page, coronal, [x - 30, bottom + 5], [x + 30, bottom + 15])
    expect(page.get_by_role("row", name="Drawn by the reader")).to_contain_text(re.compile(r"T4 to T9.*left1[89]\.\d°"))
    settle(page)
    click(page, "Measure Cobb")
    expect(page.get_by_text("Choose both end vertebrae")).to_be_visible()
    click(page, "Set the names")
    expect(page.get_by_text("The level names are uncertain")).to_have_count(0)
    settle(page)
    coronal.scroll_into_view_if_needed()
    screenshot(page, "chest-views")
    click(page, "Curve and 3-D", "tab")
    expect(page.locator(".scatterlayer .trace")).to_have_count(4)
    page.locator(".js-plotly-plot").last.scroll_into_view_if_needed()
    screenshot(page, "chest-3d")
    sign_and_download(page, "A mild curve.").save_as(PICTURES / "chest.pdf")


def test_a_clip_is_marked_corrected_and_signed(page, clip, store, tmp_path):
    patient = "**b** <i>x</i> :smile: ![a](b) $x$"
    write_video(tmp_path / "clip.mkv", list(clip.cine.frames))
    upload(page, shutil.make_archive(tmp_path / "disc", "zip", tmp_path, "clip.mkv"), patient)
    expect(page.get_by_role("row", name="L2-L3").first).to_contain_text("Exceeds")
    expect(page.get_by_text(re.compile("Marked automatically: .*L1, L2, L3, L4, L5, S1")).first).to_be_visible()
    assert page.get_by_role("heading").inner_text().replace("\u2060", "") == f"Patient {patient}"
    screenshot(page, "automatic")
    click(page, "Boxes and tracker")
    picture = page.get_by_label("The frame to mark")
    marked = page.locator(".boxes g.move")
    automatic = marks_of(store, 1)
    expect(marked).to_have_count(len(automatic))
    settle(page)
    frame = automatic[0].frame
    _, upper, middle, lower, *_ = clip.truth.boxes_on(frame)
    next_name = page.get_by_role("combobox", name="Level", exact=True)
    picture.press("PageUp")
    expect(page.locator(".boxes g[data-level=S1]")).to_have_count(0)
    click(page, "Undo")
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
    page.get_by_role("button", name="Track", exact=True).click()
    expect(page.get_by_role("row", name="L2-L3").first).to_contain_text("Exceeds")
    expect(page.get_by_text("Marked automatically: L2, L3. A reader marked L4.").first).to_be_visible()
    marks, run = marks_of(store, 2), get_run(store, 2)
    assert [(box.level, box.source) for box in marks] == [("L2", "automatic"), ("L3", "automatic"), ("L4", "reader")]
    assert [*marks[0].pose[:2], *marks[1].pose[:2]] == pytest.approx([*upper.pose[:2], *middle.pose[:2]], abs=3)
    assert marks[2].size_px == pytest.approx(lower.size_px, abs=3)
    assert marks[2].angle_deg == pytest.approx(-5.7, abs=1)
    assert (run.pixel_mm, run.calibration_source) == (pytest.approx(0.7, abs=0.01), "measured with a ruler")

    click(page, "Full flexion")
    expect(page.locator(".viewer output")).to_have_text(re.compile("Frame 1[0-4]"))
    screenshot(page, "player")
    click(page, "Correct this frame")
    expect(page.locator(".tracked")).to_have_count(3)
    settle(page)
    centre = clip.truth.poses[12, 2, :2]
    drag(page, picture, centre, centre + [2, 0])
    page.get_by_role("button", name="Track", exact=True).click()
    expect(page.get_by_role("row", name="L2-L3").first).to_contain_text("Exceeds")
    assert [(box.frame != frame, box.is_outline) for box in marks_of(store, 3) if box.level == "L3"] == [(0, 0), (1, 1)]

    settle(page)
    remeasure(store.acting_as(User("Another")), 3, TrackOptions(pixel_mm=0.7, anterior="left"))
    click(page, "Criteria and scale", "tab")
    click(page, "Judge again")
    expect(page.get_by_text("Nothing was saved, because the study has a newer run")).to_be_visible()
    click(page, "Show the newest run")
    settle(page)
    sign_and_download(page, "Turns too far.").save_as(PICTURES / "clip.pdf")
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
