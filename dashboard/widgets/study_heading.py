"""The head of a study's pages: whose it is, and the way to its neighbours in the worklist."""

import streamlit as st

from analysis.workflows.exchange.port.arrivals import LATE_IMAGES
from analysis.workflows.kinds import kind_named
from analysis.workflows.records.studies import Study
from analysis.workflows.records.worklist import find_studies
from analysis.workflows.site.roles import CLINICIAN, may
from dashboard.access import current_store
from dashboard.gate import has_sign_in
from dashboard.navigation import link
from dashboard.text import kind_text, plain
from dashboard.visit import this_visit
from dashboard.widgets.reader import ask_name
from dashboard.widgets.study_details import blank_picture, correct_details


def show_study_heading(study: Study) -> None:
    """Show whose study this is, its details, and links to its neighbours."""
    order = st.session_state.get("worklist", [])
    if study.id not in order:
        order = find_studies(current_store())
    place = order.index(study.id) if study.id in order else 0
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
    noun = kind_named(study.kind).image_type.page_noun
    size = ", ".join(f"{image.pages} {noun} of {image.columns} × {image.rows} px" for image in study.images)
    if len(study.images) > 1:
        size = f"{len(study.images)} {noun}s"
    cohorts = ", ".join(plain(cohort.name) for cohort in study.cohorts)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"Study {study.id} · {study.visit_date or 'Date unknown'} · {kind_text(study)} · {size} · {cohorts}")
        _offer_changes(study)
    with st.container():
        if study.notes:
            show = st.warning if study.notes[0].startswith(LATE_IMAGES) else st.caption
            show(plain(" ".join(study.notes)))
        if notes := st.session_state.pop("import notes", None):
            this_visit()["import notes"] = notes
        if notes := this_visit().get("import notes"):
            st.info(plain(" ".join(notes)))


def _offer_changes(study: Study) -> None:
    if not may(store := current_store(), CLINICIAN):
        return
    if st.button("Correct the details", icon=":material/edit_calendar:", type="tertiary"):
        correct_details(study)
    if kind_named(study.kind).image_type.can_be_blanked and st.button(
        "Blank", icon=":material/hide_image:", type="tertiary"
    ):
        blank_picture(study)
    if not has_sign_in():
        with st.popover(plain(store.user.name), icon=":material/person:", type="tertiary", key="reader-popover"):
            ask_name("heading")
