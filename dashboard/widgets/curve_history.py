"""A patient's coronal curves over their visits."""

from collections.abc import Sequence

import streamlit as st

from analysis.measures.catalogue import figure, shown
from analysis.measures.curves.progression import PROGRESSION_DEG
from analysis.measures.findings import OF_PROGRESSION
from analysis.workflows.ct.sections import angle_text
from analysis.workflows.records.curve_history import CurveAtVisit, has_known_posture
from dashboard.text import show_table
from dashboard.views.plain import visit_name

NOTE = (
    f"Curves are matched by their side and levels. Progression is {PROGRESSION_DEG:g}° or more over a curve's "
    "baseline. A visit of unknown date or posture is not compared, and a curve that the picture cuts off cannot rule "
    "progression out."
)


def show_curve_history(history: Sequence[CurveAtVisit], title: str) -> None:
    """Draw a row for each curve at each visit, and a line for each curve."""
    # Plotly is slow to load, and a study's own page does not need it.
    from dashboard.charts import show_chart
    from dashboard.charts.visits import cobb_chart

    if not history:
        return
    dated = [one for one in history if one.study.visit_date]
    first_date = min(filter(None, (one.study.visit_date for one in history)), default=None)
    rows = []
    for study, seen in history:
        start = "Baseline" if study.visit_date == first_date else "First seen"
        rows.append(
            {
                "Curve": seen.curve,
                "Visit": visit_name(study),
                "Levels": seen.angle.levels,
                "Convex": shown(seen.angle, "side"),
                "Angle": angle_text(seen.angle),
                "Change": figure(seen.change_deg, suffix="°"),
                "Finding": start if seen.is_baseline else OF_PROGRESSION[seen.finding],
            }
        )
    st.markdown(f"#### {title}")
    show_table(rows)
    st.caption(NOTE)
    # Visits that are not compared get no line between them.
    if dated and has_known_posture(dated[0].seen.angle):
        show_chart(cobb_chart(dated))
