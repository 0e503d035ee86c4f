"""A toy kind of study, whole in this file, goes through the store with no edit anywhere else."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader
from streamlit.testing.v1 import AppTest

import spinetrace
from analysis.errors import InputError
from analysis.imaging.film import Film
from analysis.imaging.image import Calibration
from analysis.measures.catalogue import MM, Measure
from analysis.measures.findings import OF_CURVES, Finding
from analysis.workflows import kinds
from analysis.workflows.results import Result
from analysis.workflows.tables import ResultTable
from tests.servers import ROOT


@dataclass(frozen=True)
class Strips:
    """Pictures of a bright bar."""

    films: tuple[Film, ...]


@dataclass(frozen=True)
class StripOptions:
    limit_mm: float = 10.0


@dataclass(frozen=True)
class Bar:
    posture: Annotated[str, Measure("Posture")]
    length_mm: Annotated[float, Measure("Length", "From end to end", MM, compared=True)]
    finding: Annotated[Finding, Measure("Finding", wording=OF_CURVES)]


BARS = ResultTable("bars", Bar)


class StripKind(kinds.StudyKind):
    name, title = "strips", "Strips"
    study_type, image_type, options_type = Strips, Film, StripOptions
    tables = (BARS,)

    def images_of(self, study):
        return study.films

    def study_from(self, images):
        return Strips(tuple(images))

    def analyse(self, study, request, progress):
        lengths_mm = {film.posture: film.pixels.any(axis=0).sum() * film.calibration.pixel_mm for film in study.films}
        bars = [
            Bar(posture, length_mm, Finding.FLAGGED if length_mm > request.options.limit_mm else Finding.CLEAR)
            for posture, length_mm in lengths_mm.items()
        ]
        return Result(rows={BARS: bars})


def strip(length_px, pixel_mm, posture):
    pixels = np.zeros((40, 60 + length_px), np.uint8)
    pixels[18:22, 5 : 5 + length_px] = 200
    return Film(pixels, Calibration(pixel_mm, "given by the user"), "frontal", posture)


@pytest.fixture
def site(store, monkeypatch):
    monkeypatch.setattr(kinds, "_registered", {})
    kinds.register(StripKind())
    site = spinetrace.open_store()
    study = Strips((strip(16, 0.5, "lying"), strip(30, 0.4, "standing")))
    site.import_study(study, patient="A", cohort="Toys", limit_mm=9.0)
    return site


def test_it_is_imported_analysed_listed_and_exported(site, tmp_path):
    (study,) = site.studies()
    assert (study.kind, study.status, study.finding) == ("strips", "to review", Finding.FLAGGED)
    assert [(one.columns, one.posture, one.pixel_mm) for one in study.images] == [
        (76, "lying", 0.5),
        (90, "standing", 0.4),
    ]
    expected = [["lying", 8.0, "normal"], ["standing", 12.0, "abnormal"]]
    assert site.result(1).bars.to_numpy().tolist() == expected
    site.cohort("Toys").export(tmp_path / "out")
    assert pd.read_csv(tmp_path / "out" / "bars.csv")[list(BARS.measures)].to_numpy().tolist() == expected
    assert "bars,length_mm,mm,From end to end" in (tmp_path / "out" / "dictionary.csv").read_text()


def test_it_is_reviewed_summed_up_and_deleted(site, store, tmp_path):
    assert site.analyse(1, limit_mm=20.0).finding == Finding.CLEAR
    site.sign(site.go_back_to(1).id)
    site.save_report(1, tmp_path / "report")
    assert "12.0 mm" in PdfReader(tmp_path / "report" / "report.pdf").pages[0].extract_text()
    assert site.cohort("Toys").summary("length_mm")["mean"].tolist() == [8, 12]
    assert site.cohort("Toys").prevalence()["flagged"].tolist() == [1]
    assert (site.delete_patient("A"), store.blobs.names()) == (1, set())


def test_its_pages_draw(site, monkeypatch):
    monkeypatch.setenv("SPINETRACE_NO_WORKER", "1")
    app = AppTest.from_file(ROOT / "dashboard" / "Home.py", default_timeout=60).run()
    for name in ("studies", "patient", "findings", "measures", "cohort", "result"):
        app.switch_page(f"screens/{name}.py")
        app.query_params["study"] = "1"
        assert not app.run().exception and not app.error, name
    next(button for button in app.button if button.label == "Measurements").click().run()
    assert any("<td>8.0 mm</td>" in one.proto.body and "<td>12.0 mm</td>" in one.proto.body for one in app.get("html"))


def test_an_unknown_kind_raises(site, monkeypatch):
    monkeypatch.setattr(kinds, "_registered", {})
    with pytest.raises(InputError, match="no studies of the kind 'strips'"):
        site.result(1)
