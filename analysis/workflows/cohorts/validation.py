"""A measure against a diagnosis, and one reading of it against another."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sqlalchemy import select

from analysis.errors import InputError
from analysis.statistics.agreement import Agreement, agreement
from analysis.statistics.roc import Roc, auc_interval, roc_curve
from analysis.workflows.cohorts.measures import values
from analysis.workflows.cohorts.sample import Sample
from analysis.workflows.records.fetching import fetch
from db import queries
from db.tables import Run, Study

CURRENT = "The current result"
TANGENT = "The tangent method"
TRACKER = "Tracker"
READER = "Reader"
COLUMN = "Column"


@dataclass(frozen=True)
class Diagnosis:
    """`cases` has each patient's `value`, and whether they are `positive`. The curve's thresholds are such values."""

    cases: pd.DataFrame
    curve: Roc
    auc_interval: tuple[float, float] | None


def diagnose(
    sample: Sample, measure: str, site: str, column: str, positive: Collection[Any], *, higher: bool = True
) -> Diagnosis:
    """Measure how well a measure tells a diagnosis.

    The covariate `column` holds the diagnosis. Say beforehand whether `higher` values point to it.
    """
    diagnoses = sample.covariate(column).dropna()
    cases = sample.one_each(sample.studies.dropna(subset="run").index.intersection(diagnoses.index))[["patient"]]
    cases = cases.join(_at(values(sample, measure), site).rename("value"), how="inner")
    cases["positive"] = ill = sample.has_value(column, positive).reindex(cases.index).to_numpy(bool)
    scores = cases["value"].to_numpy() * (sign := 1 if higher else -1)
    interval = auc_interval(scores[ill], scores[~ill])
    curve = roc_curve(scores, ill, ~ill)
    return Diagnosis(cases, Roc(sign * curve.thresholds, curve.false_alarm_rate, curve.hit_rate), interval)


def raters(sample: Sample, measure: str) -> list[str]:
    """List whatever could give a reading of the measure: a tracker, a reader, or a column of the manifest."""
    done = select(Run.method, Run.author, Run.comparison).where(Run.status == "done", sample.in_cohorts).distinct()
    runs = fetch(sample.store, done.join(Study).where(Study.kind == sample.kind))
    return [
        CURRENT,
        *([TANGENT] if measure == "cobb_deg" else []),
        *(f"{TRACKER}: {name}" for name in sorted(set(runs["method"]) - {sample.kind})),
        *(f"{READER}: {name}" for name in sorted(set(runs.loc[~runs["comparison"], "author"]))),
        *(f"{COLUMN}: {name}" for name in sample.covariates.select_dtypes(float)),
    ]


def agree(sample: Sample, measure: str, site: str, first: str, second: str) -> tuple[pd.DataFrame, Agreement]:
    """Give each patient's `first` and `second` reading, from one study that has both, and how well they agree."""
    both = pd.DataFrame({"first": _readings(sample, measure, site, first)}).join(
        _readings(sample, measure, site, second).rename("second"), how="inner"
    )
    pairs = sample.one_each(both.index)[["patient"]].join(both)
    return pairs, agreement(pairs[["first", "second"]].to_numpy(float))


def _readings(sample: Sample, measure: str, site: str, rater: str) -> pd.Series:
    kind, _, name = rater.partition(": ")
    if kind == COLUMN:
        return sample.covariate(name).dropna()
    if kind == TANGENT:
        return _at(values(sample, "tangent_deg"), site)
    runs = {
        CURRENT: None,
        TRACKER: queries.newest_run_ids(Run.status == "done", Run.method == name, sample.in_cohorts),
        READER: queries.current_run_ids(Run.author == name, sample.in_cohorts),
    }
    if kind not in runs:
        raise InputError(f"There is no such reader or method. Choose from {', '.join(raters(sample, measure))}.")
    return _at(values(sample, measure, runs=runs[kind]), site)


def _at(table: pd.DataFrame, site: str) -> pd.Series:
    return table[site].dropna() if site in table else pd.Series(dtype=float)
