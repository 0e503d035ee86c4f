"""Signing a run, taking it away, and reading the study's log."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import streamlit as st

from analysis.errors import InputError
from analysis.workflows.exposure import has_pacs
from analysis.workflows.outputs import zipped
from analysis.workflows.overlay import overlay_video
from analysis.workflows.review import sign
from analysis.workflows.studies import Run, Study, events_of, export_file
from dashboard.access import current_store
from dashboard.components.download import private_download
from dashboard.editing import ask_reader
from dashboard.text import plain, show_rows


def show_standing(run: Run, runs: Sequence[Run]) -> None:
    if run.signature:
        st.badge(
            plain(f"Signed by {run.signature.signer}. A change makes an amendment."),
            icon=":material/lock:",
            color="green",
        )
    elif run.status == "done":
        st.badge("Not signed", icon=":material/edit_note:", color="orange")
    if run.amends_id:
        st.badge(f"Amends signed run {run.amends_id}", color="violet")
    if any(other.id > run.id and other.status == "done" for other in runs):
        st.badge("Superseded", icon=":material/history:", color="gray")


def show_sign_off(study: Study, run: Run, files: Mapping[str, bytes], edit: Callable) -> None:
    store, (left, right) = current_store(), st.columns(2, gap="large")
    with left:
        if run.signature:
            st.write(plain(f"Signed by {run.signature.signer}, {run.signature.signed_at.astimezone():%Y-%m-%d %H:%M}."))
            st.text(run.signature.notes)
        else:
            with st.form(f"sign-{study.id}", border=False, enter_to_submit=False):
                named = ask_reader()
                notes = st.text_area("Notes for the report")
                if st.form_submit_button("Sign", type="primary"):
                    if not named:
                        raise InputError("Give your name to sign with.")
                    edit(sign, run.id, notes=notes)
    with right:
        with st.container(horizontal=True, vertical_alignment="center"):
            private_download("PDF report", f"run-{run.id}-report.pdf", partial(_report, run.id))
            if study.kind == "cine":
                private_download("Overlay video", f"run-{run.id}-overlay.mp4", partial(overlay_video, store, run.id))
            if "StudyInstanceUID" in study.header:
                private_download("DICOM results", f"run-{run.id}-dicom.zip", partial(_dicom, run.id))
                if has_pacs() and st.button("Send to the PACS", icon=":material/send:"):
                    _send(run.id)
        with st.container(horizontal=True):
            for name in (name for name in files if name.endswith((".csv", ".nii.gz"))):
                private_download(name, f"run-{run.id}-{name}", partial(export_file, store, run.id, name), quiet=True)
        st.markdown("\n".join(f"- {plain(note)}" for note in run.notes))
        st.caption(plain(f"Run {run.id}, by {run.author}. Model {run.model_version}. Input {run.input_digest[:12]}."))
    show_log(study.id)


def show_log(study_id: int | None) -> None:
    rows = [
        (f"{event.at.astimezone():%Y-%m-%d %H:%M:%S}", event.author, event.action, event.run_id or "")
        for event in events_of(current_store(), study_id)
    ]
    if rows:
        show_rows(rows, ["When", "Who", "What", "Run"])


def _report(run_id: int) -> bytes:
    # Its libraries take a second to load, which no page should wait for.
    from analysis.workflows.report import report_pdf

    return report_pdf(current_store(), run_id)


def _dicom(run_id: int) -> bytes:
    from analysis.workflows.dicom_export import dicom_files

    return zipped((name, [content]) for name, content in dicom_files(current_store(), run_id).items())


def _send(run_id: int) -> None:
    from analysis.workflows.pacs import send

    with st.spinner("Sending…"):
        send(current_store(), run_id)
    st.success("The PACS has the results.")
