"""Queueing a whole cohort's analyses. They wait behind single studies, and one that fails stops no other."""

import hashlib
import json
import uuid
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from analysis.geometry.trajectory import first_boxes
from analysis.progress import Progress, unreported
from analysis.workflows.analysing import queue_run
from analysis.workflows.jobs.control import start_afresh
from analysis.workflows.jobs.queue import Queue, open_queue
from analysis.workflows.kinds import Request, kind_named
from analysis.workflows.options import IMPORTED, TrackOptions
from analysis.workflows.records.runs import log_event
from analysis.workflows.records.studies import check_cohorts, marks_in
from analysis.workflows.records.worklist import STATUS, with_newest_run
from analysis.workflows.site.criteria import Choice
from analysis.workflows.site.roles import CLINICIAN, require
from analysis.workflows.track.checks import check_options
from analysis.workflows.track.kind import CLIPS
from db import queries
from db.store import Store
from db.tables import PENDING, Run, Study, now

# Other writers get their turn after this many studies.
STUDIES_A_TURN = 25
QUEUED = "queued"
# It gets a study with its newest run, inside a transaction, and says what became of it.
Queuer = Callable[[Queue, Session, Study, Run | None], Iterator[str]]


def new_batch() -> str:
    """Make the name that jobs which are queued together share."""
    return uuid.uuid4().hex


def status_counts(store: Store, cohorts: Collection[str]) -> dict[str, int]:
    """Count the cohorts' studies in each of the worklist's statuses."""
    ours = queries.study_ids_in(cohorts)
    statuses = with_newest_run(select(STATUS.label("status"))).where(Study.id.in_(ours)).subquery()
    with store.reading() as session:
        return dict(session.execute(select(statuses.c.status, func.count()).group_by(statuses.c.status)).all())


def analyse_cohort(
    store: Store,
    cohorts: Collection[str],
    *,
    again: bool = False,
    tracker: str | None = None,
    criteria: Choice | None = None,
    progress: Progress = unreported,
) -> Counter[str]:
    """Queue what failed or was cancelled, and with `again` the finished studies too. Count what became of each.

    A clip keeps its boxes, scale and facing. What a reader has signed, or corrected in a CT, is left as it is.
    """
    changes: dict[str, Any] = {name: value for name, value in (("tracker", tracker), ("criteria", criteria)) if value}
    check_options(TrackOptions(**changes))
    queuer = partial(_queue_analysis, again=again, changes=changes, batch=new_batch())
    return _for_each_study(store, cohorts, "Queued the analysis of", queuer, progress)


def compare_trackers(
    store: Store, cohorts: Collection[str], trackers: Sequence[str], *, progress: Progress = unreported
) -> Counter[str]:
    """Queue each tracker on each clip that has a truth, from every vertebra's first box alone.

    The truth is the imported table, or else the reader's boxes on further frames. No study's own result changes.
    """
    for tracker in trackers:
        check_options(TrackOptions(tracker))
    queuer = partial(_queue_comparison, trackers=list(dict.fromkeys(trackers)), batch=new_batch())
    action = f"Queued a comparison of {', '.join(trackers)} on"
    return _for_each_study(store, cohorts, action, queuer, progress, only=Study.kind == CLIPS.name)


def cancel_batches(store: Store, cohorts: Collection[str]) -> None:
    """Cancel the cohorts' pending runs that were queued as batches."""
    require(store, CLINICIAN)
    ours = Run.study_id.in_(queries.study_ids_in(cohorts)) & Run.status.in_(PENDING) & Run.batch.is_not(None)
    with store.writing() as session:
        session.execute(update(Run).where(ours).values(status="cancelled", finished_at=now()))
        log_event(session, f"Cancelled the batches of {', '.join(cohorts)}")


def _for_each_study(
    store: Store, cohorts: Collection[str], action: str, queuer: Queuer, progress: Progress, only: Any = True
) -> Counter[str]:
    require(store, CLINICIAN)
    check_cohorts(store, cohorts)
    queue = open_queue(store)
    with store.writing() as session:
        numbers = sorted(set(session.scalars(queries.study_ids_in(cohorts))))
        log_event(session, f"{action} {', '.join(cohorts)}")
    outcomes = Counter[str]()
    for start in range(0, len(numbers), STUDIES_A_TURN):
        progress(start / len(numbers))
        some = numbers[start : start + STUDIES_A_TURN]
        query = with_newest_run(select(Study, Run)).where(Study.id.in_(some), only).order_by(Study.id)
        with store.writing() as session:
            for study, run in session.execute(query).all():
                outcomes.update(queuer(queue, session, study, run))
    return outcomes


def _queue_analysis(
    queue: Queue, session: Session, study: Study, run: Run | None, *, again: bool, changes: dict[str, Any], batch: str
) -> Iterator[str]:
    kind = kind_named(study.kind)
    if run is None:
        queue_run(
            queue,
            session,
            study,
            Request(kind.options_from(study.given)),
            queries.truth_blob(session, study.id),
            batch=batch,
        )
        yield QUEUED
    elif run.status in PENDING:
        yield "were already queued"
    elif run.status == "done" and not again:
        yield "were already analysed"
    elif run.signature or (run.by_hand and not kind.takes_marks):
        yield "were signed or corrected, and are kept"
    else:
        request = Request(kind.options_again(run, changes), marks_in(session, run.id))
        queue_run(queue, session, study, request, queries.truth_blob(session, study.id), batch=batch, parent_id=run.id)
        yield QUEUED


def _queue_comparison(
    queue: Queue, session: Session, study: Study, run: Run | None, *, trackers: Sequence[str], batch: str
) -> Iterator[str]:
    marks = marks_in(session, run.id) if run and run.method != IMPORTED else []
    starts = first_boxes(marks)
    truth_blob = queries.truth_blob(session, study.id)
    if not truth_blob and (further := [box for box in marks if box not in starts]):
        truth_blob = queue.store.blobs.put(CLIPS.truth_table(further))
    if not (run and starts and truth_blob):
        yield "clips have no boxes or no truth"
        return
    digest = hashlib.sha256(json.dumps([starts, truth_blob, version("spinetrace")], default=vars).encode()).hexdigest()
    earlier = session.scalars(select(Run).filter_by(study_id=study.id, comparison=True, request=digest))
    made = {one.method: one for one in earlier}
    for tracker in trackers:
        if (same := made.get(tracker)) and same.status in ("done", *PENDING):
            yield "runs were made before"
            continue
        if same:
            start_afresh(queue, session, same, batch=batch)
        else:
            request = Request(replace(CLIPS.options_of(run), tracker=tracker), starts, is_comparison=True)
            queue_run(queue, session, study, request, truth_blob, batch=batch, request=digest)
        yield QUEUED
