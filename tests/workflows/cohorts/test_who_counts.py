"""Who is in a figure, who is left out and why, and covariates as people type them."""

import io

import openpyxl
import pandas as pd
import pytest

from analysis.errors import InputError
from analysis.workflows.cohorts.covariates import typed
from analysis.workflows.cohorts.findings import findings, prevalence
from analysis.workflows.cohorts.groups import differences, distribution, summary
from analysis.workflows.cohorts.left_out import left_out_by_site
from analysis.workflows.cohorts.manifest import read_manifest
from analysis.workflows.cohorts.sample import open_sample
from analysis.workflows.cohorts.validation import diagnose
from tests.cohorts import bend_boxes, insert_rows, run_row, store_bend, study_row

CHEST = [f"T{number}" for number in range(3, 13)]
BELLY = ["T9", "T10", "T11", "T12", "L1", "L2", "L3"]


def store_scans(store, scans):
    """Each scan is its levels, whether their names are certain, its thoracic Cobb angle and whether that is cut off."""
    rows = {name: [] for name in ("patients", "studies", "runs", "cohort_studies", "vertebra_results", "angle_results")}
    for number, (levels, certain, angle_deg, at_least) in enumerate(scans, 1):
        rows["patients"].append({"id": number, "code": str(number)})
        rows["studies"].append(study_row(number, number, kind="ct"))
        rows["runs"].append(run_row(number, number, method="ct"))
        rows["cohort_studies"].append({"cohort_id": 1, "study_id": number})
        body = {"run_id": number, "x_mm": 0, "y_mm": 0, "z_mm": 0, "whole": True, "trabecular_hu": 100 + number}
        rows["vertebra_results"] += [body | {"level": level, "level_certain": certain} for level in levels]
        curve = {"plane": "coronal", "method": "cobb", "region": "thoracic", "criteria": "Lying down", "reason": ""}
        curve |= {"upper_level": levels[0], "lower_level": levels[-1], "angle_deg": angle_deg, "at_least": at_least}
        rows["angle_results"].append(curve | {"run_id": number, "finding": "abnormal" if angle_deg > 10 else "normal"})
    insert_rows(store, cohorts=[{"id": 1, "name": "C"}], **rows)
    return open_sample(store, "C")


def counts(sample, site):
    row = prevalence(findings(sample)).set_index("site").loc[site]
    return row[["flagged", "not_flagged", "not_assessable", "flagged_apart"]].tolist()


def test_a_scan_counts_by_what_it_shows_and_not_by_what_was_found(store):
    scans = [(CHEST, True, angle, False) for angle in (20, 4, 3, 2)]
    scans += [(BELLY, True, angle, False) for angle in (30, 25, 4, 3, 2, 1)] + [(CHEST, False, 15, False)]
    sample = store_scans(store, scans)
    assert sample.kind == "ct"
    assert counts(sample, "Thoracic scoliosis") == [1, 3, 7, 3]
    assert counts(sample, "Any scoliosis") == [4, 7, 0, 0]
    with pytest.raises(InputError, match="no studies of that kind"):
        open_sample(store, "C", "cine")


def test_no_mean_is_given_without_the_largest_curves_or_most_densities(store):
    scans = [(BELLY, number == 0, 5 + number, False) for number in range(6)] + [(BELLY, False, 40, True)] * 3
    sample = store_scans(store, scans)
    curves = summary(distribution(sample, "cobb_deg")).iloc[0]
    assert curves[["patients", "left_out", "left_out_why"]].tolist() == [6, 3, "3 only a lower bound"]
    assert curves[["mean", "median", "sd"]].isna().all()
    assert summary(distribution(sample, "trabecular_hu"))["mean"].isna().all()
    assert (
        str(left_out_by_site(sample, "trabecular_hu")["L1"]) == "8 of 9 patients are left out: 8 of an uncertain level."
    )


def test_one_lower_bound_far_above_the_rest_withholds_the_mean_too(store):
    sample = store_scans(
        store, [(BELLY, True, 5 + number % 3, False) for number in range(19)] + [(BELLY, True, 50, True)]
    )
    assert summary(distribution(sample, "cobb_deg"))["mean"].isna().all()


def test_a_clip_counts_only_where_its_whole_movement_was_seen(store):
    store_bend(store, 0, "whole", bend_boxes(4))
    store_bend(store, 1, "one segment", [box for box in bend_boxes(12) if box.level != "L3"])
    store_bend(store, 2, "cut short, and over the limit", bend_boxes(50, frames=range(7)))
    store_bend(store, 3, "cut short", bend_boxes(12, frames=range(7)))
    sample = open_sample(store, "C")
    assert counts(sample, "L4-L5") == [0, 2, 2, 1]
    assert counts(sample, "Any segment") == [0, 1, 3, 1]


def test_side_bending_is_kept_apart_from_flexion(store):
    store_bend(store, 0, "A", bend_boxes(12))
    store_bend(store, 1, "A", bend_boxes(30), options={"view": "frontal"})
    turns = (distribution(open_sample(store, "C", view=view), "rotation_range_deg") for view in (None, "frontal"))
    assert [rows["value"].iloc[-1] for rows in turns] == pytest.approx([12, 30])


def test_a_group_is_one_in_any_spelling(store):
    for seed, pain in enumerate(["no", "No", " NO", "n", "no", "yes", "Yes", "YES", "yes", "Y"]):
        store_bend(store, seed, f"P{seed}", bend_boxes(6 + seed), covariates={"pain": pain})
    sample = open_sample(store, "C")
    assert diagnose(sample, "rotation_range_deg", "L4-L5", "pain", ["Yes"]).curve.auc == 1
    assert len(sample.where("pain", ["YES"]).studies) == 5
    assert differences(distribution(sample, "rotation_range_deg", "pain"))[["first", "second"]].iloc[-1].tolist() == [
        "no",
        "yes",
    ]


def test_a_word_among_numbers_is_named():
    ages, note = typed(pd.Series(["61", "unknown", "40"], ["line 2", "line 3", "line 4"], name="age"))
    assert ages.dropna().tolist() == [61, 40]
    assert note == "The column age holds numbers, but also 'unknown' (line 3). Those cells count as empty."
    grades, note = typed(pd.Series(["1", "2a", "3"], name="grade"))
    assert (grades.tolist(), "'2a'" in note) == (["1", "2a", "3"], True)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12,500", "900"], [None, "900"]),
        (["12,500", "1,200.5"], ["12500", "1200.5"]),
        (["12,500", "1,250,000"], ["12500", "1250000"]),
        (["12,500", "3,5"], ["12.500", "3.5"]),
        (["12.500", "1.200,5"], ["12500", "1200.5"]),
        (["12.500", "0,125"], ["12500", "0.125"]),
        (["12.500", "7"], ["12.500", "7"]),
    ],
)
def test_thousands_are_told_from_decimals_or_the_row_is_refused(cells, expected, store, tmp_path):
    (tmp_path / "clip").touch()
    table = "patient;file;dose\n" + "".join(f"A;clip;{cell}\n" for cell in cells)
    entries = read_manifest(store, table.encode(), tmp_path, cohort="C").entries
    assert [entry.filing and entry.filing.covariates["dose"] for entry in entries] == expected
    assert all("could be 12500 or 12.500" in entry.problem for entry in entries if not entry.filing)


def test_a_workbook_keeps_all_its_columns_on_whichever_sheet(store, tmp_path):
    (tmp_path / "clip").touch()
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["The studies are on the next sheet."])
    (sheet := book.create_sheet()).append(["patient", "file", *(f"gene{number}" for number in range(700))])
    sheet.append(["A", "clip", *range(700)])
    book.save(saved)
    assert read_manifest(store, saved.getvalue(), tmp_path, cohort="C").entries[0].filing.covariates["gene699"] == "699"
