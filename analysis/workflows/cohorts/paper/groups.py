"""The tables and figures of a measure in groups of patients."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from analysis.measures.catalogue import Measure
from analysis.workflows.cohorts.groups import differences, summary
from analysis.workflows.cohorts.left_out import MISLEADING
from analysis.workflows.cohorts.paper.chart import Axis, Chart, Pen
from analysis.workflows.cohorts.paper.layouts import banded_lines, box_plots
from analysis.workflows.cohorts.paper.pens import pen_among
from analysis.workflows.cohorts.paper.table import Table, decimals_for
from analysis.workflows.cohorts.sample import Sample
from analysis.workflows.report.figures import TESTS_NOTE, estimates, figures, tests_table

COURSES = {
    "angle_deg": "Rotation from full extension (°)",
    "translation_pct": "Translation from full extension (% of depth)",
}


def group_pens(sample: Sample, split: str | None, cut: float | None = None) -> Callable[[str], Pen]:
    """Give each group the pen that it has under any filter."""
    return partial(pen_among, names=sample.group_names(split, cut) if split else [])


def summary_table(rows: pd.DataFrame, measure: Measure, split: str | None) -> Table:
    """Summarise a `distribution`, in the digits that suit its spread."""
    values = summary(rows)
    decimals = decimals_for(values, measure.decimals)
    shown = {
        "Site": values["site"],
        **({f"Group ({split})": values["group"]} if split else {}),
        "Patients": values["patients"],
        "Mean (95% interval)": estimates(values, "mean", decimals),
        "SD": figures(values["sd"], decimals),
        "Median (quartiles)": estimates(values, "median", decimals, ends=("lower_quartile", "upper_quartile")),
        "Left out": values["left_out_why"].replace("", "None"),
    }
    note = f"{measure.title}." + (f" A dash: {MISLEADING}" if (values["note"] != "").any() else "")
    return Table(file_name("summary", measure, split), pd.DataFrame(shown), of_measure(values, measure), note)


def differences_table(rows: pd.DataFrame, measure: Measure, split: str) -> Table:
    """Tabulate the tests between a `distribution`'s groups."""
    values = differences(rows)
    # Otherwise two groups of a quantity would read "49 or less less over 49".
    names = {side: values[side].map(lambda name: f"({name})" if " " in name else name) for side in ("first", "second")}
    shown = tests_table(values.assign(**names), decimals_for(values, measure.decimals))
    note = f"{measure.title}, by {split}. {TESTS_NOTE}"
    return Table(file_name("differences", measure, split), shown, of_measure(values, measure), note)


def distribution_chart(
    sample: Sample, rows: pd.DataFrame, measure: Measure, split: str | None, cut: float | None
) -> Chart:
    """Draw a `distribution`: each patient, over a box for each site and group."""
    x, layers = box_plots(rows.dropna(subset="value"), "group", group_pens(sample, split, cut))
    return Chart(file_name("distribution", measure, split), x, Axis(measure.title), layers, split or "")


def curves_chart(
    curves: pd.DataFrame, segment: str, course: str, pen_of: Callable[[str], Pen], *, legend: str
) -> Chart:
    """Draw `mean_curves` of one of the COURSES."""
    return Chart(
        f"curves-{segment}-{course}",
        Axis("Phase of the movement (%), from full extension to full flexion"),
        Axis(f"{segment}: {COURSES[course]}"),
        banded_lines(curves, "group", "phase_pct", "mean", pen_of),
        legend,
    )


def of_measure(values: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    """Add the measure and its unit to a table, so that its file can be read by itself."""
    return values.assign(measure=measure.name, unit=measure.unit.name)


def file_name(what: str, measure: Measure, split: str | None) -> str:
    """Name a table's or a figure's file. A covariate's name is the user's text, and so stays out of it."""
    return f"{what}-{measure.name}{'-by-group' if split else ''}"
