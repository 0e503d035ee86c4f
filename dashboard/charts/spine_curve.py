"""The bodies' centres and the curve fitted through them."""

import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

PANELS = {"x_mm": ("Coronal", "right ← mm → left"), "y_mm": ("Sagittal", "front ← mm → back")}


def spine_curve_chart(vertebrae: pd.DataFrame, curve: pd.DataFrame) -> go.Figure:
    """To scale, so that a curve looks as large as it is."""
    whole = vertebrae[vertebrae["whole"]]
    figure = make_subplots(1, 2, shared_yaxes=True, subplot_titles=[title for title, _ in PANELS.values()])
    for panel, (column, (_, directions)) in enumerate(PANELS.items(), 1):
        line = go.Scatter(x=curve[column], y=curve["z_mm"], mode="lines", line_color="#00a5c8", hoverinfo="skip")
        centres = go.Scatter(
            x=whole[column],
            y=whole["z_mm"],
            text=whole["level"],
            mode="markers+text",
            textposition="middle left",
            marker_color="#e07b00",
            name="",
        )
        figure.add_traces([line, centres], 1, panel).update_xaxes(title=directions, scaleanchor="y", row=1, col=panel)
    figure.update_yaxes(title="feet ← mm → head", row=1, col=1)
    return figure.update_layout(height=620, showlegend=False)
