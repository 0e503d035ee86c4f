"""The CT methods against true centres: on the user's labelled scans, or the shipped models' held-out scores."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from sqlalchemy import select

from analysis.statistics.intervals import mean
from analysis.statistics.roc import Roc, roc_curve
from analysis.workflows.cohorts.sample import Sample, fetch
from db import queries
from db.tables import DetectionResult, Run, WindowResult

FEATURES = {"hog": "HOG", "lbp": "LBP", "haar": "Haar", "fused": "Fused", "default": "Default pipeline"}
SCORES = ("detection_pct", "centre_error_mm", "r_squared", "rmse_mm")


@dataclass(frozen=True)
class Evaluation:
    """`subjects` has a row for each scan and method. `windows` counts each patient's windows by features and score."""

    subjects: pd.DataFrame
    windows: pd.DataFrame


def held_out() -> Evaluation:
    """From cross-validation: each patient was scored by models that never saw them."""
    # Found without importing the package, which loads torch.
    package = find_spec("analysis.weights")
    assert package and package.origin
    subjects, windows = (
        pd.read_csv(Path(package.origin).with_name(f"held_out_{name}.csv")) for name in ("subjects", "windows")
    )
    return Evaluation(subjects, windows)


def labelled(sample: Sample) -> Evaluation:
    """From each patient's chosen scan among those imported with true centres, before any reader's correction."""
    runs = queries.newest_run_ids(Run.id.in_(select(DetectionResult.run_id)), sample.in_cohorts)
    columns = [column for column in DetectionResult.__table__.columns if column.name != "id"]
    subjects = sample.rows(DetectionResult, *columns, runs=runs)
    subjects = sample.one_each(subjects["study"])[["patient"]].merge(subjects, left_index=True, right_on="study")
    table = WindowResult
    counts = select(table.run_id, table.features, table.score, table.on_body, table.off_body)
    windows = fetch(sample.store, counts.where(table.run_id.in_(runs))).merge(subjects[["run_id", "patient"]])
    return Evaluation(subjects.drop(columns="run_id").assign(features="default"), windows.drop(columns="run_id"))


def feature_rocs(evaluation: Evaluation) -> dict[str, Roc]:
    """Each patient's windows weigh the same in all, so a curve is the mean over patients at each threshold."""
    windows = _with_both_kinds(evaluation.windows)
    shares = windows[["on_body", "off_body"]] / windows.groupby(["features", "patient"])[
        ["on_body", "off_body"]
    ].transform("sum")
    return {
        str(features): roc_curve(some["score"].to_numpy(), *shares.loc[some.index].to_numpy().T)
        for features, some in windows.groupby("features", sort=False)
    }


def method_table(evaluation: Evaluation) -> pd.DataFrame:
    """`features, score, patients, mean, low, high`: the mean over patients of the AUC and of each of SCORES."""
    subjects = evaluation.subjects.assign(detection_pct=lambda rows: 100 * rows["found"] / rows["bodies"])
    patients = subjects.groupby(["features", "patient"])[[*SCORES, "false_bodies"]].mean()
    patients = patients.join(_auc_by_patient(_with_both_kinds(evaluation.windows)), how="outer")
    rows = []
    for features, some in patients.groupby("features"):
        estimate = mean(some.to_numpy(float))
        top = some.columns.map({"auc": 1, "r_squared": 1, "detection_pct": 100}).fillna(np.inf).to_numpy(float)
        about = {
            "features": features,
            "score": some.columns,
            "patients": some.count().to_numpy(),
            "mean": estimate.value,
        }
        rows.append(pd.DataFrame(about | {"low": estimate.low.clip(min=0), "high": np.minimum(estimate.high, top)}))
    return pd.concat(rows, ignore_index=True) if rows else pd.DataFrame()


def _with_both_kinds(windows: pd.DataFrame) -> pd.DataFrame:
    totals = windows.groupby(["features", "patient"])[["on_body", "off_body"]].transform("sum")
    return windows[(totals > 0).all(axis=1)]


def _auc_by_patient(windows: pd.DataFrame) -> pd.Series:
    """The chance that a window on a body scores higher than one off it, with ties as halves."""
    windows = windows.sort_values("score")
    by_patient = [windows["features"], windows["patient"]]
    beaten = windows["off_body"].groupby(by_patient).cumsum() - windows["off_body"] / 2
    totals = windows[["on_body", "off_body"]].groupby(by_patient).sum()
    return ((windows["on_body"] * beaten).groupby(by_patient).sum() / totals.prod(axis=1)).rename("auc")
