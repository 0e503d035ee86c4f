import io
from datetime import date

import cv2
import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

import spinetrace
from analysis.imaging.tables.writing import boxes_table
from analysis.workflows.cohorts.groups import distribution, summary
from analysis.workflows.cohorts.paper.drawing import chart_file
from analysis.workflows.cohorts.paper.groups import distribution_chart, summary_table
from analysis.workflows.cohorts.paper.table import table_csv
from analysis.workflows.cohorts.paper.validation import agreement_chart, cases_chart, diagnosis_chart
from analysis.workflows.cohorts.sample import open_sample
from analysis.workflows.cohorts.validation import CURRENT, agree, diagnose
from analysis.workflows.home import store_at
from analysis.workflows.importing.blanking import blank_study
from analysis.workflows.importing.filing import Filing, file_study
from analysis.workflows.review.contact_sheet import least_certain_first, thumbnail_of
from analysis.workflows.review.decisions import sign
from analysis.workflows.review.deleting import delete_patient, find_patient
from analysis.workflows.site.roles import accesses
from analysis.workflows.tables import MEASURES
from tests.cohorts import bend_boxes, store_bend

ROTATION = "rotation_range_deg"
TURNS_DEG = [6, 8, 9, 11, 15, 12, 18, 21, 23, 24]
# Matplotlib would take this for a formula, and leave it out of a legend.
WELL = "_$a$ <b>"


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    """Ten patients, the last five in pain. An earlier visit, a simulated clip and a clip cut short come after them."""
    store = store_at(tmp_path_factory.mktemp("trial"))
    for seed, turn_deg in enumerate(TURNS_DEG):
        covariates = {"pain": "yes" if seed >= 5 else WELL, "by_hand": str(turn_deg - 1 + seed % 2)}
        store_bend(store, seed, f"P{seed}", bend_boxes(turn_deg), covariates=covariates, visit_date=date(2025, 1, 1))
    store_bend(store, 10, "P0", bend_boxes(30), visit_date=date(2020, 1, 1))
    store_bend(store, 11, "model", bend_boxes(30), simulated=True)
    store_bend(store, 12, "cut short", bend_boxes(10, frames=range(4)))
    return store


@pytest.mark.parametrize(
    ("scale", "mean", "sd"),
    [(0.01, "0.120 (0.100 to 0.140)", "0.016"), (100, "1200.00 (1003.68 to 1396.32)", "158.11")],
)
def test_digits_suit_the_scale(scale, mean, sd):
    about = {"site": "L4-L5", "group": "All", "left_out": 0, "left_out_why": "", "misleads": False}
    rows = pd.DataFrame({"value": scale * np.arange(10.0, 15)} | about)
    shown = summary_table(rows, MEASURES.measures["laxity"], None).shown
    assert shown.loc[0, ["Mean (95% interval)", "SD"]].tolist() == [mean, sd]


def test_a_tables_file_keeps_small_and_negative_numbers_and_defuses_text():
    values = pd.DataFrame({"group": ["=1", "b"], "p": [1.23456789e-9, np.nan], "difference": [-0.5, 1234.56789]})
    assert table_csv(values, simulated=True).decode().splitlines() == [
        "group,p,difference,simulated",
        "'=1,1.23457e-9,-0.5,true",
        "b,,1234.57,true",
    ]


def test_figures_carry_their_numbers_and_names_and_are_white(trial):
    sample = open_sample(trial, "C")
    measure = sample.measures[ROTATION]

    def text_of(chart):
        return PdfReader(io.BytesIO(chart_file(chart, "pdf", simulated=True))).pages[0].extract_text()

    # One of the 25 pairs is the wrong way round.
    roc = diagnosis_chart(diagnose(sample, ROTATION, "L4-L5", "pain", ["yes"]), measure, "L4-L5", "pain")
    assert "AUC 0.96 (95% interval" in text_of(roc)
    # The differences are 0 and 1 in turn, so their standard deviation is 0.527.
    both = CURRENT, "Column: by_hand"
    printed = text_of(agreement_chart(*agree(sample, ROTATION, "L4-L5", *both), measure, "L4-L5", both))
    assert all(words in printed for words in ("Bias 0.50°", "Lower limit -0.53°", "Upper limit 1.53°", "Simulated"))
    groups = distribution_chart(sample, distribution(sample, ROTATION, "pain"), measure, "pain", None)
    assert WELL in text_of(groups)
    picture = cv2.imdecode(np.frombuffer(chart_file(groups, "png", simulated=False), np.uint8), cv2.IMREAD_UNCHANGED)
    assert (picture.shape[:2], picture[0, 0].tolist()) == ((1140, 2100), [255] * 4)


def test_a_group_keeps_its_colour_under_a_filter_and_in_another_figure(trial):
    whole = open_sample(trial, "C")
    measure = whole.measures[ROTATION]
    both, alone = (
        distribution_chart(sample, distribution(sample, ROTATION, "pain"), measure, "pain", None).layers
        for sample in (whole, whole.where("pain", ["yes"]))
    )
    cases = cases_chart(whole, diagnose(whole, ROTATION, "L4-L5", "pain", ["yes"]), measure, "L4-L5", "pain").layers
    assert both[0].colour != both[-1].colour == alone[0].colour == cases[-1].colour


def test_the_report_accounts_for_every_study(trial, tmp_path):
    cohort = spinetrace.Store(trial).cohort("C").where("pain", ["yes", WELL])
    assert sorted(cohort.left_out().values()) == [1, 2]
    cohort.save_report(tmp_path, split="pain")
    text = " ".join(" ".join(page.extract_text() for page in PdfReader(tmp_path / "cohort-report.pdf").pages).split())
    methods = (tmp_path / "fluoroscopy-lateral-methods.txt").read_text("utf-8").strip()
    for words in ("held 13 studies", "3 were left out: 1 as simulated, 2 as outside", "of 10 patients", "Panjabi"):
        assert words in methods and words in text
    assert "L4-L5 3 7 0 30% (11 to 60)" in text
    assert "P0" not in text
    means = pd.read_csv(tmp_path / f"fluoroscopy-lateral-summary-{ROTATION}-by-group.csv").query("site == 'L4-L5'")
    assert means["mean"].tolist() == pytest.approx([9.8, 19.6])
    assert accesses(trial)[0].action == "Exported the report of C"
    with pytest.raises(spinetrace.InputError, match="They can by: by_hand, pain"):
        cohort.save_report(tmp_path, split="Pian")


def test_the_sheet_puts_doubts_first_and_the_signed_last(any_store):
    signed, _, doubted = (
        store_bend(any_store, seed, name, bend_boxes(12, frames=range(frames)))
        for seed, (name, frames) in enumerate([("signed", 4), ("plain", 21), ("doubted", 4)])
    )
    sign(any_store, signed.run_id)
    table = least_certain_first(open_sample(any_store, "C"))
    assert table["patient"].tolist() == ["doubted", "plain", "signed"]
    assert table["doubts"][:2].tolist() == ["Not assessable. Movement not all seen.", ""]
    before = thumbnail_of(any_store, doubted.run_id)
    blank_study(any_store, doubted.study_id, [(0, 60, 100, 40)])
    assert thumbnail_of(any_store, doubted.run_id) != before


def test_kept_rows_give_way_to_every_change(any_store):
    def mean_deg():
        return summary(distribution(open_sample(any_store, "C"), ROTATION))["mean"].iloc[-1]

    first = store_bend(any_store, 0, "A", bend_boxes(10))
    store_bend(any_store, 1, "B", bend_boxes(20), cohort="D")
    assert mean_deg() == pytest.approx(10)
    store = spinetrace.Store(any_store)
    store.edit(2, cohorts=["C"])
    assert mean_deg() == pytest.approx(15)
    for age in ("50", "60"):
        file_study(any_store, first.study_id, Filing("A", "C", covariates={"age": age}))
        assert open_sample(any_store, "C").covariate("age").max() == float(age)
    store.analyse(first.study_id, boxes=boxes_table(bend_boxes(16)), tracker="imported")
    assert mean_deg() == pytest.approx(18)
    delete_patient(any_store, find_patient(any_store, "B"))
    assert mean_deg() == pytest.approx(16)
