"""The cohort pages and the export, with 1,000 and with 10,000 simulated studies stored."""

import os
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sqlalchemy import select

from analysis.simulation.clip_sets import phantom_anatomy
from analysis.simulation.detector import Detector
from analysis.simulation.fluoroscopy import simulate_clip
from analysis.simulation.movement import Movement
from analysis.simulation.phantom import make_phantom
from analysis.workflows.cohorts.batches import analyse_cohort, compare_trackers
from analysis.workflows.cohorts.paper.report import report_parts, report_pdf
from analysis.workflows.cohorts.sample import all_samples, open_sample
from analysis.workflows.home import open_store, store_at
from analysis.workflows.importing.filing import Filing
from analysis.workflows.importing.storing import import_study
from analysis.workflows.jobs.waiting import finish_cohorts
from analysis.workflows.options import TrackOptions
from analysis.workflows.review.contact_sheet import least_certain_first
from benchmarks.report import show
from benchmarks.shared_data import BUILD
from benchmarks.speed.pages import dashboard, shown_after
from benchmarks.speed.timing import command, seconds
from db.tables import Base
from tests.browser import settle
from tests.cohorts import insert_rows
from tests.files import all_boxes

SIZES = (1000, 10_000)
SCANS_SHARE = 0.2
VISITS = 3
STUDIES_A_SHEET = 12


def patterns():
    """A clip with two trackers compared on it, and a scan, whose rows the large stores copy."""
    store = store_at(BUILD / "speed" / "patterns")
    if not store.blobs.names():
        clip = simulate_clip(phantom_anatomy(1), Movement(60, slip_mm={"L4": 4}), Detector(), seed=0)
        import_study(
            store,
            clip.cine,
            Filing("A", "C", clip.truth.boxes_on(0), all_boxes(clip.truth), TrackOptions(anterior="left"), True),
        )
        import_study(store, make_phantom(top="T3", curve_deg=12, spacing_mm=2).volume, Filing("B", "C", simulated=True))
        compare_trackers(store, ["C"], ["siamese", "ecc"])
        list(finish_cohorts(store, ["C"]))
    with store.reading() as session:
        return store, {
            table.name: [dict(row) for row in session.execute(select(table)).mappings()]
            for table in Base.metadata.sorted_tables
        }


def fill(store, count, pattern):
    """Two visits a patient. Each study's figures are the pattern's, scaled by a random factor."""
    rng = np.random.default_rng(0)
    rows = defaultdict(list)
    of_run = defaultdict(list)
    for name, some in pattern.items():
        for row in some if name.endswith("_results") or name in ("marks", "run_files") else ():
            of_run[row["run_id"]].append((name, {key: value for key, value in row.items() if key != "id"}))
    for number in range(1, count + 1):
        study = pattern["studies"][number > count * (1 - SCANS_SHARE)]
        patient = (number + 1) // 2
        rows["patients"] += [{"id": patient, "code": f"P{patient}"}] * (number % 2)
        rows["studies"].append(study | {"id": number, "patient_id": patient, "digest": str(number)})
        (image,) = (image for image in pattern["images"] if image["study_id"] == study["id"])
        rows["images"].append(image | {"id": number, "study_id": number})
        rows["cohort_studies"].append({"cohort_id": 1, "study_id": number})
        covariates = {"age": rng.integers(20, 80), "back_pain": rng.choice(["yes", "no"]), "by_hand": rng.normal(9, 2)}
        rows["covariates"] += [
            {"study_id": number, "name": name, "value": str(value)} for name, value in covariates.items()
        ]
        for run in (run for run in pattern["runs"] if run["study_id"] == study["id"]):
            run_id = len(rows["runs"]) + 1
            factor = rng.lognormal(0, 0.3)
            rows["runs"].append(run | {"id": run_id, "study_id": number})
            for name, row in of_run[run["id"]]:
                scaled = {
                    key: value * factor for key, value in row.items() if isinstance(value, float) and name != "marks"
                }
                rows[name].append(row | scaled | {"run_id": run_id})
    insert_rows(store, cohorts=[{"id": 1, "name": "C"}], **rows)


def open_by_menu(page, section, title, selector, text=""):
    page.get_by_test_id("stTopNavSection").filter(has_text=section).first.click()
    return shown_after(page, page.get_by_test_id("stTopNavDropdownLink").filter(has_text=title), selector, text)


def visit_pages(page):
    menu = partial(open_by_menu, page)

    def tab(name, selector, text=""):
        return shown_after(page, page.get_by_role("tab", name=name), selector, text)

    row = {"Analyse and export": menu("Cohorts", "Analyse and export", "button", "the reference")}
    # That page has the browser load the charts' code. `first_chart` times a chart that comes before it.
    page.locator(".js-plotly-plot").wait_for(state="attached")
    row["Findings"] = menu("Cohorts", "Findings", ".xtitle", "Flagged")
    row["each patient"] = tab("Each patient", ".legendtext", "Not flagged")
    row["by threshold"] = tab("By threshold", ".xtitle", "Threshold")
    row["Measures"] = menu("Cohorts", "Measures", "th", "Median")
    page.get_by_role("combobox", name="Split by").click()
    row["split into groups"] = shown_after(page, page.get_by_role("option", name="back_pain"), "th", "Hedges")
    row["mean curves"] = tab("Mean curves", ".xtitle", "Phase")
    row["Diagnosis"] = menu("Cohorts", "Diagnosis", ".xtick", "Positive")
    row["agreement"] = tab("Between readers", ".annotation", "Bias")
    row["Trackers"] = menu("Compare", "Trackers", ".ytitle", "Segment angle")
    row["by vertebra"] = tab("By vertebra", "th", "variance")
    row["plots"] = tab("Plots", ".ytitle", "Mean centre")
    row["paired tests"] = tab("Paired tests", "th", "Hedges")
    last_study = least_certain_first(open_sample(open_store(), "C"))["study"][2 * STUDIES_A_SHEET - 1]
    last_tile = f".st-key-tile-{last_study} img"
    row["Contact sheet, to its first picture"] = menu("Cohorts", "Contact sheet", ".thumbnail img")
    row["its next page, to all twelve"] = shown_after(
        page, page.get_by_role("button", name="Page 2", exact=True), last_tile
    )
    row["CT methods"] = menu("Compare", "CT methods", ".ytitle", "Centre error")
    menu("Cohorts", "Findings", "[role=tab]", "Prevalence")
    page.get_by_role("tab", name="Prevalence").click()
    settle(page)
    row["Findings of scans"] = shown_after(page, page.get_by_text("CT", exact=True), "td", "Any scoliosis")
    row["Worklist"] = shown_after(page, page.get_by_role("link", name="Worklist"), ".worklist td")
    return row


def page_times(folder):
    """Each page's first opening, by a new server in a new browser."""
    with dashboard(folder, "--no-worker") as (page, _, server):
        page.wait_for_timeout(3000)
        row = visit_pages(page) | {"the server's memory, GB": server.memory_info().rss / 2**30}
        page.reload()
        settle(page)
        row["Findings straight after a reload"] = open_by_menu(page, "Cohorts", "Findings", ".xtitle", "Flagged")
    return row


def first_chart(folder):
    """Findings straight from the worklist, by a new server in a browser that has never loaded Plotly."""
    with dashboard(folder, "--no-worker") as (page, _, _):
        page.wait_for_timeout(3000)
        return open_by_menu(page, "Cohorts", "Findings", ".xtitle", "Flagged")


def report(store):
    return report_pdf(report_parts(all_samples(store, ["C"])))


def cohorts():
    source, pattern = patterns()
    results = {}
    os.environ["SPINETRACE_BLOB_URL"] = str(source.home / "blobs")
    for count in SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["SPINETRACE_HOME"] = scratch
            fill(store := open_store(), count, pattern)
            row = pd.DataFrame(page_times(Path(scratch)) for _ in range(VISITS)).median().to_dict()
            row["Findings first of all"] = first_chart(Path(scratch))
            row["the cohort's report"] = seconds(report, store, repeats=1)
            export = ["export", "--cohort", "C", "--out", Path(scratch, "out")]
            row["export --tables segments"] = command(*export, "--tables", "segments")["seconds"]
            row["export, every table"], row["its peak memory, GB"] = command(*export).values()
            row["queue it all again"] = seconds(lambda store=store: analyse_cohort(store, ["C"], again=True), repeats=1)
            results[count] = row
    del os.environ["SPINETRACE_BLOB_URL"]
    show("Cohorts, seconds", pd.DataFrame(results))
