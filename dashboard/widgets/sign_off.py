"""Signing a run, taking it away, and reading the study's log."""

from functools import partial

import streamlit as st

from analysis.workflows.jobs.activity import describe_sending, last_sending
from analysis.workflows.out_folder import zipped
from analysis.workflows.records.stored_run import StoredRun
from analysis.workflows.records.studies import Run, events_of, export_file
from analysis.workflows.review.decisions import MAX_NOTES_LENGTH, sign
from analysis.workflows.review.drafts import NOTES, load_draft, save_draft
from analysis.workflows.site.network import may_send
from analysis.workflows.site.roles import CLINICIAN, may
from dashboard.access import current_store
from dashboard.components.download import private_download
from dashboard.editing import attempt
from dashboard.recovery import explains_errors
from dashboard.text import plain, show_error, show_rows
from dashboard.widgets.reader import ask_name, has_name


def show_sign_off(stored: StoredRun) -> None:
    """Draw the signature or its form, the downloads, and the study's log."""
    run = stored.run
    left, right = st.columns(2, gap="large")
    with left:
        _show_signature(run)
    with right:
        _offer_downloads(stored)
        st.markdown("\n".join(f"- {plain(note)}" for note in run.notes))
        st.caption(plain(f"Run {run.id}, by {run.author}. Model {run.model_version}. Input {run.input_digest[:12]}."))
    show_log(stored.study.id)


def show_log(study_id: int | None) -> None:
    """Draw a study's log, or with None that of the site's settings."""
    rows = [
        (f"{event.at.astimezone():%Y-%m-%d %H:%M:%S}", event.author, event.action, event.run_id or "")
        for event in events_of(current_store(), study_id)
    ]
    if rows:
        show_rows(rows, ["When", "Who", "What", "Run"])


def _offer_downloads(stored: StoredRun) -> None:
    run_id = stored.run.id
    with st.container(horizontal=True, vertical_alignment="center"):
        private_download("PDF report", f"run-{run_id}-report.pdf", partial(_report, run_id))
        for name, (label, make) in stored.kind.downloads().items():
            private_download(label, f"run-{run_id}-{name}", partial(make, stored))
        if "StudyInstanceUID" in stored.study.header:
            private_download("DICOM results", f"run-{run_id}-dicom.zip", partial(_dicom, run_id))
            can_go = may_send(is_signed=bool(stored.run.signature)) and may(stored.store, CLINICIAN)
            if can_go and st.button("Send to the PACS", icon=":material/send:"):
                _send(run_id)
            elif sending := last_sending(stored.store, run_id):
                st.caption(plain(describe_sending(sending)))
    with st.container(horizontal=True):
        for name in (name for name in stored.files if name.endswith((".csv", ".nii.gz"))):
            private_download(name, f"run-{run_id}-{name}", partial(export_file, stored.store, run_id, name), quiet=True)


def _show_signature(run: Run) -> None:
    # It is no fragment, because the notes are sent as the reader leaves, and a late fragment blanks the next page.
    draft = (load_draft(current_store(), run.study_id, NOTES) or {}).get("text", "")
    if run.signature:
        st.write(plain(f"Signed by {run.signature.signer}, {run.signature.signed_at.astimezone():%Y-%m-%d %H:%M}."))
        st.text(run.signature.notes)
        if draft:
            st.caption(plain(f"Your own notes are not in this report, and are kept for an amendment: {draft}"))
        return
    ask_name("signature")
    key = f"notes-{run.study_id}"
    notes = st.text_area(
        "Notes for the report",
        draft,
        key=key,
        help="They are kept for you until you sign.",
        on_change=_keep_notes,
        args=(run.study_id, key),
    )
    if st.button("Sign", type="primary"):
        if has_name():
            attempt(sign, run.id, notes=notes)
        show_error("Give your name to sign with.")


@explains_errors
def _keep_notes(study_id: int, key: str) -> None:
    store = current_store()
    text = st.session_state[key][: MAX_NOTES_LENGTH + 1].replace("\0", "")
    if may(store, CLINICIAN):
        save_draft(store, study_id, NOTES, {"text": text} if text else None)


def _report(run_id: int) -> bytes:
    # Its libraries take a second to load, which no page should wait for.
    from analysis.workflows.report.document import report_pdf

    return report_pdf(current_store(), run_id)


def _dicom(run_id: int) -> bytes:
    from analysis.workflows.exchange.dicom_export import dicom_files

    return zipped((name, [content]) for name, content in dicom_files(current_store(), run_id).items())


@explains_errors
def _send(run_id: int) -> None:
    from analysis.workflows.exchange.sending import send

    with st.spinner("Sending…"):
        send(current_store(), run_id)
    st.success("The PACS has the results.")
