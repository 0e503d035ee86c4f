"""A cohort's figure on a page, where it can be zoomed, pointed at and clicked."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from analysis.workflows.cohorts.paper.chart import Axis, Boxes, Chart, Line, Pen, Points, Rule
from dashboard.charts import as_text, dash_pattern

HEIGHT_PX = 400
# A chart with names down its side is as high as they need.
PX_PER_INCH = 92
# A browser draws no more than this quickly. Beyond it, points are taken evenly by rank, the extremes among them.
MAX_POINTS = 300
THINNED_NOTE = "The points here are an even sample, with the extremes. The files have them all."
Trace = dict[str, Any]


def plotly_figure(chart: Chart) -> go.Figure:
    """Make a chart into Plotly's figure."""
    kept_share = _kept_share(chart)
    traces: list[Trace] = []
    layout: dict[str, Any] = {"shapes": [], "annotations": []}
    for layer in chart.layers:
        match layer:
            case Line():
                traces += _line(layer)
            case Boxes():
                traces.append(_boxes(layer))
            case Points():
                traces.append(_points(layer, kept_share))
            case Rule():
                _add_rule(layout, layer)
    height_px = round(PX_PER_INCH * chart.size_in[1]) if chart.y.names else HEIGHT_PX
    title = {"text": as_text(chart.legend.replace("\n", " ")), "side": "top"}
    layout |= {
        "xaxis": _axis(chart.x),
        "yaxis": _axis(chart.y) | ({"range": [len(chart.y.names) - 0.4, -0.6]} if chart.y.names else {}),
        "height": height_px,
        "showlegend": bool(chart.legend),
        "legend": {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom", "title": title},
        "hovermode": "x unified" if any(_is_banded(layer) for layer in chart.layers) else "closest",
    }
    return go.Figure(traces, layout)


def is_thinned(chart: Chart) -> bool:
    """Say whether the page shows only some of a chart's points."""
    return _kept_share(chart) < 1


def _kept_share(chart: Chart) -> float:
    count = sum(len(layer.rows) for layer in chart.layers if isinstance(layer, Points) and layer.crowd)
    return MAX_POINTS / max(count, MAX_POINTS)


def _is_banded(layer: object) -> bool:
    return isinstance(layer, Line) and layer.low is not None


def _axis(axis: Axis) -> dict[str, Any]:
    drawn: dict[str, Any] = {"title": {"text": as_text(axis.title).replace("\n", "<br>")}, "zeroline": False}
    if axis.names:
        names = ["<br>".join(map(as_text, textwrap.wrap(name, 32))) for name in axis.names]
        drawn |= {"tickvals": list(range(len(names))), "ticktext": names, "range": [-0.6, len(names) - 0.4]}
    if axis.is_logarithmic:
        drawn |= {"type": "log", "dtick": 1}
    if axis.limits:
        drawn["range"] = np.log10(axis.limits).tolist() if axis.is_logarithmic else axis.limits
    return drawn


def _style(pen: Pen) -> dict[str, str]:
    return {"color": pen.colour, "dash": dash_pattern(pen.dashes)}


def _line(line: Line) -> list[Trace]:
    shared = {"type": "scatter", "mode": "lines", "legendgroup": as_text(line.name)}
    curve = {"x": line.x, "y": line.y, "name": as_text(line.name), "line": _style(line.pen), "showlegend": True}
    pointed_at: Trace = {"hovertemplate": "%{y:.3~r}"}
    if line.remarks:
        pointed_at = {"text": line.remarks, "hovertemplate": "%{x:.3~r}, %{y:.3~r}: %{text}<extra></extra>"}
    if line.low is None or line.high is None:
        return [shared | curve | pointed_at]
    known = np.isfinite(line.low)
    outline = {
        "x": np.append(line.x[known], line.x[known][::-1]),
        "y": np.append(line.low[known], line.high[known][::-1]),
    }
    band = {"fill": "toself", "fillcolor": line.pen.colour, "opacity": 0.15, "line": {"width": 0}}
    return [shared | outline | band | {"hoverinfo": "skip", "showlegend": False}, shared | curve | pointed_at]


def _boxes(boxes: Boxes) -> Trace:
    ends = dict(zip(("lowerfence", "q1", "median", "q3", "upperfence"), boxes.ends.T, strict=True))
    return ends | {
        "type": "box",
        "x": boxes.x,
        "width": boxes.width,
        "name": as_text(boxes.name),
        "legendgroup": boxes.colour,
        "showlegend": True,
        "marker": {"color": boxes.colour},
        "line": {"width": 1},
        "opacity": 0.6,
        "hoverinfo": "skip",
    }


def _points(points: Points, kept_share: float) -> Trace:
    rows = _thinned(points.rows, kept_share) if points.crowd else points.rows
    trace: Trace = {
        "type": "scatter",
        "mode": "markers",
        "x": rows["x"].to_numpy(),
        "y": rows["y"].to_numpy(),
        "name": points.name,
        "legendgroup": points.colour,
        "showlegend": bool(points.name),
        "marker": {"color": points.colour, "symbol": points.symbol, "size": 8 if points.crowd else 12},
        "hovertemplate": "%{x:.3~r}<extra></extra>",
    }
    if "low" in rows:
        trace["error_x"] = {"array": rows["high"] - rows["x"], "arrayminus": rows["x"] - rows["low"]}
    if "patient" in rows:
        trace["text"] = [as_text(patient) for patient in rows["patient"]]
        trace["hovertemplate"] = f"%{{text}}: {points.name.lower() or '%{y:.3~r}'}<extra></extra>"
    if "study" in rows:
        trace["customdata"] = [[study] for study in rows["study"]]
    return trace


def _thinned(rows: pd.DataFrame, kept_share: float) -> pd.DataFrame:
    """Keep an even sample by rank at each `place`, with its extremes."""
    ranks = rows["y"].to_numpy()
    kept = []
    for at_place in rows.groupby("place").indices.values() if "place" in rows else [np.arange(len(rows))]:
        ordered = at_place[ranks[at_place].argsort()]
        count = max(round(kept_share * len(ordered)), 5)
        kept += list(ordered[np.unique(np.linspace(0, len(ordered) - 1, count).round().astype(int))])
    return rows.iloc[kept]


def _add_rule(layout: dict[str, Any], rule: Rule) -> None:
    across = {"xref": "paper", "x0": 0, "x1": 1, "layer": "below"}
    band = {"type": "rect", "y0": rule.low, "y1": rule.high, "fillcolor": rule.pen.colour, "opacity": 0.15}
    layout["shapes"] += [
        across | band | {"line": {"width": 0}},
        across | {"type": "line", "y0": rule.y, "y1": rule.y, "line": _style(rule.pen)},
    ]
    above = {"xref": "paper", "x": 1, "y": rule.y, "xanchor": "right", "yanchor": "bottom", "showarrow": False}
    layout["annotations"].append(above | {"text": as_text(rule.label)})
