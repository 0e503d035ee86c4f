"""Motion through the clip."""

from collections.abc import Mapping

import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from dashboard.colours import LEVEL_COLOURS


def motion_chart(table: pd.DataFrame, by: str, titles: Mapping[str, str]) -> go.Figure:
    """A panel for each column in `titles`, and a line for each level or segment, in its upper level's colour."""
    time, time_title = ("time_s", "Time (s)") if table["time_s"].notna().all() else ("frame", "Frame")
    figure = make_subplots(len(titles), shared_xaxes=True, subplot_titles=list(titles.values()), vertical_spacing=0.1)
    for name, rows in table.groupby(by, sort=False):
        for panel, column in enumerate(titles, 1):
            line = go.Scatter(
                x=rows[time],
                y=rows[column] - rows[column].bfill().iloc[0],
                name=name,
                mode="lines",
                line_color=LEVEL_COLOURS[name.partition("-")[0]],
                legendgroup=name,
                showlegend=panel == 1,
                hovertemplate="%{y:.1f}",
            )
            figure.add_trace(line, panel, 1)
    figure.update_xaxes(title=time_title, row=len(titles), col=1).update_annotations(font_size=14)
    return figure.update_layout(height=560, hovermode="x unified", margin={"l": 0, "r": 0, "t": 30, "b": 0})
