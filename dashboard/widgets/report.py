"""Taking a run's report and tables away, and reading the study's log."""

from functools import partial

import streamlit as st

from analysis.workflows.jobs.activity import describe_sending, last_sending
from analysis.workflows.out_folder import zipped
from analysis.workflows.records.stored_run import StoredRun
from analysis.workflows.records.studies import events_of, export_file, runs_of
from analysis.workflows.site.network import may_send
from analysis.workflows.site.roles import CLINICIAN, may
from dashboard.access import current_store
from dashboard.components.download import private_download, private_downloads
from dashboard.recovery import explains_errors
from dashboard.text import plain, show_rows
from dashboard.widgets.run_choice import offer_other_runs


def show_report(stored: StoredRun) -> None:
    """Draw a run's downloads, what made it, and the study's other runs and its log."""
    run = stored.run
    runs = runs_of(current_store(), run.study_id)
    _offer_downloads(stored)
    st.markdown("\n".join(f"- {plain(note)}" for note in run.notes))
    cohorts = ", ".join(cohort.name for cohort in stored.study.cohorts)
    made = f"Run {run.id}, by {run.author}. Model {run.model_version}. Input {run.input_digest[:12]}."
    st.caption(plain(f"{made} Cohorts: {cohorts}."))
    offer_other_runs(run, runs)
    show_log(run.study_id)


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
        private_download("PDF report", stored.file_name("report.pdf"), partial(_report, run_id))
        for name, (label, make) in stored.kind.downloads().items():
            private_download(label, stored.file_name(name), partial(make, stored))
        if tables := [name for name in stored.files if name.endswith((".csv", ".nii.gz"))]:
            export = partial(export_file, stored.store, run_id)
            private_downloads("Tables", {name: (stored.file_name(name), partial(export, name)) for name in tables})
        if "StudyInstanceUID" in stored.study.header:
            private_download("DICOM results", stored.file_name("dicom.zip"), partial(_dicom, stored))
            can_go = may_send(is_signed=bool(stored.run.signature)) and may(stored.store, CLINICIAN)
            if can_go and st.button("Send to the PACS", icon=":material/send:"):
                _send(run_id)
            elif sending := last_sending(stored.store, run_id):
                st.caption(plain(describe_sending(sending)))


def _report(run_id: int) -> bytes:
    # Its libraries take a second to load, which no page should wait for.
    from analysis.workflows.report.document import report_pdf

    return report_pdf(current_store(), run_id)


def _dicom(stored: StoredRun) -> bytes:
    from analysis.workflows.exchange.dicom_export import dicom_files

    files = dicom_files(current_store(), stored.run.id)
    return zipped((stored.file_name(name), [content]) for name, content in files.items())


@explains_errors
def _send(run_id: int) -> None:
    from analysis.workflows.exchange.sending import send

    with st.spinner("Sending…"):
        send(current_store(), run_id)
    st.success("The PACS has the results.")
