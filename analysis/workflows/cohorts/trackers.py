"""Trackers against the truth, on the same clips. A patient's clips are averaged first, so each patient counts once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sqlalchemy import Select, func, select

from analysis.statistics.intervals import mean
from analysis.statistics.tracking_scores import DISTANCES_PX, OVERLAPS, TIMES_PCT
from analysis.workflows import tables
from analysis.workflows.cohorts.groups import tested
from analysis.workflows.cohorts.measures import in_order
from analysis.workflows.cohorts.sample import Sample
from analysis.workflows.records.fetching import fetch
from analysis.workflows.tables import unpacked
from db.tables import Run

SCORES = {
    "centre_rms_px": "Centre RMS (px)",
    "angle_rms_deg": "Angle RMS (°)",
    "segment_rms_deg": "Segment angle RMS (°)",
    "segment_rms_pct": "Segment translation RMS (%)",
    "failure_pct": "Failures (%)",
    "lost_pct": "Of them, lost (%)",
    "frames_per_s": "Frames a second",
}
CURVES = {"precision": DISTANCES_PX, "success": OVERLAPS, "error_over_time": TIMES_PCT}
AXES = {"x": "px", "y": "px", "angle": "deg"}


@dataclass(frozen=True)
class Comparison:
    """`scores` has a row for each tracker and each clip that all of them finished, with its `run`.

    `statuses` counts every tracker's runs by how they ended, so that a clip left out is not lost from sight.
    """

    sample: Sample
    scores: pd.DataFrame
    statuses: pd.DataFrame


def compared(sample: Sample, trackers: Sequence[str] | None = None) -> Comparison:
    """Gather the scores of the runs that `batches.compare_trackers` queued.

    By default, they are of every tracker that has any.
    """
    about = select(
        Run.id.label("run"), Run.study_id.label("study"), Run.method.label("tracker"), Run.status, Run.request
    )
    runs = fetch(sample.store, about.where(Run.id.in_(_newest(sample))).order_by(Run.id))
    runs = runs[runs["study"].isin(sample.studies.index) & runs["tracker"].isin(trackers or runs["tracker"])]
    # A run from before a clip's boxes or truth changed does not compare with the later ones.
    runs = runs[runs["request"] == runs.groupby("study")["request"].transform("last")]
    scores = runs.merge(sample.rows(tables.SCORES, *tables.SCORES.measures, run=Run.id, runs=_newest(sample)))
    scores = scores[scores.groupby("study")["run"].transform("size") == runs["tracker"].nunique()]
    scores = scores.assign(failure_pct=scores["lost_pct"] + scores["wrong_pct"])
    statuses = runs.groupby(["tracker", "status"]).size().unstack(fill_value=0)
    return Comparison(sample, scores.join(sample.studies[["patient_id", "patient"]], on="study"), statuses)


def score_table(comparison: Comparison) -> pd.DataFrame:
    """Average each tracker's scores over patients. The columns are `tracker, score, patients, mean, low, high`."""
    rows = []
    for tracker, patients in _by_patient(comparison).groupby("tracker", sort=False):
        estimate = mean(patients.to_numpy(float))
        about = {"tracker": tracker, "score": list(SCORES), "patients": patients.count().to_numpy()}
        rows.append(
            pd.DataFrame(about | {"mean": estimate.value, "low": estimate.low.clip(min=0), "high": estimate.high})
        )
    return pd.concat(rows, ignore_index=True) if rows else pd.DataFrame()


def paired_tests(comparison: Comparison) -> pd.DataFrame:
    """Test each pair of trackers on each kind of error, as `groups.differences` does."""
    patients = _by_patient(comparison)
    errors = [score for score in SCORES if score not in ("lost_pct", "frames_per_s")]
    return tested(
        {
            score: dict(patients[score].unstack("tracker", sort=False).dropna(axis=1, how="all").dropna().items())
            for score in errors
        }
    )


def paper_table(comparison: Comparison) -> pd.DataFrame:
    """Tabulate the mean, variance and RMS of the error in x, y and angle, for each tracker and vertebra."""
    moments = [f"{axis}_{moment}_{unit}" for axis, unit in AXES.items() for moment in ("mean", "rms")]
    errors = comparison.sample.rows(tables.ERRORS, "level", *moments, run=Run.id, runs=_newest(comparison.sample))
    errors = (
        comparison.scores[["run", "tracker", "patient_id"]]
        .merge(errors)
        .assign(level=lambda rows: in_order(rows["level"]))
    )
    errors[moments[1::2]] **= 2
    table = errors.groupby(["tracker", "level", "patient_id"])[moments].mean().groupby(["tracker", "level"]).mean()
    for axis, unit in AXES.items():
        table[f"{axis}_variance_{unit}2"] = (table[f"{axis}_rms_{unit}"] - table[f"{axis}_mean_{unit}"] ** 2).clip(
            lower=0
        )
    table[moments[1::2]] **= 0.5
    return table.reset_index()


def mean_curve(comparison: Comparison, name: str) -> pd.DataFrame:
    """Average the curve "precision", "success" or "error_over_time" over patients.

    The columns are `tracker, at, mean, low, high`.
    """
    parts = []
    for tracker, scores in comparison.scores.groupby("tracker", sort=False):
        curves = pd.DataFrame(unpacked(scores[name], len(CURVES[name]))).groupby(scores["patient_id"].to_numpy()).mean()
        estimate = mean(curves.to_numpy())
        low, high = np.clip([estimate.low, estimate.high], 0, np.inf if name == "error_over_time" else 1)
        parts.append(
            pd.DataFrame({"tracker": tracker, "at": CURVES[name], "mean": estimate.value, "low": low, "high": high})
        )
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def _by_patient(comparison: Comparison) -> pd.DataFrame:
    return comparison.scores.groupby(["tracker", "patient_id"], sort=False)[list(SCORES)].mean()


def _newest(sample: Sample) -> Select:
    newest = select(func.max(Run.id)).where(Run.comparison, sample.in_cohorts)
    return newest.group_by(Run.study_id, Run.method).correlate(None)
