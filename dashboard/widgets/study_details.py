"""The dialogs that correct a stored study's details, and blank its picture."""

from datetime import date
from typing import Any

import streamlit as st

from analysis.workflows.importing.blanking import blank_study
from analysis.workflows.importing.patients import SamePatientUnknown
from analysis.workflows.records.studies import Study, cohort_names
from analysis.workflows.report.pictures import stored_preview
from analysis.workflows.review.details import correct_study
from dashboard.access import current_store
from dashboard.recovery import explains_errors
from dashboard.visit import this_visit
from dashboard.widgets.questions import ask_edges, ask_position, ask_same_patient
from dashboard.widgets.reader import ask_name

EARLIEST_VISIT = date(1900, 1, 1)


@st.dialog("Correct the study's details")
@explains_errors
def correct_details(study: Study) -> None:
    """Ask for the details, and save those that the user has changed."""
    store = current_store()
    cohorts = sorted(cohort.name for cohort in study.cohorts)
    before: dict[str, Any] = {
        "patient": study.patient.code,
        "issuer": study.patient.issuer,
        "visit_date": study.visit_date,
        "cohorts": cohorts,
        "simulated": study.simulated,
    }
    # A date field that starts filled cannot be emptied, unless its value comes from the state.
    date_key = f"details-date-{study.id}-{study.visit_date}"
    st.session_state.setdefault(date_key, study.visit_date)
    after: dict[str, Any] = {
        "patient": st.text_input("Patient id", study.patient.code, help="It changes for this study only."),
        "issuer": st.text_input("Issuer of the id", study.patient.issuer),
        "visit_date": st.date_input(
            "Date of the visit", None, EARLIEST_VISIT, date.today(), format="YYYY-MM-DD", key=date_key
        ),
        "cohorts": st.multiselect("Cohorts", cohort_names(store), cohorts, accept_new_options=True),
        "simulated": st.checkbox("This study is simulated", study.simulated),
    }
    ask_name()
    # What another reader has changed meanwhile stays.
    changed = {name: value for name, value in after.items() if value != before[name]}
    doubt_key = f"doubt-{after['patient']}-{after['issuer']}"
    doubt = this_visit().get(doubt_key)
    same_patient = ask_same_patient(doubt, key=doubt_key) if doubt else None
    if st.button("Save", type="primary"):
        try:
            undated = after["visit_date"] is None and "visit_date" in changed
            correct_study(store, study.id, **changed, undated=undated, same_patient=same_patient)
        except SamePatientUnknown as error:
            this_visit()[doubt_key] = error.finding
            st.rerun(scope="fragment")
        st.rerun()


@st.dialog("Blank part of the picture", width="large")
@explains_errors
def blank_picture(study: Study) -> None:
    """Ask which edges of a stored X-ray to blank, and blank them."""
    store = current_store()
    asked, shown = st.columns(2, gap="medium")
    with asked:
        number = ask_position("Image", len(study.images), key=f"blank-{study.id}-image")
        image = study.images[number]
        masks = ask_edges(image.rows, image.columns, key=f"blank-{image.blob}")
        page = ask_position("Frame to look at", image.pages, key=f"blank-{image.blob}-page")
        st.write("The outlined parts are blanked in every frame. Their pixels go for good, but backups keep theirs.")
        if st.button("Blank for good", type="primary", disabled=not masks):
            with st.spinner("Blanking…"):
                blank_study(store, study.id, masks, image_number=number)
            st.rerun()
    shown.image(stored_preview(store, image, masks, page=page), width="stretch")
