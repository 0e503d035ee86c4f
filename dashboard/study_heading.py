"""The head of a study's pages: whose it is, and the way to its neighbours in the worklist."""

import streamlit as st

from analysis.workflows.studies import Study
from analysis.workflows.worklist import find_studies
from dashboard.access import current_store
from dashboard.navigation import link
from dashboard.text import kind_of, plain


def show_study_heading(study: Study) -> None:
    order = st.session_state.get("worklist", [])
    if study.id not in order:
        order = find_studies(current_store())
    place = order.index(study.id)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(f"Patient {plain(study.patient)}", anchor=False, width="content")
        if study.simulated:
            st.badge("Simulated: no real patient", icon=":material/science:", color="blue")
        st.space("stretch")
        link("patient", "All visits", "timeline", study=study.id)
        if place > 0:
            link("result", "Previous", "arrow_back", study=order[place - 1])
        if place < len(order) - 1:
            link("result", "Next", "arrow_forward", study=order[place + 1])
    size = f"{study.pages} {'frames' if study.kind == 'cine' else 'slices'} of {study.columns} × {study.rows} px"
    cohorts = ", ".join(plain(cohort.name) for cohort in study.cohorts)
    st.caption(f"Study {study.id} · {study.visit_date or 'Date unknown'} · {kind_of(study)} · {size} · {cohorts}")
    if study.notes:
        st.caption(plain(" ".join(study.notes)))
