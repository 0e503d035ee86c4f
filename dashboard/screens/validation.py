"""A measure against a diagnosis, and one reader or method against another."""

import streamlit as st

from analysis.errors import InputError
from analysis.workflows.cohorts.left_out import left_out_by_site
from analysis.workflows.cohorts.paper.groups import of_measure
from analysis.workflows.cohorts.paper.validation import (
    agreement_chart,
    agreement_table,
    auc_text,
    cases_chart,
    diagnosis_chart,
    threshold_values,
)
from analysis.workflows.cohorts.sample import Sample, label
from analysis.workflows.cohorts.validation import agree, diagnose, raters
from dashboard.text import lazy_tabs, plain
from dashboard.widgets.cohort_choice import ask_measure, ask_sample
from dashboard.widgets.statistics import show_figure, show_statistics


def show_roc(sample: Sample, name: str, site: str) -> None:
    """Show how well a measure tells a diagnosis."""
    if not (columns := [column for column in sample.covariates if not sample.is_quantity(column)]):
        raise InputError("This needs a diagnosis: a column of the manifest with a few values, such as yes and no.")
    with questions:
        column = st.selectbox("Diagnosis", columns)
        known = sorted(sample.covariate(column).dropna().unique())
        positive = st.multiselect("Positive where it is", known, known[-1:], format_func=label)
        higher = st.selectbox("Positives should be", ["higher", "lower"]) == "higher"
    result = diagnose(sample, name, site, column, positive, higher=higher)
    undiagnosed = sample.covariate(column).reindex(sample.one_each().index).isna().sum()
    ill = int(result.cases["positive"].sum())
    st.markdown(
        f"**{auc_text(result)}**, from {ill:,} positive and {len(result.cases) - ill:,} negative patients. "
        f"{undiagnosed:,} have no diagnosis."
    )
    measure = sample.measures[name]
    left, right = st.columns(2, gap="medium")
    with left:
        show_figure(
            diagnosis_chart(result, measure, site, column),
            sample,
            values=threshold_values(result, measure, site),
            note="Point at the curve for each threshold. One chosen here will do worse on new patients.",
        )
    with right:
        cases = of_measure(result.cases.reset_index(names="study").assign(site=site), measure)
        show_figure(cases_chart(sample, result, measure, site, column), sample, values=cases)


def show_agreement(sample: Sample, name: str, site: str) -> None:
    """Show how well two readers or methods agree."""
    known = raters(sample, name)
    with questions:
        both = st.selectbox("First", known), st.selectbox("Second", known, min(1, len(known) - 1))
    pairs, result = agree(sample, name, site, *both)
    measure = sample.measures[name]
    left, right = st.columns([1, 1.4], gap="medium")
    with left:
        show_statistics(agreement_table(result, measure, site, both, len(pairs)), sample)
    with right:
        values = of_measure(pairs.reset_index(names="study").assign(site=site), measure)
        chart = agreement_chart(pairs, result, measure, site, both)
        show_figure(chart, sample, values=values, note="Bands are 95% intervals.")


VIEWS = {"Against a diagnosis": show_roc, "Between readers or methods": show_agreement}
chosen = ask_sample("Diagnosis and agreement")
view = lazy_tabs(list(VIEWS), key="validation")
questions = st.container(horizontal=True)
with questions:
    chosen, measure_name = ask_measure(chosen)
    missing = left_out_by_site(chosen, measure_name)
    sites = list(missing)
    place = st.selectbox("At", sites, sites.index("L4-L5") if "L4-L5" in sites else 0)
try:
    VIEWS[view](chosen, measure_name, place or "")
except InputError as error:
    st.info(plain(error))
if place:
    st.caption(str(missing[place]))
