"""How common each finding is in a cohort, and in whom."""

import streamlit as st

from analysis.measures.findings import Finding
from analysis.workflows.cohorts.findings import Findings, findings, prevalence_by_threshold
from analysis.workflows.cohorts.left_out import left_out_by_site
from analysis.workflows.cohorts.paper.findings import (
    patients_chart,
    prevalence_chart,
    prevalence_table,
    threshold_chart,
)
from analysis.workflows.cohorts.paper.groups import of_measure
from analysis.workflows.cohorts.sample import Sample
from analysis.workflows.kinds import kind_named
from dashboard.text import lazy_tabs, plain
from dashboard.widgets.cohort_choice import ask_measure, ask_page, ask_sample
from dashboard.widgets.statistics import offer_report, show_figure, show_statistics

PATIENTS_A_MAP = 50


def ask_criteria(sample: Sample) -> Findings:
    """Gather the findings, and ask by which criteria if the studies were judged by several."""
    found = findings(sample, st.session_state.get("criteria"))
    if len(found.criteria) > 1:
        offered = sorted(found.criteria)
        chosen = offered.index(found.criteria[0])
        st.radio("Judged by", offered, chosen, format_func=plain, horizontal=True, key="criteria")
        st.caption(
            f"{found.left_out:,} patients were judged by other criteria, and are left out. Analyse the cohort "
            "again to judge all alike."
        )
    return found


def show_prevalence(sample: Sample) -> None:
    """Show the share of patients flagged at each site."""
    table = prevalence_table(ask_criteria(sample), kind_named(sample.kind))
    left, right = st.columns([1.1, 1], gap="medium")
    with left:
        show_statistics(table, sample)
    with right:
        show_figure(prevalence_chart(table.values), sample)


def show_patients(sample: Sample) -> None:
    """Show each patient's finding at each site."""
    states = ask_criteria(sample).states
    flags = (states == Finding.FLAGGED).sum(axis=1)
    states = states.loc[flags.sort_values(ascending=False, kind="stable").index]
    patients = sample.studies["patient"]
    chart = patients_chart(states.iloc[ask_page(len(states), PATIENTS_A_MAP, key="map")], patients)
    values = states.rename_axis("study").set_index(patients[states.index], append=True).reset_index()
    show_figure(chart, sample, values=values, note="The most flagged come first. Click a cell to open its study.")


def show_thresholds(sample: Sample) -> None:
    """Show the prevalence, were one measure judged against each of a range of thresholds."""
    with st.container(horizontal=True):
        sample, name = ask_measure(sample, kind_named(sample.kind).thresholded)
    if (swept := prevalence_by_threshold(sample, name)).empty:
        st.info("No study has this measure.")
        return
    measure = sample.measures[name]
    show_figure(threshold_chart(swept, measure), sample, values=of_measure(swept, measure))
    for site, missing in left_out_by_site(sample, name).items():
        if missing.total:
            st.caption(plain(f"{site}: {missing}"))


VIEWS = {"Prevalence": show_prevalence, "Each patient": show_patients, "By threshold": show_thresholds}
chosen = ask_sample("Findings")
with st.sidebar:
    offer_report(chosen.cohorts, lambda: [chosen])
VIEWS[lazy_tabs(list(VIEWS), key="findings")](chosen)
