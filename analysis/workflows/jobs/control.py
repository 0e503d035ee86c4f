"""Cancelling a run, and trying one again."""

from sqlalchemy.orm import Session

from analysis.workflows.jobs.queue import Queue, open_queue
from analysis.workflows.records.runs import log_event
from analysis.workflows.site.roles import CLINICIAN, require
from db.store import Store
from db.tables import PENDING, Run, now


def cancel(store: Store, run_id: int) -> None:
    """Cancel a run that is queued or running. Its worker stops at its next report of progress."""
    require(store, CLINICIAN)
    with store.writing() as session:
        if (run := session.get(Run, run_id)) and run.status in PENDING:
            run.status = "cancelled"
            run.finished_at = now()
            log_event(session, "Cancelled", run.study_id, run_id)


def retry(store: Store, run_id: int) -> None:
    """Queue a failed or cancelled run again."""
    require(store, CLINICIAN)
    queue = open_queue(store)
    with store.writing() as session:
        if (run := session.get(Run, run_id)) and run.status in ("failed", "cancelled"):
            start_afresh(queue, session, run, batch=None)
            log_event(session, "Tried again", run.study_id, run_id)


def start_afresh(queue: Queue, session: Session, run: Run, *, batch: str | None) -> None:
    """Queue a run that has ended as if it were new."""
    run.batch = batch
    run.message = None
    run.needs_marks = False
    run.interruptions = 0
    queue.add_again(session, run)
