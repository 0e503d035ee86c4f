"""Motion through the clip."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from analysis.workflows.colours import LEVEL_COLOURS, LEVEL_DASHES
from analysis.workflows.readable import change
from dashboard.charts import dash_pattern

TITLE_SHARE = 0.08


def motion_chart(table: pd.DataFrame, by: str, titles: Mapping[str, str], *, from_start: bool) -> go.Figure:
    """A panel for each column in `titles`, and a line for each level or segment, in its upper level's colour."""
    time, time_title = ("time_s", "Time (s)") if table["time_s"].notna().all() else ("frame", "Frame")
    lines = [
        {
            "x": rows[time].to_numpy(),
            "y": (change(rows[column]) if from_start else rows[column]).to_numpy(),
            "yaxis": f"y{panel}",
            "name": name,
            "mode": "lines",
            "line": {"color": LEVEL_COLOURS[upper], "dash": dash_pattern(LEVEL_DASHES[upper])},
            "legendgroup": name,
            "showlegend": panel == 1,
            "hovertemplate": "%{y:.1f}",
        }
        for name, rows in table.groupby(by, sort=False)
        for upper in name.split("-")[:1]
        for panel, column in enumerate(titles, 1)
    ]
    # Laid out directly, which is several times faster than Plotly's helper for subplots.
    layout: dict[str, Any] = {"xaxis": {"title": time_title, "anchor": f"y{len(titles)}"}, "annotations": []}
    for panel, title in enumerate(titles.values(), 1):
        bottom = 1 - panel / len(titles)
        top = bottom + 1 / len(titles) - TITLE_SHARE
        layout[f"yaxis{panel}"] = {"domain": [bottom, top]}
        above = {"x": 0.5, "y": top, "xref": "paper", "yref": "paper", "yanchor": "bottom", "showarrow": False}
        layout["annotations"].append(above | {"text": title})
    return go.Figure(lines, layout | {"height": 560, "hovermode": "x unified"})
