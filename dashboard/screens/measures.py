"""A measure's distribution and course, and the differences between groups."""

import streamlit as st

from analysis.statistics.intervals import MIN_PATIENTS
from analysis.workflows.cohorts.groups import distribution, mean_curves, segments_with_curves
from analysis.workflows.cohorts.left_out import MISLEADING
from analysis.workflows.cohorts.paper.groups import (
    COURSES,
    curves_chart,
    differences_table,
    distribution_chart,
    group_pens,
    of_measure,
    summary_table,
)
from analysis.workflows.cohorts.sample import Sample
from analysis.workflows.kinds import kind_named
from analysis.workflows.tables import PHASES
from dashboard.text import lazy_tabs, plain
from dashboard.widgets.cohort_choice import ask_measure, ask_sample, ask_split
from dashboard.widgets.statistics import offer_report, show_figure, show_statistics

OF_THE_MEAN = "95% interval of the mean"
OF_THE_PATIENTS = "One standard deviation"


def show_distribution(sample: Sample) -> None:
    """Show a measure's distribution by site and group, and the differences between groups."""
    with st.container(horizontal=True):
        sample, name = ask_measure(sample)
        split, cut = ask_groups(sample)
    if (rows := distribution(sample, name, split, cut)).empty:
        st.info("No study has this measure. It may need the facing, a scale, marked corners or another view.")
        return
    measure = sample.measures[name]
    table = summary_table(rows, measure, split)
    if len(usable := rows.dropna(subset="value")):
        left_out = table.values["left_out"].sum()
        show_figure(
            distribution_chart(sample, rows, measure, split, cut),
            sample,
            values=of_measure(usable[["patient", "study", "site", "group", "value"]], measure),
            note=f"Click a patient to open their study. {left_out:,} values are left out, as listed below.",
        )
    if split:
        st.markdown("**Differences between groups**")
        if len((tests := differences_table(rows, measure, split)).values):
            show_statistics(tests, sample)
        else:
            st.info("Only one group has values, so there is nothing to compare.")
    show_statistics(table, sample)


def show_curves(sample: Sample) -> None:
    """Show each group's mean course of a segment through the movement."""
    if not (segments := segments_with_curves(sample)):
        st.info("Mean curves need clips whose facing is known. Give it in the manifest's column `anterior`.")
        return
    with st.container(horizontal=True):
        segment = st.selectbox("Segment", segments, segments.index("L4-L5") if "L4-L5" in segments else 0)
        course = st.selectbox("Curve", COURSES, format_func=COURSES.__getitem__)
        split, cut = ask_groups(sample)
    if (curves := mean_curves(sample, segment, course, split, cut)).empty:
        st.info("No clip shows this segment's whole movement.")
        return
    band = st.radio("Band", [OF_THE_MEAN, OF_THE_PATIENTS], horizontal=True)
    drawn = curves
    if band == OF_THE_PATIENTS:
        drawn = curves.assign(low=curves["mean"] - curves["sd"], high=curves["mean"] + curves["sd"])
    legend = f"{split or 'Patients'}, with {band.lower()}"
    show_figure(
        curves_chart(drawn, segment, course, group_pens(sample, split, cut), legend=legend),
        sample,
        values=curves.assign(segment=segment, curve=course),
        note=f"Of clips with a known facing and the whole movement seen. An interval needs {MIN_PATIENTS} patients.",
    )
    for group, some in curves.groupby("group", sort=False):
        st.caption(f"{plain(group)}: {some['left_out'].iloc[0]} {MISLEADING if some['mean'].isna().all() else ''}")


def ask_groups(sample: Sample) -> tuple[str | None, float | None]:
    """Ask how to split the patients, and offer the report that compares those groups."""
    split, cut = ask_split(sample)
    with st.sidebar:
        offer_report(sample.cohorts, lambda: [sample], split, cut)
    return split, cut


chosen = ask_sample("Measures and groups")
has_curves = PHASES in kind_named(chosen.kind).tables
if not has_curves or lazy_tabs(["Distribution", "Mean curves"], key="measures") == "Distribution":
    show_distribution(chosen)
else:
    show_curves(chosen)
