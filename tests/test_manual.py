"""The manual's samples run, its reference is whole, and its links lead somewhere."""

import re

import numpy as np
import pytest
from pypdf import PdfReader

import spinetrace
from analysis.workflows.api.site import Pacs, Site
from analysis.workflows.importing import demo
from tests.files import read_table, write_boxes, write_ct_series, write_dicom, write_film
from tests.servers import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("analysis/networks/weights/*.md")]


def run_samples(page):
    names = {}
    for sample in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL):
        exec(sample, names)
    return names


def test_the_tutorial_and_the_reference_run(clip, curved_phantom, pair, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The installed package's test loads the whole demo. The samples need only its clips.
    monkeypatch.setattr(demo, "SCANS", demo.SCANS[:1])
    tutorial = run_samples("tutorial.md")
    report = PdfReader(next(tmp_path.glob("report/*.pdf"))).pages[0].extract_text()
    assert "A. Reader" in report and "L4 slides on L5." in report
    segments = tutorial["store"].result(tutorial["first"].id).segments
    assert list(segments.loc[segments["finding"] == "exceeds", "segment"]) == ["L4-L5"]
    assert read_table((tmp_path / "tables" / "segments.csv").read_bytes())["patient"].nunique() == 13

    write_dicom(tmp_path / "clip.dcm", np.array(list(clip.cine.frames)))
    write_boxes(tmp_path / "boxes.csv", clip.truth.boxes_on(0))
    write_ct_series(tmp_path / "series", curved_phantom.volume.hu, PixelSpacing=[2, 2])
    for name, film in zip(("flexion", "extension"), pair.films, strict=True):
        write_film(tmp_path / f"{name}.dcm", film)
    reference = run_samples("python.md")
    assert "exceeds" in set(reference["motion"].segments["finding"])
    assert "exceeds" in set(reference["pair"].segments["finding"])
    assert "abnormal" in set(reference["scan"].angles["finding"])
    assert reference["store"].study(reference["imported"].study_id).status == "signed"


@pytest.mark.parametrize("holder", [spinetrace, spinetrace.Store, spinetrace.Cohort, spinetrace.Results, Site, Pacs])
def test_the_reference_names_everything_public(holder):
    named = set(re.findall(r"`(?:spinetrace\.)?(\w+)", (ROOT / "docs" / "python.md").read_text("utf-8")))
    assert {name for name in dir(holder) if not name.startswith("_")} <= named


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []
