"""A cohort's state: analysing it, making it the reference, and its report and export."""

import pandas as pd
import streamlit as st

from analysis.workflows.cohorts.batches import analyse_cohort, cancel_batches, status_counts
from analysis.workflows.cohorts.export import (
    covariate_names,
    covariate_values,
    export_cohort,
    table_names,
    tables_by_frame,
)
from analysis.workflows.cohorts.reference import choose_reference, reference_cohort
from analysis.workflows.cohorts.sample import all_samples
from analysis.workflows.options import tracker_names
from analysis.workflows.out_folder import zipped
from analysis.workflows.records.worklist import STATUSES
from analysis.workflows.site.criteria import all_criteria
from analysis.workflows.site.roles import CLINICIAN, may
from dashboard.access import current_store
from dashboard.components.download import private_download
from dashboard.text import plain
from dashboard.widgets.backlog import announce_queued, show_backlog
from dashboard.widgets.cohort_choice import ask_cohorts
from dashboard.widgets.statistics import load_charts_ahead, offer_report

# Beyond this, the tables of frames are too large for a browser, and are for the command.
MAX_STUDIES_WITH_FRAMES = 1000
ALL_AGAIN = "All again, unless signed or corrected"


def ask_covariates(cohort: str) -> list[str]:
    """Ask which covariates a pseudonymised export may hold, and show every value that would leave with it."""
    names = st.multiselect("Covariates to include", covariate_names(store, cohort), placeholder="None")
    if names:
        st.caption("These values leave with the export. Check that none is a name, an id or a date.")
        values = covariate_values(store, cohort, names)
        st.dataframe(
            pd.DataFrame({name: pd.Series(texts) for name, texts in values.items()}), hide_index=True, placeholder=""
        )
    return names


def offer_analysis() -> None:
    """Draw the way to analyse the cohorts."""
    st.markdown("**Analyse**")
    which = st.radio("Which studies", ["Those with no result", ALL_AGAIN])
    known = all_criteria(store)
    with st.container(horizontal=True):
        tracker = st.selectbox("Tracker", tracker_names(), None, placeholder="As before")
        criteria = st.selectbox("Instability criteria", known, None, placeholder="As before")
    if st.button("Analyse", type="primary"):
        choice = criteria and known[criteria]
        announce_queued(analyse_cohort(store, cohorts, again=which == ALL_AGAIN, tracker=tracker, criteria=choice))


store = current_store()
cohorts = ask_cohorts("Analyse and export")
is_clinician = may(store, CLINICIAN)
state = st.container()
left, right = st.columns(2, gap="medium")

if is_clinician:
    with left.container(border=True):
        offer_analysis()

counts = status_counts(store, cohorts)
with state:
    with st.container(horizontal=True):
        st.metric("Studies", f"{sum(counts.values()):,}")
        for status in (status for status in STATUSES if status in counts):
            st.metric(status.capitalize(), f"{counts[status]:,}")
    if show_backlog(cohorts) and is_clinician and st.button("Cancel what is queued"):
        cancel_batches(store, cohorts)
        st.rerun()

with right.container(border=True, horizontal=True, vertical_alignment="center"):
    offer_report(cohorts, lambda: all_samples(store, cohorts))
    st.caption("A PDF with the methods, who is left out, the prevalence and every measure.")

with right.container(border=True):
    st.markdown("**Export**")
    cohort = st.selectbox("Cohort", cohorts) if len(cohorts) > 1 else cohorts[0]
    is_large = sum(counts.values()) > MAX_STUDIES_WITH_FRAMES
    offered = [name for name in table_names() if not (is_large and name in tables_by_frame())]
    tables = st.pills("Tables", offered, selection_mode="multi", default=offered)
    pseudonyms = st.checkbox("Pseudonyms in place of ids, and no dates")
    covariates = ask_covariates(cohort) if pseudonyms else None
    private_download(
        "Export as CSV",
        "results.zip",
        lambda: zipped(export_cohort(store, cohort, tables=tables, pseudonyms=pseudonyms, covariates=covariates)),
    )
    st.caption("With a data dictionary, and the versions and criteria used.")
    if is_large:
        st.caption("`spinetrace export` also writes each frame.")

with left.container(border=True):
    st.markdown("**Reference ranges**")
    if is_clinician and st.button(f"Make {plain(cohort)} the reference"):
        choose_reference(store, cohort)
    st.caption(
        "A patient's page shows them against the reference, which is "
        f"{plain(reference_cohort(store) or 'not chosen yet')}."
    )
load_charts_ahead()
