"""The tables and figures of a cohort's findings."""

from functools import partial

import numpy as np
import pandas as pd

from analysis.measures.catalogue import Measure
from analysis.measures.findings import Finding
from analysis.statistics.intervals import MIN_PATIENTS
from analysis.workflows.cohorts.findings import Findings, prevalence
from analysis.workflows.cohorts.paper.chart import Axis, Chart, Points
from analysis.workflows.cohorts.paper.layouts import banded_lines
from analysis.workflows.cohorts.paper.pens import FLAGGED_COLOUR, GUIDE, PLAIN, site_pen
from analysis.workflows.cohorts.paper.table import Table, decimals_for
from analysis.workflows.kinds import StudyKind
from analysis.workflows.report.figures import estimates

# Shapes differ too, so that no state is told by colour alone.
CELLS = {
    Finding.FLAGGED: partial(Points, FLAGGED_COLOUR, name="Flagged", symbol="square"),
    Finding.CLEAR: partial(Points, PLAIN.colour, name="Not flagged", symbol="circle"),
    Finding.NOT_ASSESSABLE: partial(Points, GUIDE.colour, name="Not assessable", symbol="x"),
}
MAX_NAME_LENGTH = 24


def prevalence_table(found: Findings, kind: StudyKind) -> Table:
    """Tabulate the patients who are flagged, not flagged and not assessable at each site."""
    values = prevalence(found)
    apart = values["flagged_apart"].map(lambda count: f" ({count} flagged)" if count else "")
    shown = {
        kind.site_title: values["site"],
        "Flagged": values["flagged"],
        "Not flagged": values["not_flagged"],
        "Not assessable": values["not_assessable"].astype(str) + apart,
        "Prevalence (95% interval)": estimates(values, "prevalence_pct", min(decimals_for(values, 0), 1), "%"),
    }
    criteria = found.criteria[0] if found.criteria else None
    judged_by = f"By the criteria of {criteria}. " if criteria else ""
    note = (
        f"{judged_by}Counts are of patients. {kind.counting_rule} The others are left out, flagged or not. "
        f"An interval needs {MIN_PATIENTS} patients."
    )
    return Table("prevalence", pd.DataFrame(shown), values.assign(criteria=criteria), note)


def prevalence_chart(values: pd.DataFrame) -> Chart:
    """Draw the share of patients flagged at each site, with its interval."""
    rows = values[["low", "high"]].assign(x=values["prevalence_pct"], y=range(len(values)))
    assessed = values["flagged"] + values["not_flagged"]
    sites = [f"{site} (n = {count:,})" for site, count in zip(values["site"], assessed, strict=True)]
    x = Axis("Flagged (% of those assessed), with 95% interval", limits=(-2, 102))
    size_in = (6.0, 1.2 + 0.3 * len(values))
    return Chart("prevalence", x, Axis(names=sites), [Points(FLAGGED_COLOUR, rows)], size_in=size_in)


def threshold_chart(swept: pd.DataFrame, measure: Measure) -> Chart:
    """Draw `prevalence_by_threshold`, with a line for each site."""
    pen_of = partial(site_pen, sites=list(swept["site"].unique()))
    counted = swept.assign(patients=swept["flagged"] + swept["not_flagged"])
    return Chart(
        f"thresholds-{measure.name}",
        Axis(f"Threshold: {measure.title}"),
        Axis("Patients over it (% of those assessed)"),
        banded_lines(counted, "site", "threshold", "prevalence_pct", pen_of),
        "Site, with 95% interval",
    )


def patients_chart(states: pd.DataFrame, patients: pd.Series) -> Chart:
    """Draw each patient's finding at each site."""
    names = patients[states.index].to_numpy()
    layers = []
    for state, points in CELLS.items():
        columns, rows = np.nonzero(states.to_numpy() == state)
        cells = {"x": columns, "y": rows, "patient": names[columns], "study": states.index[columns]}
        layers.append(points(pd.DataFrame(cells)))
    x = Axis("Patient", [name[:MAX_NAME_LENGTH] for name in names])
    return Chart("findings", x, Axis(names=list(states)), layers, "Finding", (7.0, 2.0 + 0.3 * states.shape[1]))
