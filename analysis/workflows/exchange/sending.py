"""Sending a run's results to the PACS, as a job that outlasts a busy PACS and the process that asked."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from pydicom import Dataset

from analysis.errors import InputError
from analysis.workflows.exchange.destination import find_studies, store_objects
from analysis.workflows.exchange.dicomweb import connected
from analysis.workflows.jobs.attempts import Attempt
from analysis.workflows.jobs.queue import open_queue
from analysis.workflows.jobs.waiting import Waiter
from analysis.workflows.records.runs import check_newest, log_event
from analysis.workflows.records.studies import finished_run, get_study
from analysis.workflows.site.network import can_send, has_destination, may_send
from analysis.workflows.site.roles import CLINICIAN, log_access, require
from db.store import Store, User
from db.tables import Run, Sending

NOWHERE_TO_SEND = "No PACS is set up. Name it in SPINETRACE_SEND_TO, or its DICOMweb address in SPINETRACE_PACS_URL."
DETAILS = (
    *("PatientName", "PatientID", "IssuerOfPatientID", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)


def send(store: Store, run_id: int) -> int:
    """Send a study's newest run, and count the objects that the PACS took.

    They carry the patient's details as the PACS has them, which are not stored. If the PACS is away, that is raised
    at once, and the job stays queued for a worker.
    """
    require(store, CLINICIAN)
    _run_to_send(store, run_id)
    queue = open_queue(store)
    with Waiter(store, patience_s=0) as waiter:
        worker_id = waiter.worker_id
        job = Sending(run_id=run_id, author=store.user.name, member_id=store.user.member_id)
        with store.writing() as session:
            queue.add(session, job, worker=worker_id)
        job = waiter.finish(Sending, job.id)
    if job.object_count is None:
        raise InputError(job.message)
    return job.object_count


def perform_sending(attempt: Attempt) -> None:
    """Send the results in the name of whoever asked, unless their run has been superseded since."""
    from analysis.workflows.exchange.dicom_export import dicom_results

    with attempt.store.reading() as session:
        job = session.get_one(Sending, attempt.job_id)
    store = attempt.store.acting_as(User(job.author, job.member_id))
    require(store, CLINICIAN)
    run = _run_to_send(store, job.run_id)
    study_uid = get_study(store, run.study_id).header.get("StudyInstanceUID", "")
    patient = _patient_details(study_uid)
    results = list(dicom_results(store, run.id, patient, for_viewers=has_destination()).values())
    with store.reading() as session:
        check_newest(session, run.study_id, run.id)
    _store_and_log(store, run, results, study_uid)
    with store.writing() as session:
        attempt.finish(session, object_count=len(results))


def _run_to_send(store: Store, run_id: int) -> Run:
    if not can_send():
        raise InputError(NOWHERE_TO_SEND)
    run = finished_run(store, run_id)
    if not may_send(is_signed=bool(run.signature)):
        raise InputError("Only a signed result is sent. Sign it, or set SPINETRACE_SEND_UNSIGNED=1.")
    return run


def _store_and_log(store: Store, run: Run, results: list[Dataset], study_uid: str) -> None:
    sent = f"Sent it to the PACS {'as verified' if run.signature else 'as preliminary'}"
    # Whatever becomes of the answer, the results may have left.
    log_access(store, f"Sent run {run.id} to the PACS", run.study_id)
    outcome = f"{sent}, which did not confirm it"
    try:
        if has_destination():
            store_objects(results)
        else:
            _store_over_the_web(results, study_uid)
        outcome = sent
    finally:
        with store.writing() as session:
            log_event(session, outcome, run.study_id, run.id)


def _store_over_the_web(results: list[Dataset], study_uid: str) -> None:
    with connected() as pacs:
        reply = pacs.client.store_instances(results, study_uid)
    taken = len(reply.get("ReferencedSOPSequence", []))
    # The standard lets a PACS answer 200 only if it has stored every object, and the reply may then be empty.
    is_plain_yes = not taken and pacs.last_answer.status_code in (HTTPStatus.OK, HTTPStatus.NO_CONTENT)
    if reply.get("FailedSOPSequence") or not (taken == len(results) or is_plain_yes):
        raise InputError("The PACS did not take every result. Its log says why.")


def _find_over_the_web(study_uid: str, fields: Sequence[str]) -> list[Dataset]:
    with connected() as pacs:
        answers = pacs.client.search_for_studies(fields=fields, search_filters={"StudyInstanceUID": study_uid})
        return list(map(Dataset.from_json, answers))


def _patient_details(study_uid: str) -> dict[str, Any]:
    find = find_studies if has_destination() else _find_over_the_web
    answers = find(study_uid, DETAILS) if study_uid else []
    matches = [one for one in answers if one.get("StudyInstanceUID") == study_uid]
    if len(matches) != 1:
        raise InputError("The PACS does not hold this study, or holds it for several patients, so nothing was sent.")
    return {name: matches[0].get(name) for name in DETAILS}
