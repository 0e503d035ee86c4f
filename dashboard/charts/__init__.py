"""Plotly figures, made from result tables."""

import html
from itertools import cycle
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from analysis.workflows.cohorts.paper.chart import SIMULATED
from analysis.workflows.cohorts.paper.pens import GROUP_COLOURS
from analysis.workflows.report.colours import DASHES
from dashboard.navigation import go_to

# The camera saves a chart in this shape, whatever the window's.
CAMERA = {"format": "png", "filename": "chart", "width": 900, "scale": 3}
UNUSED_BUTTONS = ["select2d", "lasso2d", "zoomIn2d", "zoomOut2d", "autoScale2d"]


def show_chart(figure: go.Figure, *, simulated: bool = False, opens_studies: bool = False, camera: bool = True) -> None:
    """Show a chart. One of `simulated` studies says so itself, since it can be downloaded.

    Where it `opens_studies`, a point's custom data begins with its study's number.
    """
    figure.update_layout(margin={"l": 0, "r": 0, "t": 44, "b": 0}, annotationdefaults={"font": {"size": 14}})
    if simulated:
        title = {
            "text": SIMULATED,
            "font": {"size": 12, "weight": 400},
            "y": 1,
            "yanchor": "top",
            "pad": {"t": 4},
        }
        figure.update_layout(title=title, margin_t=52)
    config = {
        "displaylogo": False,
        "displayModeBar": True,
        "toImageButtonOptions": CAMERA,
        "modeBarButtonsToRemove": UNUSED_BUTTONS if camera else [*UNUSED_BUTTONS, "toImage"],
    }
    if not opens_studies:
        st.plotly_chart(figure, config=config)
        return
    for point in st.plotly_chart(figure, config=config, on_select="rerun", selection_mode="points")["selection"][
        "points"
    ]:
        if "customdata" in point:
            go_to("result", study=int(point["customdata"][0]))


def dash_pattern(lengths: tuple[int, ...]) -> str:
    """Spell the lengths of dashes and gaps as Plotly takes them."""
    return ",".join(f"{length}px" for length in lengths) or "solid"


def pens() -> Any:
    """Yield endless line styles, which differ in more than colour."""
    return (
        {"color": colour, "dash": dash_pattern(dashes)} for colour, dashes in zip(cycle(GROUP_COLOURS), cycle(DASHES))
    )


def as_text(text: object) -> str:
    """Escape a label, because Plotly reads tags and links in any text."""
    return html.escape(str(text), quote=False)
