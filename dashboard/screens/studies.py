"""Every study, with how its newest analysis is going."""

import math
from typing import Any

import streamlit as st

from analysis.workflows.jobs.companion import ensure_running, is_running
from analysis.workflows.records.studies import cohort_names
from analysis.workflows.records.worklist import FINDINGS, ORDERS, STATUSES, find_studies, worklist
from analysis.workflows.site.roles import CLINICIAN, may
from dashboard.access import current_store, log_view
from dashboard.components.ticker import again_in
from dashboard.components.worklist import clicked_study, show_studies
from dashboard.navigation import go_to, link
from dashboard.recovery import fragment

PAGE_SIZE = 20
store = current_store()


@fragment
def await_demo() -> None:
    """Wait for the demo's first study, and open it."""
    if studies := find_studies(current_store()):
        go_to("result", study=studies[-1])
    if not is_running("demo"):
        st.rerun()
    st.info("Simulating the first study. The others follow in the background…")
    again_in(0.5, "studies-demo")


def offer_demo() -> None:
    """Offer the demo and the import pages to someone with an empty store."""
    if not may(store, CLINICIAN):
        st.write("There are no studies yet.")
        return
    st.write("There are no studies yet. Import one of your own, or look round with a simulated demo cohort.")
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Load the demo cohort", type="primary"):
            ensure_running("demo")
        link("import", "Import studies", "upload")
        link("manifest", "Import a cohort", "drive_folder_upload")
    if is_running("demo"):
        await_demo()


def ask_page(last: int, filters: dict[str, Any]) -> int:
    """Ask for a page. It is kept as studies come and go and as the reader does, until the filters change."""
    filters_before, page = st.session_state.get("worklist page", (filters, 1))
    page = min(page, last) if filters == filters_before else 1
    if last > 1:
        page = st.pagination(last, default=page, key=f"worklist-page-{filters}-{last}")
    st.session_state["worklist page"] = (filters, page)
    return page


@fragment
def show_list(filters: dict[str, Any]) -> None:
    """Show a page of the studies that pass the filters, or open the one that was clicked."""
    if opened := clicked_study():
        go_to("result", study=opened)
    store = current_store()
    st.session_state["worklist"] = numbers = find_studies(store, **filters)
    if not numbers:
        st.write("No study matches. Clear a filter to see more.")
        again_in(3, "studies")
        return
    table = st.container()
    page = ask_page(math.ceil(len(numbers) / PAGE_SIZE), filters)
    with table:
        show_studies(worklist(store, numbers[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]))
    again_in(3, "studies")


st.subheader("Worklist", anchor=False)
if cohorts := cohort_names(store):
    log_view(store, "the worklist")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        kept: dict[str, Any] = {"persist_state": "session"}
        asked: dict[str, Any] = {
            "patient_contains": st.text_input("Patient id contains", key="worklist-patient", **kept),
            "cohort": st.selectbox("Cohort", cohorts, None, placeholder="All", key="worklist-cohort", **kept),
            "statuses": st.multiselect(
                "Status", STATUSES, format_func=str.capitalize, placeholder="All", key="worklist-status", **kept
            ),
            "findings": st.multiselect(
                "Finding", FINDINGS, format_func=str.capitalize, placeholder="All", key="worklist-finding", **kept
            ),
            "order": st.selectbox("Sort by", ORDERS, key="worklist-order", **kept),
        }
    show_list(asked)
else:
    offer_demo()
