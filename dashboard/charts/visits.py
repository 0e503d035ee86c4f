"""A patient over time."""

from collections.abc import Mapping
from itertools import cycle

import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from analysis.workflows.colours import CYCLE, DASHES
from analysis.workflows.readable import change
from analysis.workflows.worklist import PROGRESSION_DEG
from dashboard.charts import dash_pattern

# Percentages, because visits may differ in scale or have none.
PANELS = {
    "angle_deg": "Rotation (°, flexion positive)",
    "translation_pct": "Translation (% of depth, forwards positive)",
}


def overlaid_chart(curves: Mapping[str, pd.DataFrame]) -> go.Figure:
    """One segment's rows of motion.csv, by visit."""
    figure = make_subplots(1, 2, subplot_titles=list(PANELS.values()))
    for (name, rows), colour, dashes in zip(curves.items(), cycle(CYCLE[2:]), cycle(DASHES), strict=False):
        for panel, column in enumerate(PANELS if len(rows) else (), 1):
            x, pen = 100 * rows["frame"] / rows["frame"].max(), {"color": colour, "dash": dash_pattern(dashes)}
            figure.add_scatter(
                x=x,
                y=change(rows[column]),
                name=name,
                mode="lines",
                line=pen,
                legendgroup=name,
                showlegend=panel == 1,
                row=1,
                col=panel,
            )
    return figure.update_xaxes(title="% of the clip").update_layout(height=360, showlegend=True)


def cobb_chart(history: pd.DataFrame) -> go.Figure:
    dated = history.dropna(subset="date")
    symbols = ["triangle-up" if progressed else "circle" for progressed in dated["progressed"]]
    figure = go.Figure()
    figure.add_scatter(
        x=dated["date"],
        y=dated["angle_deg"],
        error_y={"array": dated["uncertainty_deg"]},
        mode="lines+markers",
        marker={"size": 12, "symbol": symbols},
    )
    for baseline_deg in dated.loc[dated["baseline"].astype(bool), "angle_deg"]:
        figure.add_hline(
            baseline_deg + PROGRESSION_DEG,
            line_dash="dash",
            line_color="#d64545",
            annotation_text=f"Progression: baseline + {PROGRESSION_DEG:g}°",
            annotation_position="top left",
        )
    return figure.update_yaxes(
        title="Cobb angle (°)", range=[0, dated["angle_deg"].max() + 2 * PROGRESSION_DEG]
    ).update_layout(height=340)
