"""Correcting a run, going back to an earlier one, and signing.

Each names the run that the user saw, and is refused if the study has had a newer one.
"""

from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from analysis.errors import InputError
from analysis.workflows.jobs.queue import open_queue
from analysis.workflows.kinds import Correction
from analysis.workflows.records.blob_keeping import writing_with_blobs
from analysis.workflows.records.rows import read_rows
from analysis.workflows.records.runs import add_results, add_run, check_newest, finished_fields, log_event, newest_run
from analysis.workflows.records.stored_run import StoredRun, stored_run
from analysis.workflows.records.studies import finished_run, get_run, get_study, marks_in, study_row
from analysis.workflows.review.drafts import NOTES, drop_draft
from analysis.workflows.site.network import has_destination
from analysis.workflows.site.roles import CLINICIAN, require
from db import queries
from db.store import Store
from db.tables import Run, Sending, Signature, now

MAX_NOTES_LENGTH = 20_000
# What a run that repeats another takes over from it.
REPEATED_FIELDS = (
    "method",
    "finding",
    "headline",
    "model_version",
    "notes",
    "pixel_mm",
    "calibration_source",
    "view",
    "directed",
    "by_hand",
)


def correct(store: Store, run_id: int, correction: Any, *, seen_run_id: int | None = None) -> int:
    """Correct a study's newest run, and give the new run's id, or its own if nothing changes.

    The study's kind says what a correction is. Where the reader made it while still looking at an earlier run of
    their own, `seen_run_id` names that.
    """
    require(store, CLINICIAN)
    stored = stored_run(store, run_id)
    with store.reading() as session:
        check_newest(session, stored.study.id, run_id)
    seen = stored_run(store, seen_run_id) if seen_run_id else stored
    if (corrected := stored.kind.correct(stored, correction, seen)) is None:
        return run_id
    return record_correction(stored, corrected)


def record_correction(stored: StoredRun, corrected: Correction) -> int:
    """Add a corrected result as a finished run that stems from `stored`, and give its id."""
    store = stored.store
    run_id = stored.run.id
    marks = stored.marks if corrected.marks is None else corrected.marks
    fields = finished_fields(corrected.result) | {"headline": stored.kind.headline(corrected.result)}
    fields |= {"method": stored.run.method, "parent_id": run_id, "by_hand": corrected.by_hand}
    with writing_with_blobs(store, corrected.result.all_files()) as (session, blobs):
        study = study_row(session, stored.study.id)
        check_newest(session, study.id, run_id)
        run = add_run(session, study, corrected.parameters, corrected.change, marks=marks, **fields)
        add_results(session, run.id, corrected.result.rows, _kept_files(session, stored) | blobs)
        return run.id


def _kept_files(session: Session, stored: StoredRun) -> dict[str, str]:
    """A correction keeps its parent's files, such as the truth, but no table that it may no longer have."""
    tables = {f"{table.name}.csv" for table in stored.kind.tables}
    return {name: blob for name, blob in queries.files_of(session, stored.run.id).items() if name not in tables}


def go_back_to(store: Store, run_id: int, *, seen_run_id: int | None = None) -> int:
    """Make an earlier run's results the study's current ones again, as a new run, and give its id.

    `seen_run_id` is the newest run that the user knew of.
    """
    require(store, CLINICIAN)
    earlier = stored_run(store, run_id)
    fields = {name: getattr(earlier.run, name) for name in REPEATED_FIELDS}
    fields |= {"status": "done", "progress": 1, "finished_at": now(), "parent_id": run_id}
    with store.writing() as session:
        study = study_row(session, earlier.study.id)
        if seen_run_id is not None:
            check_newest(session, study.id, seen_run_id)
        newest = newest_run(session, study.id)
        if earlier.run.comparison or (newest and newest.id == run_id):
            raise InputError(f"Run {run_id} is not an earlier result of its study.")
        marks = marks_in(session, run_id)
        run = add_run(session, study, earlier.run.parameters, f"Went back to run {run_id}", marks=marks, **fields)
        rows = {table: read_rows(session, table, run_id) for table in earlier.kind.tables}
        add_results(session, run.id, rows, queries.files_of(session, run_id))
        return run.id


def is_going_back(run: Run) -> bool:
    """Say whether a run only repeats its parent."""
    return run.change == f"Went back to run {run.parent_id}"


def lineage_of(store: Store, run: Run) -> list[Run]:
    """List the runs that a run stems from, oldest first, and the run itself."""
    lineage = [run]
    while parent_id := lineage[0].parent_id:
        lineage.insert(0, get_run(store, parent_id))
    return lineage


def run_before(store: Store, run: Run) -> Run | None:
    """Give the finished run that undoing this one's change goes back to, if there is one."""
    *earlier, _ = [one for one in lineage_of(store, run) if one.status == "done" and not is_going_back(one)] or [run]
    return earlier[-1] if earlier else None


def sign(store: Store, run_id: int, *, notes: str = "") -> None:
    """Sign a study's current run, once, in the name of the store's user. Where the site sends results, it is queued."""
    require(store, CLINICIAN)
    run = finished_run(store, run_id)
    if len(notes) > MAX_NOTES_LENGTH or "\0" in notes:
        raise InputError(f"The notes must be plain text of at most {MAX_NOTES_LENGTH:,} characters.")
    if run.comparison:
        raise InputError("This run only compares trackers, and cannot be signed.")
    is_to_be_sent = has_destination() and "StudyInstanceUID" in get_study(store, run.study_id).header
    queue = open_queue(store) if is_to_be_sent else None
    with store.writing() as session:
        check_newest(session, run.study_id, run_id)
        if signature := session.scalar(select(Signature).filter_by(run_id=run_id)):
            raise InputError(
                f"This run is already signed, by {signature.signer}. To change it, make a correction and sign that."
            )
        session.add(Signature(run_id=run_id, signer=store.user.name, notes=notes.strip()))
        drop_draft(session, store, run.study_id, NOTES)
        log_event(session, "Signed", run.study_id, run_id)
        if queue:
            queue.add(session, Sending(run_id=run_id, author=store.user.name, member_id=store.user.member_id))
