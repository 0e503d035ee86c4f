"""What the workers are doing, and how long the waiting jobs will take."""

from dataclasses import dataclass
from statistics import fmean

from sqlalchemy import func, select

from analysis.workflows.jobs.presence import live_workers
from analysis.workflows.jobs.queue import ANALYSES
from analysis.workflows.records.studies import PENDING
from db import queries
from db.store import Store
from db.tables import Run, Sending

RECENT_RUNS = 20
NO_WORKER = "No worker is alive, so nothing is being analysed. Start one with `spinetrace worker`."


@dataclass(frozen=True)
class Backlog:
    """Of the pending runs and those queued with them. `seconds_left` is None until such runs have been timed."""

    pending: int
    done: int
    failed: int
    seconds_left: float | None
    workers: int


def backlog(store: Store, cohorts: list[str] | None = None) -> Backlog:
    """Count the pending runs, of some cohorts or of all, and estimate how long they will take."""
    ours = [Run.study_id.in_(queries.study_ids_in(cohorts))] if cohorts else []
    pending = Run.status.in_(PENDING)
    alive = live_workers(store)
    with store.reading() as session:
        # A command that sees its own runs through counts too.
        holders = set(session.scalars(select(Run.worker).where(pending).distinct()))
        workers = sum(ANALYSES in one.queues or one.id in holders for one in alive)
        batches = session.scalars(select(Run.batch).where(pending, Run.batch.is_not(None), *ours).distinct()).all()
        count_of = select(Run.status, func.count()).where(pending | Run.batch.in_(batches), *ours).group_by(Run.status)
        counts = dict(session.execute(count_of).all())
        # Runs are taken in order, so other cohorts' earlier ones are waited for too.
        last = select(func.max(Run.id)).where(pending, *ours).correlate(None).scalar_subquery()
        ahead = select(Run.method, func.sum(1 - Run.progress)).where(pending, Run.id <= last).group_by(Run.method)
        seconds = []
        for method, left in session.execute(ahead).all():
            timed = select(Run.started_at, Run.finished_at).filter_by(method=method, status="done")
            spans = session.execute(timed.where(Run.started_at.is_not(None)).order_by(Run.id.desc()).limit(RECENT_RUNS))
            taken = [(end - start).total_seconds() for start, end in spans if start and end]
            seconds.append(left * fmean(taken) if taken else None)
    return Backlog(
        sum(counts.get(status, 0) for status in PENDING),
        counts.get("done", 0),
        counts.get("failed", 0),
        None if None in seconds else sum(filter(None, seconds)) / max(1, workers),
        workers,
    )


def recent_jobs(store: Store, statuses: tuple[str, ...], *, limit: int = 15) -> list[Run]:
    """List pending runs in the order in which they are taken, or others newest first."""
    order = (Run.status.desc(), Run.batch.is_not(None), Run.id) if statuses == PENDING else (Run.id.desc(),)
    with store.reading() as session:
        return list(session.scalars(select(Run).where(Run.status.in_(statuses)).order_by(*order).limit(limit)))


def last_sending(store: Store, run_id: int) -> Sending | None:
    """Give the latest job that sends a run to the PACS."""
    with store.reading() as session:
        return session.scalar(select(Sending).filter_by(run_id=run_id).order_by(Sending.id.desc()).limit(1))


def unsent_results(store: Store, *, limit: int = 50) -> list[tuple[int, Sending]]:
    """List each study whose latest sending has failed or still waits, with that job, newest first."""
    latest = select(func.max(Sending.id)).join(Run).group_by(Run.study_id)
    unsent = select(Run.study_id, Sending).join(Run).where(Sending.id.in_(latest), Sending.status != "done")
    with store.reading() as session:
        return [(study_id, job) for study_id, job in session.execute(unsent.order_by(Sending.id.desc()).limit(limit))]


def describe_sending(job: Sending) -> str:
    """Say in a sentence how far a sending has got."""
    if job.status == "done":
        return "The PACS has these results."
    if job.status in PENDING:
        return "It is waiting to go to the PACS."
    return f"It has not reached the PACS. {job.message or ''}".strip()
