"""Asking for the analysis of a stored study, and carrying it out as a job."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from typing import Any

from sqlalchemy.orm import Session

from analysis.errors import InputError, NoSpineSeen
from analysis.geometry.boxes import Box, in_order
from analysis.workflows.jobs.attempts import Attempt
from analysis.workflows.jobs.queue import Queue, open_queue
from analysis.workflows.kinds import Correction, Request, kind_named
from analysis.workflows.records.blob_keeping import writing_with_blobs
from analysis.workflows.records.runs import add_marks, add_results, add_run, check_newest, finished_fields, newest_run
from analysis.workflows.records.stored_run import TRUTH_FILE, StoredRun, read_pixels
from analysis.workflows.records.studies import get_run, get_study, marks_in, study_row
from analysis.workflows.review.decisions import record_correction
from analysis.workflows.site.roles import CLINICIAN, require
from db import queries
from db.store import Store
from db.tables import Run, RunFile, Study


def request_analysis(
    store: Store,
    study_id: int,
    options: Any,
    *,
    boxes: Sequence[Box] = (),
    seen_run_id: int | None = None,
    drop_corrections: bool = False,
) -> int:
    """Queue a new run of a stored study, and give its id. Where nothing would change, give the newest run's instead.

    A change that needs no new analysis, such as a box moved on its bone, gives a finished run at once.
    `seen_run_id` is the run that the user started from, or 0 for none. If the study has had a newer one, nothing is
    queued. Where corrections by hand would be lost, the study is analysed afresh only with `drop_corrections`.
    """
    require(store, CLINICIAN)
    queue = open_queue(store)
    request = Request(options, boxes)
    with store.writing() as session:
        study = study_row(session, study_id)
        kind = kind_named(study.kind)
        if seen_run_id is not None:
            check_newest(session, study_id, seen_run_id)
        if not isinstance(options, kind.options_type):
            raise InputError(f"This study takes {kind.options_type.__name__}.")
        kind.check_request(study, request)
        newest = newest_run(session, study_id)
        truth_blob = queries.truth_blob(session, study_id)
        if newest and newest.by_hand and not kind.takes_marks:
            if not drop_corrections:
                raise InputError("Analysing the study again would drop its corrections. Confirm that they may go.")
        elif newest and asks_the_same(session, newest, request, truth_blob) and _is_up_to_date(newest):
            return newest.id
        lineage = _lineage_from(session, newest, request) if newest and kind.takes_marks else {}
        stored = StoredRun(store, study, newest) if newest and newest.status == "done" else None
        if not (stored and (result := kind.result_at_once(stored, request))):
            return queue_run(queue, session, study, request, truth_blob, **lineage).id
    change = lineage["change"] or kind.name_run(options)
    return record_correction(stored, Correction(result, asdict(options), change, lineage["by_hand"], in_order(boxes)))


def queue_run(
    queue: Queue, session: Session, study: Study, request: Request, truth_blob: str | None, /, **fields: Any
) -> Run:
    """Add a run and its job, in one transaction. `change` may name it, where there is more to say than its method."""
    kind = kind_named(study.kind)
    name = fields.pop("change", "") or kind.name_run(request.options)
    fields |= {"method": kind.method_of(request.options), "comparison": request.is_comparison}
    run = add_run(session, study, asdict(request.options), name, marks=in_order(request.marks), **fields)
    if truth_blob:
        session.add(RunFile(run_id=run.id, name=TRUTH_FILE, blob=truth_blob))
    queue.add(session, run)
    return run


def request_of(session: Session, run: Run) -> Request:
    """Give the options and marks that a run was made from."""
    kind = kind_named(study_row(session, run.study_id).kind)
    return Request(kind.options_of(run), marks_in(session, run.id))


def asks_the_same(session: Session, run: Run, request: Request, truth_blob: str | None) -> bool:
    """Say whether a run was made from these very options, marks and truth."""
    before = request_of(session, run)
    same_truth = queries.files_of(session, run.id).get(TRUTH_FILE) == truth_blob
    return same_truth and (before.options, before.marks) == (request.options, in_order(request.marks))


def perform_analysis(attempt: Attempt) -> None:
    """Analyse a run's study, and record the result in one transaction."""
    store = attempt.store
    run = get_run(attempt.store, attempt.job_id)
    stored = StoredRun(store, get_study(store, run.study_id), run)
    options = stored.kind.options_from(run.parameters)
    if run.parameters.get("device") == "auto":
        options = replace(options, device=attempt.device)
    request = Request(options, stored.marks, stored.truth, stored.study.simulated, run.comparison)
    try:
        result = stored.kind.analyse(read_pixels(store, stored.study), request, attempt.report)
    except NoSpineSeen as error:
        return attempt.fail(str(error), needs_marks=True)
    completed = stored.kind.completed_request(request, result)
    filled_in = {name: value for name, value in asdict(completed.options).items() if value != asdict(options)[name]}
    fields = finished_fields(result) | {"headline": stored.kind.headline(result)}
    with writing_with_blobs(store, result.all_files()) as (session, blobs):
        attempt.finish(session, **fields, parameters=run.parameters | filled_in)
        add_marks(session, run.id, [] if request.marks else in_order(completed.marks))
        add_results(session, run.id, result.rows, blobs)


def _lineage_from(session: Session, parent: Run, request: Request) -> dict[str, Any]:
    """Give the columns of a run that stems from another."""
    before = request_of(session, parent)
    change = kind_named(study_row(session, parent.study_id).kind).describe_change(before, request)
    moved = {replace(box, is_outline=False) for box in before.marks} != {
        replace(box, is_outline=False) for box in request.marks
    }
    if not request.marks:
        return {"change": "Marked automatically", "parent_id": parent.id}
    return {"change": change[:1].upper() + change[1:], "parent_id": parent.id, "by_hand": moved}


def _is_up_to_date(run: Run) -> bool:
    return not run.model_version or run.model_version.split()[0] == version("spinetrace")
