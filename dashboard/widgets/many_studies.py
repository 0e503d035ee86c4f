"""Confirming and importing several studies that were dropped together."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import streamlit as st

from analysis.errors import InputError
from analysis.imaging.isolation import Reader
from analysis.workflows.cohorts.batches import new_batch
from analysis.workflows.importing.bundles import Bundle, bundles_under, import_bundle
from analysis.workflows.importing.filing import Filing
from analysis.workflows.importing.patients import SamePatientUnknown
from dashboard.access import current_store
from dashboard.navigation import go_to, link
from dashboard.text import plain, show_error, show_rows
from dashboard.widgets.questions import ask_cohort, ask_same_patient
from dashboard.widgets.study_source import Drop


def import_many(drop: Drop) -> None:
    """List the studies with their patients and dates, and import those that stay ticked."""
    waiting = {
        number: bundle for number, bundle in enumerate(drop.bundles) if not bundle.problem and number not in drop.stored
    }
    if drop.stored:
        st.success(f"Imported so far: {len(drop.stored)}.")
        link("studies", "Go to the worklist", "list")
    if waiting:
        _confirm(drop, waiting)
    if unused := [bundle for bundle in drop.bundles if bundle.problem]:
        st.markdown("**Not used**")
        show_rows([(one.patient_id, len(one.files), one.problem) for one in unused], ["Patient id", "Files", "Why not"])


def _confirm(drop: Drop, waiting: dict[int, Bundle]) -> None:
    with st.form(f"{drop.key}-form", enter_to_submit=False):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            cohort = ask_cohort()
            simulated = st.checkbox("These studies are simulated")
            is_confirmed = st.form_submit_button("Import", type="primary")
        st.caption(
            "Check whose each study is. Burned-in text is found and blanked. To see that first, drop a study alone."
        )
        answers = {number: _ask_of_one(drop, number, bundle) for number, bundle in waiting.items()}
    if not is_confirmed:
        return
    ticked = {number: answer for number, answer in answers.items() if answer}
    if not ticked:
        return show_error("Tick at least one study.")
    _import(drop, ticked, partial(Filing, cohort=cohort, simulated=simulated or None, batch=new_batch()))
    if not drop.stored.issuperset(ticked):
        st.rerun()
    st.session_state["news"] = f"Studies imported: {len(drop.stored)}."
    go_to("studies")


def _ask_of_one(drop: Drop, number: int, bundle: Bundle) -> tuple[str, bool | None] | None:
    """Give a study's patient id and whether that is a stored patient, or None if it is not to be imported."""
    key = f"{drop.key}-{number}"
    with st.container(horizontal=True, vertical_alignment="center"):
        patient = st.text_input(
            f"Patient id of study {number + 1}",
            bundle.patient_id,
            placeholder="Patient id",
            label_visibility="collapsed",
            width=260,
            key=f"{key}-patient",
        )
        files = "1 file" if len(bundle.files) == 1 else f"{len(bundle.files)} files"
        is_ticked = st.checkbox(plain(f"{bundle.visit_date or 'Undated'} · {bundle.title} · {files}"), True, key=key)
    same_patient = None
    match drop.refusals.get(number):
        case (asked_of, SamePatientUnknown() as doubt):
            answer = ask_same_patient(doubt.finding, key=f"{key}-same-{asked_of}")
            # The answer is of the id that was asked about.
            same_patient = answer if patient == asked_of else None
        case (_, error):
            show_error(error)
    return (patient, same_patient) if is_ticked else None


def _import(drop: Drop, ticked: dict[int, tuple[str, bool | None]], filing_for: Callable[..., Filing]) -> None:
    store = current_store()
    progress = st.progress(0.0, "Importing. Keep this page open…")
    with drop.opened() as path, bundles_under(path) as bundles, Reader() as reader:
        if _headers_of(bundles) != _headers_of(drop.bundles):
            raise InputError("The files have changed since they were listed. Choose them again.")
        for count, (number, (patient, same_patient)) in enumerate(ticked.items(), 1):
            try:
                import_bundle(store, bundles[number], filing_for(patient, same_patient=same_patient), reader)
                drop.stored.add(number)
            except InputError as error:
                drop.refusals[number] = (patient, error)
            progress.progress(count / len(ticked), f"{count} of {len(ticked)} studies. Keep this page open…")


def _headers_of(bundles: Sequence[Bundle]) -> list[Bundle]:
    return [replace(bundle, files=()) for bundle in bundles]
