"""The tables and figures of a comparison of trackers."""

from collections.abc import Callable
from functools import cache, partial

import pandas as pd

from analysis.workflows.cohorts.paper.chart import SQUARE, Axis, Chart, Pen
from analysis.workflows.cohorts.paper.layouts import banded_lines, box_plots
from analysis.workflows.cohorts.paper.pens import pen_among
from analysis.workflows.cohorts.paper.table import Table, decimals_for
from analysis.workflows.cohorts.trackers import AXES, SCORES, Comparison, paired_tests, paper_table, score_table
from analysis.workflows.options import tracker_names
from analysis.workflows.report.figures import TESTS_NOTE, estimates, figures, tests_table

PLOTS = {
    "precision": ("Centre error allowed (px)", "Precision: share of poses within it"),
    "success": ("Overlap needed, of the turned boxes", "Success: share of poses over it"),
    "error_over_time": ("Time (% of the clip)", "Mean centre error (px)"),
}
# These two are compared most, and get the two colours that differ most.
USUAL_TRACKERS = ("siamese", "ecc")
SYMBOLS = {"px": "px", "deg": "°"}


def scores_table(comparison: Comparison) -> Table:
    """Tabulate each tracker's mean scores, each score in the digits that suit it."""
    values = score_table(comparison)
    cells = {
        SCORES[score]: estimates(rows.set_index("tracker"), "mean", _decimals(rows, score))
        for score, rows in values.groupby("score", sort=False)
    }
    note = (
        "A failure is a true pose that was lost, or overlapped by under half. Errors are of the poses reported. "
        "Speed is as the workers met it."
    )
    return Table("trackers", pd.DataFrame(cells).T.reset_index(names="Mean (95% interval)"), values, note)


def clip_values(comparison: Comparison) -> pd.DataFrame:
    """List each tracker's scores on each clip."""
    return comparison.scores[["patient", "study", "tracker", *SCORES]]


def vertebra_table(comparison: Comparison) -> Table:
    """Tabulate each tracker's errors at each level, in the form of the tracking paper's table."""
    values = paper_table(comparison)
    shown = {"Tracker": values["tracker"], "Level": values["level"]}
    for axis, unit in AXES.items():
        # A variance of hundredths of a pixel would read 0.00.
        bias, variance = (figures(values[name], 3) for name in (f"{axis}_mean_{unit}", f"{axis}_variance_{unit}2"))
        shown[f"{axis}: mean ± variance"] = bias + " ± " + variance
        shown[f"{axis}: RMS ({SYMBOLS[unit]})"] = figures(values[f"{axis}_rms_{unit}"], 2)
    note = "Tracked less true, with each patient weighing the same."
    return Table("trackers-by-vertebra", pd.DataFrame(shown), values, note)


def paired_table(comparison: Comparison) -> Table | None:
    """Tabulate the paired tests of each score, where there are two trackers or more."""
    if (values := paired_tests(comparison)).empty:
        return None
    parts = [tests_table(rows, _decimals(rows, score)) for score, rows in values.groupby("site", sort=False)]
    shown = pd.concat(parts).assign(Site=values["site"].map(SCORES))
    shown = shown.rename(columns={"Site": "Score", "Groups": "Trackers"})
    return Table("trackers-tests", shown, values.rename(columns={"site": "score"}), TESTS_NOTE)


def clips_chart(comparison: Comparison, score: str) -> Chart:
    """Draw one score of each clip, for each tracker."""
    rows = comparison.scores.assign(value=comparison.scores[score]).dropna(subset="value")
    x, layers = box_plots(rows, "tracker", _pens())
    return Chart(f"trackers-{score}", Axis("Tracker", x.names), Axis(SCORES[score]), layers)


def plot_chart(curves: pd.DataFrame, name: str) -> Chart:
    """Draw the `mean_curve` of one of the PLOTS."""
    lines = banded_lines(curves, "tracker", "at", "mean", _pens())
    x, y = map(Axis, PLOTS[name])
    return Chart(f"trackers-{name}", x, y, lines, "Tracker, with 95% interval", SQUARE)


@cache
def _pens() -> Callable[[str], Pen]:
    return partial(pen_among, names=list(dict.fromkeys([*USUAL_TRACKERS, *tracker_names()])))


def _decimals(rows: pd.DataFrame, score: str) -> int:
    return 0 if score == "frames_per_s" else decimals_for(rows, 2)
