"""Motion through the clip."""

from collections.abc import Mapping

import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from analysis.workflows.colours import LEVEL_COLOURS, LEVEL_DASHES
from analysis.workflows.readable import change
from dashboard.charts import dash_pattern


def motion_chart(table: pd.DataFrame, by: str, titles: Mapping[str, str], *, from_start: bool) -> go.Figure:
    """A panel for each column in `titles`, and a line for each level or segment, in its upper level's colour."""
    time, time_title = ("time_s", "Time (s)") if table["time_s"].notna().all() else ("frame", "Frame")
    figure = make_subplots(len(titles), shared_xaxes=True, subplot_titles=list(titles.values()), vertical_spacing=0.1)
    for name, rows in table.groupby(by, sort=False):
        upper = name.partition("-")[0]
        for panel, column in enumerate(titles, 1):
            line = go.Scatter(
                x=rows[time],
                y=change(rows[column]) if from_start else rows[column],
                name=name,
                mode="lines",
                line={"color": LEVEL_COLOURS[upper], "dash": dash_pattern(LEVEL_DASHES[upper])},
                legendgroup=name,
                showlegend=panel == 1,
                hovertemplate="%{y:.1f}",
            )
            figure.add_trace(line, panel, 1)
    figure.update_xaxes(title=time_title, row=len(titles), col=1)
    return figure.update_layout(height=560, hovermode="x unified")
