"""Seeing a job through, whether or not a worker is running."""

import time
from collections.abc import Collection, Iterator

from sqlalchemy import select

from analysis.workflows import jobs
from analysis.workflows.presence import live_workers, present, take_back_jobs
from analysis.workflows.studies import PENDING, get_run
from db import queries
from db.store import Store
from db.tables import Run

POLL_S = 0.2


def finish(store: Store, run_id: int) -> Run:
    """Wait for a run to end, and do the work here if no worker is alive."""
    while (run := get_run(store, run_id)).status in PENDING:
        if run.status == "queued" and not any(worker.serves_queue for worker in live_workers(store)):
            with present(store, run.parameters["device"], serves_queue=False) as worker:
                jobs.execute(store, run_id, run.attempt, worker)
        else:
            take_back_jobs(store)
            time.sleep(POLL_S)
    return run


def finish_cohorts(store: Store, cohorts: Collection[str]) -> Iterator[Run]:
    """Each of the cohorts' pending runs, once it has ended."""
    pending = select(Run.id).where(Run.status.in_(PENDING), Run.study_id.in_(queries.study_ids_in(cohorts)))
    with store.reading() as session:
        run_ids = session.scalars(pending.order_by(Run.id)).all()
    return (finish(store, run_id) for run_id in run_ids)
