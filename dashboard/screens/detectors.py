"""The CT methods against true centres."""

import streamlit as st

from analysis.measures.catalogue import UNKNOWN
from analysis.workflows.cohorts.detectors import held_out, labelled
from analysis.workflows.cohorts.paper.detectors import (
    OF_A_SUBJECT,
    SCORES,
    features_chart,
    methods_table,
    subjects_chart,
    subjects_table,
)
from analysis.workflows.cohorts.sample import Sample
from analysis.workflows.ct.kind import SCANS
from dashboard.widgets.cohort_choice import ask_sample
from dashboard.widgets.statistics import offer_values, show_figure, show_statistics

sample: Sample | None
top = st.container()
own = st.radio(
    "Scores",
    ["The shipped models' held-out scores", "Our labelled scans"],
    horizontal=True,
    label_visibility="collapsed",
).startswith("Our")
with top:
    if own:
        sample = ask_sample("Compare CT methods", SCANS)
        evaluation = labelled(sample)
    else:
        st.subheader("Compare CT methods", anchor=False)
        st.caption(
            "Public scans, each scored by models that never saw its patient. Most centres are "
            "model-labelled; only published ones count for the centre error."
        )
        evaluation = held_out()
        sample = None
if evaluation.subjects.empty:
    st.info("No scan here has true centres. Import a CT with a truth table of `level, x_mm, y_mm, z_mm`.")
    st.stop()

methods = methods_table(evaluation)
show_statistics(methods, sample)
left, right = st.columns(2, gap="medium", vertical_alignment="bottom")
with left:
    show_figure(features_chart(evaluation, methods.values), sample)
with right:
    score = st.selectbox("Each subject's", OF_A_SUBJECT, format_func=lambda name: SCORES[name][0])
    show_figure(subjects_chart(evaluation, score), sample)
subjects = subjects_table(evaluation)
st.dataframe(subjects.shown, hide_index=True, placeholder=UNKNOWN)
offer_values(subjects.name, subjects.values, sample)
