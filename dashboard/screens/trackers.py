"""Trackers against the truth, and against each other."""

import streamlit as st

from analysis.workflows.cohorts.batches import compare_trackers
from analysis.workflows.cohorts.paper.trackers import (
    PLOTS,
    USUAL_TRACKERS,
    clip_values,
    clips_chart,
    paired_table,
    plot_chart,
    scores_table,
    vertebra_table,
)
from analysis.workflows.cohorts.trackers import SCORES, Comparison, compared, mean_curve
from analysis.workflows.options import tracker_names
from analysis.workflows.site.roles import CLINICIAN, may
from analysis.workflows.track.kind import CLIPS
from dashboard.text import lazy_tabs
from dashboard.widgets.backlog import announce_queued, show_backlog
from dashboard.widgets.cohort_choice import ask_sample, kept
from dashboard.widgets.statistics import show_figure, show_statistics


def show_summary(comparison: Comparison) -> None:
    """Show each tracker's mean scores, and each clip's."""
    show_statistics(scores_table(comparison), comparison.sample)
    score = st.selectbox("Each clip's", SCORES, 2, format_func=SCORES.__getitem__, width=320)
    show_figure(clips_chart(comparison, score), comparison.sample, values=clip_values(comparison))


def show_vertebrae(comparison: Comparison) -> None:
    """Show the errors at each level."""
    show_statistics(vertebra_table(comparison), comparison.sample)


def show_plots(comparison: Comparison) -> None:
    """Show precision, success and the error over time."""
    for column, name in zip(st.columns(len(PLOTS)), PLOTS, strict=True):
        with column:
            curves = mean_curve(comparison, name)
            show_figure(plot_chart(curves, name), comparison.sample, values=curves)
    st.caption("Means over patients. In the first two, a lost pose is a miss.")


def show_tests(comparison: Comparison) -> None:
    """Show the paired tests."""
    if table := paired_table(comparison):
        show_statistics(table, comparison.sample)
    else:
        st.info("A paired test needs two trackers.")


VIEWS = {"Summary": show_summary, "By vertebra": show_vertebrae, "Plots": show_plots, "Paired tests": show_tests}
sample = ask_sample("Compare trackers", CLIPS, all_visits=True)
cohorts = list(sample.cohorts)
with st.container(horizontal=True, vertical_alignment="bottom"):
    trackers = st.multiselect("Trackers", tracker_names(), USUAL_TRACKERS, **kept("trackers"))
    wanted = may(sample.store, CLINICIAN) and st.button("Run them on these cohorts", disabled=not trackers)
if wanted:
    announce_queued(compare_trackers(sample.store, cohorts, trackers))
show_backlog(cohorts)
comparison = compared(sample, trackers)
if comparison.scores.empty:
    st.info(
        "Nothing is compared yet. A clip needs a truth: a table given at import, or a reader's boxes on further frames."
    )
    st.stop()
unfinished = comparison.statuses.drop(columns="done").stack()
st.caption(
    f"On the {comparison.scores['study'].nunique():,} clips of {comparison.scores['patient_id'].nunique():,} "
    "patients that "
    f"{' and '.join(comparison.statuses.index)} finished, each from the first boxes alone. "
    + " ".join(f"{tracker}: {count} {status}." for (tracker, status), count in unfinished[unfinished > 0].items())
)
VIEWS[lazy_tabs(list(VIEWS), key="trackers")](comparison)
