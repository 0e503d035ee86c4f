"""Every study, with how its newest analysis is going."""

import io
import zipfile
from functools import partial
from typing import Any

import streamlit as st

from analysis.workflows.home import open_store
from analysis.workflows.studies import PENDING, cohort_names, export_cohort
from analysis.workflows.worklist import FINDINGS, ORDERS, STATUSES, worklist
from dashboard.navigation import go_to, link
from dashboard.text import badge, kind_of, plain

PAGE_SIZE = 20
WIDTHS = {"Study": 0.7, "Patient": 1.8, "Visit": 1.2, "Cohort": 1.8, "Kind": 2.1, "Status": 1.4, "Finding": 1.6, "": 1}
store = open_store()


def offer_demo() -> None:
    st.write("There are no studies yet. Import one of your own, or look round with a simulated demo cohort.")
    with st.container(horizontal=True, vertical_alignment="center"):
        wanted = st.button("Load the demo cohort", type="primary")
        link("import", "Import a study", "upload")
    if wanted:
        from analysis.workflows.demo import start_demo

        with st.spinner("Simulating the first study. The others follow in the background…"):
            first = start_demo(store)
        go_to("result", study=first.study_id)


def zipped_results(cohort: str) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, table in export_cohort(store, cohort).items():
            archive.writestr(name, table)
    return content.getvalue()


@st.fragment(run_every=2)
def show_list(filters: dict[str, Any]) -> None:
    studies = worklist(store, **filters)
    st.session_state["worklist"] = [study.id for study, *_ in studies]
    last = max(1, -(-len(studies) // PAGE_SIZE))
    number = st.number_input(f"Page, of {last}", 1, last, width=160) if last > 1 else 1
    for column, title in zip(st.columns(list(WIDTHS.values())), WIDTHS, strict=True):
        column.markdown(title and f"**{title}**")
    for study, run, state in studies[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]:
        *cells, status, finding, opener = st.columns(list(WIDTHS.values()), vertical_alignment="center")
        cohorts = ", ".join(one.name for one in study.cohorts)
        for cell, text in zip(
            cells, (study.id, study.patient.code, study.visit_date or "–", cohorts, kind_of(study)), strict=True
        ):
            cell.markdown(plain(text))
        if run and state in PENDING:
            status.progress(run.progress, state.capitalize())
        else:
            status.markdown(badge(state.capitalize()))
        finding.markdown(badge(run.finding.capitalize()) if run and run.finding else "")
        with opener:
            link("result" if run else "mark", "Open", "arrow_forward", study=study.id)
    if not studies:
        st.write("No study matches. Clear a filter to see more.")


st.subheader("Worklist", anchor=False)
if cohorts := cohort_names(store):
    with st.container(horizontal=True, vertical_alignment="bottom"):
        asked: dict[str, Any] = {
            "patient_contains": st.text_input("Patient id contains"),
            "cohort": st.selectbox("Cohort", cohorts, index=None, placeholder="All"),
            "statuses": st.multiselect("Status", STATUSES, format_func=str.capitalize, placeholder="All"),
            "findings": st.multiselect("Finding", FINDINGS, format_func=str.capitalize, placeholder="All"),
            "order": st.selectbox("Sort by", ORDERS),
        }
        if asked["cohort"]:
            st.download_button(
                "Export results", partial(zipped_results, asked["cohort"]), "results.zip", icon=":material/download:"
            )
    show_list(asked)
else:
    offer_demo()
