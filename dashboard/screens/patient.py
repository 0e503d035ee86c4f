"""One patient's visits, side by side."""

import pandas as pd
import streamlit as st

from analysis.workflows.cohorts.paper.table import decimals_for, table_csv
from analysis.workflows.cohorts.reference import TERMS, against_reference, reference_cohort
from analysis.workflows.cohorts.sample import kinds_in
from analysis.workflows.kinds import kind_named
from analysis.workflows.records.stored_run import StoredRun
from analysis.workflows.records.studies import Study, cohort_names, file_name_for
from analysis.workflows.records.worklist import visits_of
from analysis.workflows.report import figures
from analysis.workflows.review.deleting import delete_patient
from analysis.workflows.review.details import merge_patients, patients_with
from analysis.workflows.site.roles import ADMINISTRATOR, CLINICIAN, log_access, may
from dashboard.access import current_store
from dashboard.components.download import private_download
from dashboard.navigation import go_to, link, open_study
from dashboard.text import plain, show_error, show_table
from dashboard.views import view_of
from dashboard.views.plain import visit_name

store = current_store()
opened = open_study()
patient = opened.patient


def show_reference(studies: dict[int, Study]) -> None:
    """Show one visit against a reference cohort's ranges."""
    st.markdown("#### Against a reference cohort")
    cohorts = cohort_names(store)
    usual = reference_cohort(store)
    with st.container(horizontal=True):
        cohort = st.selectbox("Reference", cohorts, cohorts.index(usual) if usual else None)
        number = st.selectbox(
            "Visit", studies, len(studies) - 1, format_func=lambda number: visit_name(studies[number])
        )
        measures = kind_named(studies[number].kind).cohort_measures()
        measure = st.selectbox("Measure", measures, format_func=lambda name: measures[name].title)
    if cohort is None:
        return
    if studies[number].kind not in kinds_in(store, [cohort]):
        st.write("That cohort has no studies of this kind.")
        return
    if (table := against_reference(store, number, measure, cohort)).empty:
        st.write("This visit has no usable value of that measure.")
        return
    decimals = decimals_for(table, measures[measure].decimals)
    shown = {
        "Site": table["site"],
        "This patient": figures.figures(table["value"], decimals),
        "Reference median (95% range)": figures.estimates(table, "median", decimals),
        "Of patients": table["patients"],
        "Left out": table["left_out"].replace("", "None"),
        "Higher than": figures.figures(table["percentile"], 0, "%"),
        "Finding": table["verdict"].map(TERMS),
    }
    show_table(pd.DataFrame(shown))
    st.caption("The range is of the cohort's other patients. One value in twenty lies outside it by chance alone.")

    def exported() -> bytes:
        log_access(store, "Exported its comparison with a reference cohort", number)
        return table_csv(table, simulated=studies[number].simulated)

    private_download("CSV", file_name_for(studies[number], f"{measure}-against-reference.csv"), exported, quiet=True)


def offer_merging() -> None:
    """Draw the way to give this patient's studies to another patient."""
    with st.popover("Merge into another patient", icon=":material/merge:"):
        st.write("All of this patient's studies go to the other, whose id and pseudonym stay.")
        code = st.text_input("The other patient's id", live=True).strip()
        others = {one.id: str(one) for one in patients_with(store, code) if one.id != patient.id}
        if code and not others:
            st.write("No other patient has that id.")
        other_id = st.radio("Merge into", others, format_func=lambda number: plain(others[number])) if others else None
        # It is offered once the other patient shows, and so moves under no click.
        if other_id and st.button("Merge", type="primary"):
            merge_patients(store, patient.id, other_id)
            st.rerun()


def offer_deletion() -> None:
    """Draw the way to delete this patient."""
    with st.popover("Delete this patient", icon=":material/delete:"):
        st.write("All their studies, results and signatures go, for good. Backups keep theirs.")
        typed = st.text_input("Type the patient's id to confirm")
        if st.button("Delete for good", type="primary"):
            if typed.strip() != patient.code:
                return show_error("That is not this patient's id, so nothing was deleted.")
            delete_patient(store, patient.id)
            go_to("studies")


st.subheader(f"Patient {plain(patient)}", anchor=False)
visits = visits_of(store, patient.id)
with st.container(horizontal=True):
    for study, _ in visits:
        link("result", visit_name(study), "arrow_forward", study=study.id)
if not visits:
    st.write("No study of this patient has been analysed yet. Open one from the worklist.")
for kind_name in dict.fromkeys(study.kind for study, _ in visits):
    view_of(kind_name).show_visits([StoredRun(store, study, run) for study, run in visits if study.kind == kind_name])
if visits:
    show_reference({study.id: study for study, _ in visits})
with st.container(horizontal=True):
    if may(store, CLINICIAN):
        offer_merging()
    if may(store, ADMINISTRATOR):
        offer_deletion()
