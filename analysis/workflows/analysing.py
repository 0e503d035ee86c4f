"""Asking for the analysis of a stored study."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd
from sqlalchemy import select
from sqlalchemy.orm import Session

from analysis.errors import InputError
from analysis.geometry.boxes import Box
from analysis.imaging.centre_table import AXES, Centres
from analysis.workflows.checks import check_request
from analysis.workflows.csv_tables import boxes_table, csv_bytes
from analysis.workflows.options import CtOptions, TrackOptions
from analysis.workflows.outputs import TRUTH_FILE
from analysis.workflows.roles import CLINICIAN, require
from analysis.workflows.runs import add_run, check_kept, check_unchanged
from analysis.workflows.studies import study_row
from db import queries
from db.store import Store
from db.tables import Run, RunFile, Study

# True boxes for a clip, or true centres for a CT.
Truth = Sequence[Box] | Centres


def request_analysis(
    store: Store,
    study_id: int,
    options: TrackOptions | CtOptions,
    *,
    boxes: Sequence[Box] = (),
    seen: int | None = None,
) -> int:
    """Queue a new run of a stored study, and return its id. It is scored against the study's truth, if there is one."""
    require(store, CLINICIAN)
    with store.writing() as session:
        check_unchanged(session, study_id, seen)
        study = study_row(session, study_id)
        if isinstance(options, TrackOptions) != (study.kind == "cine"):
            raise InputError("A clip takes tracking options, and a CT scan takes CT options.")
        if isinstance(options, TrackOptions):
            check_request((study.pages, study.rows, study.columns), boxes, options, ())
        return queue_run(session, study, options, boxes, queries.truth_blob(session, study_id)).id


def put_truth(store: Store, truth: Truth) -> str | None:
    """Its blob, which is the same in whatever order the rows came."""
    if isinstance(truth, dict):
        table = pd.DataFrame([(level, *point) for level, point in truth.items()], columns=["level", *AXES])
    else:
        table = boxes_table(_in_order(truth))
    return store.blobs.put(csv_bytes(table)) if truth else None


def request_digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=vars).encode()).hexdigest()


def queue_run(
    session: Session,
    study: Study,
    options: TrackOptions | CtOptions,
    boxes: Sequence[Box],
    truth_blob: str | None,
    **fields: Any,
) -> Run:
    change = (
        f"Tracked with {options.tracker}"
        if isinstance(options, TrackOptions)
        else f"Measured (detector {options.detector}, outline {options.outline})"
    )
    marks = _in_order(boxes)
    fields.setdefault("request", request_digest(options, marks, truth_blob))
    run = add_run(session, study, asdict(options), change, marks=marks, **fields)
    if truth_blob:
        session.add(RunFile(run_id=run.id, name=TRUTH_FILE, blob=truth_blob))
    return run


def queue_run_once(
    store: Store,
    session: Session,
    study: Study,
    options: TrackOptions | CtOptions,
    boxes: Sequence[Box],
    truth_blob: str | None,
    batch: str | None,
) -> Run:
    """The study's run with this very request, or else a new one."""
    check_kept(store, *filter(None, [truth_blob]))
    same = select(Run).filter_by(study_id=study.id, request=request_digest(options, _in_order(boxes), truth_blob))
    return session.scalar(same.order_by(Run.id.desc())) or queue_run(
        session, study, options, boxes, truth_blob, batch=batch
    )


def _in_order(boxes: Sequence[Box]) -> list[Box]:
    return sorted(boxes, key=lambda box: (box.frame, box.level))
