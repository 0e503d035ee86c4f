"""The site's reference cohort, and one study against its ranges."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sqlalchemy import select

from analysis.errors import InputError
from analysis.statistics.intervals import TooFewPatients, reference_range
from analysis.workflows.cohorts.measures import values
from analysis.workflows.cohorts.sample import open_sample
from analysis.workflows.roles import CLINICIAN, require
from analysis.workflows.runs import log_event
from analysis.workflows.studies import check_cohorts, cohort_names, current_run, get_study
from db.store import Store
from db.tables import Run, Setting

REFERENCE = "reference cohort"


def reference_cohort(store: Store) -> str | None:
    with store.reading() as session:
        chosen = session.scalar(select(Setting.value).filter_by(name=REFERENCE).order_by(Setting.id.desc()))
    return chosen["name"] if chosen and chosen["name"] in cohort_names(store) else None


def choose_reference(store: Store, cohort: str) -> None:
    require(store, CLINICIAN)
    check_cohorts(store, [cohort])
    with store.writing() as session:
        session.add(Setting(name=REFERENCE, value={"name": cohort}))
        log_event(session, f"Made {cohort} the reference cohort")


def against_reference(store: Store, study_id: int, measure: str, cohort: str | None = None) -> pd.DataFrame:
    """`site, value, patients, median, low, high, percentile, verdict`.

    The range is of the other patients, as real or simulated as this one, and for millimetres calibrated alike.
    """
    if not (cohort := cohort or reference_cohort(store)):
        raise InputError("No cohort is the reference yet. Choose one on the Cohorts page.")
    study, run = get_study(store, study_id), current_run(store, study_id)
    own, others = (
        replace(open_sample(store, name, study.kind, simulated=study.simulated), calibration=run.calibration_source)
        for name in (study.cohorts[0].name, cohort)
    )
    studies = others.one_each()
    known = values(others, measure).reindex(studies.index[studies["patient_id"] != study.patient_id])
    rows = []
    for site, (value,) in values(own, measure, runs=select(Run.id).filter_by(id=run.id).correlate(None)).items():
        usual = known[site].dropna().to_numpy() if site in known else np.empty(0)
        try:
            low, high = reference_range(usual)
        except TooFewPatients:
            rows.append((site, value, len(usual), *[np.nan] * 4, "Too few patients"))
            continue
        verdict = "Below the range" if value < low else "Above the range" if value > high else "In the range"
        rows.append((site, value, len(usual), np.median(usual), low, high, 100 * np.mean(usual < value), verdict))
    return pd.DataFrame(rows, columns=["site", "value", "patients", "median", "low", "high", "percentile", "verdict"])
