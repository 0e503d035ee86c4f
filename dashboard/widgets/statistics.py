"""A cohort's tables and figures on a page, each with the buttons that save it."""

import re
from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from analysis.workflows.cohorts.paper.chart import Chart
from analysis.workflows.cohorts.paper.table import Table, table_csv
from analysis.workflows.cohorts.sample import Sample
from analysis.workflows.kinds import kind_named
from analysis.workflows.site.roles import log_access
from dashboard.access import current_store
from dashboard.charts import show_chart
from dashboard.charts.cohort import THINNED_NOTE, is_thinned, plotly_figure
from dashboard.components.download import private_download
from dashboard.recovery import fragment
from dashboard.text import plain, show_table

FIGURE_TYPES = ("png", "svg", "pdf")
MAX_STEM_LENGTH = 120
# By the type of file: what makes it, given whether its studies are `simulated`.
Makers = dict[str, Callable[..., bytes]]


def show_statistics(table: Table, sample: Sample | None) -> None:
    """Show a table with its note, and offer its numbers as CSV. With no sample, it is of the shipped scores."""
    show_table(table.shown)
    offer_values(table.name, table.values, sample, note=table.note)


def offer_values(name: str, values: pd.DataFrame, sample: Sample | None, *, note: str = "") -> None:
    """Offer numbers as CSV, beside a note."""
    _offer(name, {"csv": partial(table_csv, values)}, sample, note)


def show_figure(chart: Chart, sample: Sample | None, *, values: pd.DataFrame | None = None, note: str = "") -> None:
    """Show a figure, and offer it as it would stand in a paper. `values` are the numbers behind it, as CSV."""
    show_chart(plotly_figure(chart), simulated=_is_simulated(sample), opens_studies=chart.has_studies, camera=False)
    makers: Makers = {file_type: partial(_figure_file, chart, file_type) for file_type in FIGURE_TYPES}
    if values is not None:
        makers["csv"] = partial(table_csv, values)
    _offer(chart.name, makers, sample, f"{note} {THINNED_NOTE if is_thinned(chart) else ''}".strip())


def offer_report(
    cohorts: Sequence[str], samples: Callable[[], Sequence[Sample]], split: str | None = None, cut: float | None = None
) -> None:
    """Draw the button that gives the report of some cohorts' samples."""

    def make() -> bytes:
        # Its libraries take a second to load.
        from analysis.workflows.cohorts.paper.report import report_parts, report_pdf

        return report_pdf(report_parts(samples(), split, cut))

    private_download("Cohort report", _file_name([*cohorts, "report"], "pdf"), make)


def load_charts_ahead() -> None:
    """Have the browser load Plotly now, with an unseen chart. That takes longer than any page's own work."""
    if not st.session_state.get("charts loaded"):
        st.session_state["charts loaded"] = True
        st.html("<style>:has(> .st-key-unseen-chart) { position: fixed; visibility: hidden; }</style>")
        with st.container(key="unseen-chart", width=100):
            st.plotly_chart(go.Figure(go.Scatter()), height=100)


@fragment
def _offer(name: str, makers: Makers, sample: Sample | None, note: str) -> None:
    store = current_store()

    def logged(file_type: str) -> bytes:
        if sample:
            log_access(store, f"Exported {name}.{file_type} of {', '.join(sample.cohorts)}")
        return makers[file_type](simulated=_is_simulated(sample))

    whose = [*sample.cohorts, kind_named(sample.kind).title] if sample else []
    with st.container(horizontal=True, vertical_alignment="center"):
        for file_type in makers:
            file_name = _file_name([*whose, name], file_type)
            private_download(file_type.upper(), file_name, partial(logged, file_type), quiet=True, key=file_name)
        if note:
            st.caption(plain(note), width="content")


def _is_simulated(sample: Sample | None) -> bool:
    return sample is not None and sample.simulated


def _file_name(words: Sequence[str], file_type: str) -> str:
    stem = re.sub(r"\W+", "-", " ".join(words))[-MAX_STEM_LENGTH:].strip("-")
    return f"{stem}.{file_type}"


def _figure_file(chart: Chart, file_type: str, *, simulated: bool) -> bytes:
    # Matplotlib takes half a second to load, and a page needs it only now.
    from analysis.workflows.cohorts.paper.drawing import chart_file

    return chart_file(chart, file_type, simulated=simulated)
