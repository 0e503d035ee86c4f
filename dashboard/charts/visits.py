"""A patient over time."""

from collections.abc import Mapping, Sequence
from itertools import cycle, groupby

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from analysis.measures.curves.progression import PROGRESSION_DEG
from analysis.measures.findings import Finding
from analysis.measures.motion.kinematics import change_from_start
from analysis.measures.motion.rows import SegmentCurves
from analysis.workflows.records.curve_history import CurveAtVisit
from analysis.workflows.report.colours import CYCLE, DASHES
from dashboard.charts import dash_pattern, pens


def overlaid_chart(visits: Mapping[str, SegmentCurves], titles: Mapping[str, str]) -> go.Figure:
    """Draw one segment's curves from each visit, in a panel for each curve that `titles` names."""
    figure = make_subplots(1, len(titles), subplot_titles=list(titles.values()))
    for (visit, curves), colour, dashes in zip(visits.items(), cycle(CYCLE[2:]), cycle(DASHES), strict=False):
        for panel, name in enumerate(titles, 1):
            values = change_from_start(getattr(curves, name))
            figure.add_scatter(
                x=np.linspace(0, 100, len(values)),
                y=values,
                name=visit,
                mode="lines",
                line={"color": colour, "dash": dash_pattern(dashes)},
                legendgroup=visit,
                showlegend=panel == 1,
                row=1,
                col=panel,
            )
    return figure.update_xaxes(title="% of the clip").update_layout(height=360, showlegend=True)


def cobb_chart(history: Sequence[CurveAtVisit]) -> go.Figure:
    """Draw a line for each curve over its dated visits, with a triangle where it has progressed."""
    figure = go.Figure()
    for (curve, group), pen in zip(groupby(history, lambda one: one.seen.curve), pens(), strict=False):
        studies, visits = zip(*group, strict=True)
        newest = visits[-1].angle
        figure.add_scatter(
            x=[study.visit_date for study in studies],
            y=[visit.angle.angle_deg for visit in visits],
            error_y={"array": [visit.angle.uncertainty_deg for visit in visits]},
            name=f"Curve {curve}: {newest.levels}, {newest.side or 'straight'}",
            mode="lines+markers",
            line=pen,
            marker={
                "size": 12,
                "symbol": ["triangle-up" if one.finding is Finding.FLAGGED else "circle" for one in visits],
            },
        )
    top_deg = max(one.seen.angle.angle_deg for one in history) + 2 * PROGRESSION_DEG
    return figure.update_yaxes(title="Cobb angle (°)", range=[0, top_deg]).update_layout(height=340, showlegend=True)
