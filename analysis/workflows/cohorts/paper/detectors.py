"""The tables and figures of a comparison of CT methods."""

import pandas as pd

from analysis.workflows.cohorts.detectors import FEATURES, Evaluation, feature_rocs, method_table
from analysis.workflows.cohorts.paper.chart import SQUARE, Axis, Chart, Pen
from analysis.workflows.cohorts.paper.layouts import box_plots, roc_chart
from analysis.workflows.cohorts.paper.pens import pen_among
from analysis.workflows.cohorts.paper.table import Table
from analysis.workflows.report.figures import estimates

# Each score's title and decimals.
SCORES = {
    "auc": ("AUC", 3),
    "detection_pct": ("Bodies found (%)", 1),
    "false_bodies": ("False bodies a scan", 2),
    "centre_error_mm": ("Centre error (mm)", 2),
    "r_squared": ("Fit's R²", 2),
    "rmse_mm": ("Fit's RMSE (mm)", 2),
}
OF_A_SUBJECT = ("centre_error_mm", "r_squared", "rmse_mm")
SUBJECT_TITLES = {
    "patient": "Subject",
    "features": "Method",
    "labels": "Labels",
    "bodies": "Bodies",
    "found": "Found",
    "false_bodies": "False bodies",
} | {name: SCORES[name][0] for name in OF_A_SUBJECT}


def methods_table(evaluation: Evaluation) -> Table:
    """Tabulate each method's mean scores."""
    values = method_table(evaluation)
    cells = {
        title: estimates(values[values["score"] == score].set_index("features"), "mean", decimals)
        for score, (title, decimals) in SCORES.items()
    }
    shown = pd.DataFrame(cells).reindex([name for name in FEATURES if name in set(values["features"])])
    note = (
        "Means over patients, with 95% intervals. The AUC is of a cascade's windows on and off a body. The fit "
        "is the coronal curve through the centres."
    )
    return Table("ct-methods", shown.rename(index=FEATURES).reset_index(names="Method"), values, note)


def subjects_table(evaluation: Evaluation) -> Table:
    """List each subject's scores by each method."""
    values = evaluation.subjects.filter(list(SUBJECT_TITLES))
    shown = values.assign(features=values["features"].map(FEATURES)).rename(columns=SUBJECT_TITLES).round(2)
    return Table("ct-methods-by-subject", shown, values)


def features_chart(evaluation: Evaluation, means: pd.DataFrame) -> Chart:
    """Draw each kind of feature's ROC curve, with its AUC from `means`, which is the `method_table`."""
    aucs = means[means["score"] == "auc"].set_index("features")["mean"]
    curves = {
        f"{FEATURES[name]}, AUC {aucs[name]:.3f}": (curve, _pen(FEATURES[name]))
        for name, curve in feature_rocs(evaluation).items()
    }
    return roc_chart("ct-methods-roc", curves, "Features", logarithmic=True)


def subjects_chart(evaluation: Evaluation, score: str) -> Chart:
    """Draw one score of each subject, for each method."""
    subjects = evaluation.subjects
    rows = subjects.assign(value=subjects[score], method=subjects["features"].map(FEATURES)).dropna(subset="value")
    x, layers = box_plots(rows, "method", _pen)
    return Chart(f"ct-methods-{score}", Axis("Method", x.names), Axis(SCORES[score][0]), layers, size_in=SQUARE)


def _pen(method: str) -> Pen:
    return pen_among(method, list(FEATURES.values()))
