import re
import shutil

import pytest
from playwright.sync_api import expect

from analysis.workflows.studies import marks_of
from tests.files import write_video


def upload(page, study, patient, boxes=None, *, folder=False):
    page.goto("/import")
    if folder:
        page.get_by_text("A folder").click()
        expect(page.locator("input[webkitdirectory]")).to_have_count(1)
    page.get_by_label("Patient id", exact=True).fill(patient)
    with_files = [(0, study), (1, boxes)] if boxes else [(0, study)]
    for index, path in with_files:
        page.locator("input[type=file]").nth(index).set_input_files(path)
    page.wait_for_load_state("networkidle")
    page.wait_for_timeout(1000)
    expect(page.get_by_test_id("stFileChipIconSpinner")).to_have_count(0)


def submit(page):
    page.get_by_role("button", name="Import", exact=True).click()


def test_the_real_neck_clip_goes_from_upload_to_curves(page, shared_data, screenshot):
    upload(page, shared_data / "xray" / "neck-swallow.avi", "neck", shared_data / "xray" / "neck-swallow-boxes.csv")
    screenshot("import")
    submit(page)
    expect(page.get_by_role("cell", name="C4-C5")).to_be_visible()
    expect(page.locator(".boxes g[data-level]")).to_have_count(4)
    expect(page.locator(".js-plotly-plot").first.locator(".scatterlayer .trace")).to_have_count(6)
    page.get_by_role("button", name="Play").click()
    expect(page.locator(".viewer output")).not_to_have_text("Frame 0")
    screenshot("neck")
    expect(page.locator("svg image")).to_have_attribute("href", re.compile("^data:image/jpeg"))
    with page.expect_download() as download:
        page.get_by_role("button", name="trajectory.csv").click()
    assert len(download.value.path().read_text().splitlines()) == 1 + 246 * 4


def test_the_real_chest_series_goes_from_upload_to_angles(page, shared_data, screenshot):
    upload(page, shared_data / "dicom" / "ct-chest", "chest", folder=True)
    submit(page)
    expect(page.get_by_role("cell", name="Cobb").first).to_be_visible()
    expect(page.get_by_text("RMSE").first).to_be_visible()
    expect(page.get_by_role("cell", name="T6", exact=True).last).to_be_attached()
    expect(page.locator("img[src^='data:image/png']")).to_be_visible()
    expect(page.locator(".scatterlayer .trace")).to_have_count(4)
    screenshot("chest")


def test_boxes_drawn_by_hand_are_tracked(page, clip, store, tmp_path, screenshot):
    patient = "**b** <i>x</i> :smile: ![a](b) $x$"
    write_video(tmp_path / "clip.mkv", list(clip.cine.frames))
    upload(page, shutil.make_archive(tmp_path / "disc", "zip", tmp_path, "clip.mkv"), patient)
    submit(page)
    picture = page.get_by_label("The frame to mark")
    expect(picture).to_be_visible()
    assert page.get_by_role("heading").inner_text().replace("\u2060", "") == f"Patient {patient}"
    page.get_by_label("Level").select_option("L2")

    def drag(start, end):
        scale, left, top = picture.evaluate("svg => { const m = svg.getScreenCTM(); return [m.a, m.e, m.f]; }")
        for action, (x, y) in ((page.mouse.down, start), (page.mouse.up, end)):
            page.mouse.move(left + scale * x, top + scale * y, steps=3)
            action()
        page.wait_for_timeout(500)

    upper, _, lower = boxes = clip.truth.boxes_on(0)[1:4]
    for box in boxes:
        drag(box.pose[:2] - box.size_px / 2, box.pose[:2] + box.size_px / 2)
    knob = [float(page.locator(".knob").get_attribute("cx")), 0]
    drag(lower.pose[:2] + knob, lower.pose[:2] + [100, -10])
    screenshot("mark")
    page.get_by_role("button", name="Track", exact=True).click()
    expect(page.get_by_role("row", name="L2-L3")).to_contain_text("Exceeds")
    marks = marks_of(store, 1)
    assert [box.level for box in marks] == ["L2", "L3", "L4"]
    assert [*marks[0].pose[:2], *marks[0].size_px] == pytest.approx([*upper.pose[:2], *upper.size_px], abs=1)
    assert marks[2].angle_deg == pytest.approx(-5.7, abs=0.7)


def test_an_empty_store_offers_the_demo_and_a_bad_file_gets_a_sentence(page, tmp_path, screenshot):
    (tmp_path / "letter.dcm").write_text("Dear colleague")
    upload(page, tmp_path / "letter.dcm", "A")
    submit(page)
    expect(page.get_by_text("No readable image was found")).to_be_visible()
    page.goto("/")
    expect(page.get_by_text("not a certified medical device")).to_be_visible()
    page.get_by_role("button", name="Load the demo cohort").click()
    expect(page.get_by_role("row", name="L4-L5")).to_contain_text("Exceeds")
    expect(page.get_by_text("This study is simulated")).to_be_visible()
    expect(page.get_by_text("Errors against the truth")).to_be_visible()
    expect(page.locator(".boxes g[data-level]")).to_have_count(6)
    screenshot("demo-clip")
    page.goto("/")
    expect(page.get_by_text("Done", exact=True)).to_have_count(5)
    screenshot("studies")
    page.get_by_role("link", name="Open").nth(1).click()
    expect(page.get_by_role("row", name="T8 to L2").first).to_contain_text("Abnormal")
    screenshot("demo-ct")
