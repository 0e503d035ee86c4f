"""A run's life as a job: queued, running, then done, failed or cancelled.

Each change names the attempt that it belongs to, so an overtaken attempt can change nothing.
"""

import logging
import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from analysis.errors import InputError
from analysis.imaging.archive import read_archive
from analysis.imaging.volume import Volume
from analysis.progress import Progress
from analysis.workflows.options import CtOptions, TrackOptions
from analysis.workflows.outputs import Outputs
from analysis.workflows.runs import add_results, finished_fields, log_event
from analysis.workflows.studies import PENDING, get_run, get_study, marks_of, truth_of
from db.store import Store
from db.tables import Run, now

log = logging.getLogger(__name__)
REPORT_EVERY_S = 0.5


class Overtaken(Exception):
    """The attempt was cancelled or has already ended."""


def cancel(store: Store, run_id: int, *, author: str | None = None) -> None:
    _restate(store, run_id, PENDING, "Cancelled", author, status="cancelled", finished_at=now())


def retry(store: Store, run_id: int, *, author: str | None = None) -> None:
    """Queue a failed or cancelled run again."""
    again = {"status": "queued", "attempt": Run.attempt + 1, "progress": 0, "message": None, "finished_at": None}
    _restate(store, run_id, ("failed", "cancelled"), "Tried again", author, **again)


def _restate(
    store: Store, run_id: int, statuses: Sequence[str], action: str, author: str | None, **values: Any
) -> None:
    with store.writing() as session:
        change = update(Run).where(Run.id == run_id, Run.status.in_(statuses)).values(values)
        if study_id := session.scalar(change.returning(Run.study_id)):
            log_event(session, author, action, study_id, run_id)


def claim(store: Store, worker: str, only: int | None = None) -> Run | None:
    """The run that this worker left unfinished, or else the oldest queued one."""
    mine = (Run.status == "running") & (Run.worker == worker)
    query = select(Run).where(mine | (Run.status == "queued")).order_by(mine.desc(), Run.id).limit(1)
    with store.writing() as session:
        if run := session.scalar(query.where(mine | (Run.id == only)) if only else query):
            run.status, run.worker = "running", worker
        return run


def fail(store: Store, run_id: int, attempt: int, message: str) -> None:
    with store.writing() as session:
        _change(session, run_id, attempt, status="failed", message=message, finished_at=now())


def execute(store: Store, run_id: int, attempt: int) -> None:
    """Analyse and record. Running it twice records once."""
    try:
        _record(store, run_id, attempt, _analyse(store, get_run(store, run_id), _reporter(store, run_id, attempt)))
    except Overtaken:
        log.info("Run %d was cancelled.", run_id)
    except InputError as error:
        fail(store, run_id, attempt, str(error))
    except Exception as error:
        log.exception("Run %d failed.", run_id)
        fail(
            store,
            run_id,
            attempt,
            f"The analysis stopped on an unexpected {type(error).__name__}. The worker's log has the details.",
        )


def _analyse(store: Store, run: Run, progress: Progress) -> Outputs:
    # Imported here, so that pages which only cancel or retry do not wait for torch.
    from analysis.workflows.ct import analyse_ct
    from analysis.workflows.track import analyse_cine

    progress(0)
    study = get_study(store, run.study_id)
    with store.blobs.open(study.blob) as file:
        images = read_archive(file)
    if isinstance(images, Volume):
        return analyse_ct(
            images, CtOptions(**run.parameters), simulated=study.simulated, for_review=True, progress=progress
        )
    options = TrackOptions(**run.parameters)
    return analyse_cine(images, marks_of(store, run.id), options, truth=truth_of(store, run.id), progress=progress)


def _reporter(store: Store, run_id: int, attempt: int) -> Progress:
    next_report = 0.0

    def report(fraction: float) -> None:
        nonlocal next_report
        if time.monotonic() >= next_report:
            next_report = time.monotonic() + REPORT_EVERY_S
            with store.writing() as session:
                if not _change(session, run_id, attempt, progress=float(fraction)):
                    raise Overtaken

    return report


def _record(store: Store, run_id: int, attempt: int, outputs: Outputs) -> None:
    blobs = {name: store.blobs.put(content) for name, content in outputs.all_files().items()}
    with store.writing() as session:
        if not _change(session, run_id, attempt, **finished_fields(outputs)):
            raise Overtaken
        add_results(session, run_id, outputs, blobs)


def _change(session: Session, run_id: int, attempt: int, **values: Any) -> bool:
    change = update(Run).filter_by(id=run_id, attempt=attempt, status="running").values(values)
    return session.scalar(change.returning(Run.id)) is not None
