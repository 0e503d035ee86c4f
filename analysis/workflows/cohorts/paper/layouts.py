"""The sorts of figure that several subjects share."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from analysis.statistics.roc import Roc
from analysis.workflows.cohorts.paper.chart import SQUARE, Axis, Boxes, Chart, Layer, Line, Pen, Points
from analysis.workflows.cohorts.paper.pens import GUIDE

MAX_ROC_POINTS = 500
# The share of the way from one place to the next that its groups fill.
PLACE_WIDTH = 0.8
BOXES_NOTE = "Boxes show the median and the quartiles, and whiskers the whole range."


def banded_lines(table: pd.DataFrame, by: str, x: str, y: str, pen_of: Callable[[str], Pen]) -> list[Line]:
    """Make a line for each value of `by`, in a band from `low` to `high`. One that counts `patients` says how many."""
    lines = []
    for name, rows in table.groupby(by, sort=False):
        label = f"{name} (n = {rows['patients'].iloc[0]:,})" if "patients" in rows else str(name)
        lines.append(Line(label, pen_of(name), *rows[[x, y, "low", "high"]].to_numpy(float).T))
    return lines


def box_plots(rows: pd.DataFrame, by: str, pen_of: Callable[[str], Pen]) -> tuple[Axis, list[Layer]]:
    """Make a box of `value` for each `site` and `by`, with each `patient` over it. Give the x axis and the layers.

    Where the rows have no `site`, each value of `by` has a place of its own.
    """
    along = "site" if "site" in rows else by
    places = {name: place for place, name in enumerate(rows[along].unique())}
    groups = rows.assign(place=rows[along].map(places)).groupby(by, sort=False)
    side_by_side = len(groups) if along == "site" else 1
    width = PLACE_WIDTH / side_by_side
    rng = np.random.default_rng(0)
    layers: list[Layer] = []
    for number, (name, members) in enumerate(groups):
        offset = (number % side_by_side + 0.5) * width - PLACE_WIDTH / 2
        colour = pen_of(name).colour
        # Where too many are left out, the quartiles of the rest would mislead as their mean would.
        boxed = members[~members["misleads"]] if "misleads" in members else members
        ends = boxed.groupby("place")["value"].quantile(np.linspace(0, 1, 5))
        centres = ends.index.unique("place").to_numpy(float) + offset
        layers.append(Boxes(str(name), colour, centres, ends.to_numpy(float).reshape(-1, 5), 0.8 * width))
        x = members["place"].to_numpy(float) + offset + rng.uniform(-0.25, 0.25, len(members)) * width
        points = members.filter(["place", "patient", "study"]).assign(x=x, y=members["value"])
        layers.append(Points(colour, points, crowd=True))
    return Axis(names=list(map(str, places))), layers


def roc_chart(name: str, curves: Mapping[str, tuple[Roc, Pen]], legend: str, *, logarithmic: bool = False) -> Chart:
    """Make a figure of ROC curves, each under its name."""
    lines = []
    for label, (curve, pen) in curves.items():
        kept = np.unique(np.linspace(0, len(curve.thresholds) - 1, MAX_ROC_POINTS).astype(int))
        thresholds = [f"threshold {threshold:.3g}" for threshold in curve.thresholds[kept]]
        lines.append(Line(label, pen, curve.false_alarm_rate[kept], curve.hit_rate[kept], remarks=thresholds))
    shares = (-0.02, 1.02)
    if not logarithmic:
        lines.append(Line("Chance", GUIDE, np.array([0, 1]), np.array([0, 1])))
    x = Axis("1 − specificity", limits=(1e-4, 1) if logarithmic else shares, is_logarithmic=logarithmic)
    return Chart(name, x, Axis("Sensitivity", limits=shares), lines, legend, SQUARE)
