"""The head of a study's pages: whose it is, what lies one click away, and its neighbours in the worklist."""

import streamlit as st

from analysis.workflows.kinds import kind_named
from analysis.workflows.records.stored_run import StoredRun
from analysis.workflows.records.studies import Study, runs_of
from analysis.workflows.records.worklist import find_studies
from analysis.workflows.site.roles import CLINICIAN, may
from dashboard.access import current_store
from dashboard.navigation import link
from dashboard.recovery import explains_errors, fragment
from dashboard.text import plain, show_section
from dashboard.views import view_of
from dashboard.visit import this_visit
from dashboard.widgets.report import show_report
from dashboard.widgets.study_details import blank_picture, correct_details


def show_study_heading(study: Study, stored: StoredRun | None = None) -> None:
    """Draw the heading. With a finished run, it also leads to that run's tables, settings and report."""
    if notes := st.session_state.pop("import notes", None):
        this_visit()["import notes"] = notes
    order = st.session_state.get("worklist", [])
    if study.id not in order:
        order = st.session_state["worklist"] = find_studies(current_store())
    place = order.index(study.id) if study.id in order else 0
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="heading"):
        st.subheader(f"Patient {plain(study.patient)}", anchor=False, width="content")
        st.caption(
            f"Study {study.id} · {study.visit_date or 'Undated'} · {kind_named(study.kind).title}", width="content"
        )
        if study.simulated:
            st.badge("Simulated", color="blue")
        st.space("stretch")
        with st.container(width="content"):
            _offer_dialogs(study, stored)
        link("patient", "All visits", "timeline", study=study.id)
        if place > 0:
            link("result", "Previous", "arrow_back", study=order[place - 1])
        if place < len(order) - 1:
            link("result", "Next", "arrow_forward", study=order[place + 1])


@fragment
def _offer_dialogs(study: Study, stored: StoredRun | None) -> None:
    """It is a fragment, so that opening a dialog does not draw the study again."""
    may_change = may(current_store(), CLINICIAN)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", width="content"):
        dialogs = {"Measurements": _show_measurements, "Report": _show_report} if stored else {}
        if stored and may_change:
            dialogs["Settings"] = _show_settings
        for label, show in dialogs.items():
            if st.button(label):
                show(stored)
        changes = {"Correct the details": correct_details}
        if kind_named(study.kind).image_type.can_be_blanked:
            changes["Blank part of the picture"] = blank_picture
        if may_change and (chosen := st.menu_button("More", changes)):
            changes[chosen](study)


@st.dialog("Measurements and methods", width="large")
@explains_errors
def _show_measurements(stored: StoredRun) -> None:
    current_store()
    view = view_of(stored.study.kind)
    for section in stored.kind.sections(stored.result):
        st.markdown(f"**{plain(section.title)}**")
        show_section(section, if_empty="None could be measured.")
    view.show_further(stored)


@st.dialog("Report and history", width="large")
@explains_errors
def _show_report(stored: StoredRun) -> None:
    show_report(stored)


@st.dialog("Settings of this study", width="large")
@explains_errors
def _show_settings(stored: StoredRun) -> None:
    view = view_of(stored.study.kind)
    view.show_settings(stored)
    view.offer_another_run(stored.study, stored.run, runs_of(current_store(), stored.study.id))
