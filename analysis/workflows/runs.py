"""Adding runs to a study. No run is ever replaced, and each change is logged in the same transaction."""

import getpass
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from analysis.errors import InputError
from analysis.geometry.boxes import Box
from analysis.workflows.outputs import Outputs
from db.tables import RESULT_TABLES, Event, Mark, Run, RunFile, Signature, Study, now

MAX_NAME_LENGTH = 200
CHANGED_MEANWHILE = (
    "Someone else has changed this study since you opened it, so your change was not saved. Look at theirs, and "
    "then make yours again."
)


def checked_name(text: str, what: str) -> str:
    name = text.strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.replace("\u00a0", " ").isprintable():
        raise InputError(f"Give a {what}: one line of at most {MAX_NAME_LENGTH} characters.")
    return name


def author_or_user(author: str | None) -> str:
    if author:
        return checked_name(author, "name")
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"


def log_event(
    session: Session, author: str | None, action: str, study_id: int | None = None, run_id: int | None = None
) -> None:
    session.add(Event(author=author_or_user(author), action=action, study_id=study_id, run_id=run_id))


def check_unchanged(session: Session, study_id: int, seen: int | None) -> None:
    """`seen` is the number of the study's last event when the user looked at it. None skips the check."""
    if seen is not None and seen != session.scalar(select(func.max(Event.id)).filter_by(study_id=study_id)):
        raise InputError(CHANGED_MEANWHILE)


def add_run(
    session: Session,
    study: Study,
    parameters: dict[str, Any],
    change: str,
    author: str | None,
    *,
    marks: Sequence[Box] = (),
    **fields: Any,
) -> Run:
    """After a signature, every later run of the study is an amendment of the signed one."""
    signed = session.scalar(select(func.max(Signature.run_id)).join(Run).where(Run.study_id == study.id))
    run = Run(
        study_id=study.id,
        input_digest=study.digest,
        parameters=parameters,
        change=change,
        author=author_or_user(author),
        amends_id=signed,
        **fields,
    )
    session.add(run)
    session.flush()
    session.add_all(Mark(run_id=run.id, **asdict(box)) for box in marks)
    log_event(session, author, change + (f" (amends signed run {signed})" if signed else ""), study.id, run.id)
    return run


def finished_fields(outputs: Outputs) -> dict[str, Any]:
    """The columns of a run that has these outputs."""
    calibration = outputs.calibration
    return {
        "status": "done",
        "progress": 1,
        "finished_at": now(),
        "finding": outputs.overall_finding(),
        "model_version": outputs.model_version,
        "notes": list(outputs.notes),
        "pixel_mm": calibration and calibration.pixel_mm,
        "calibration_source": calibration and calibration.source,
    }


def add_results(session: Session, run_id: int, outputs: Outputs, blobs: dict[str, str]) -> None:
    session.add_all(RunFile(run_id=run_id, name=name, blob=blob) for name, blob in blobs.items())
    for name, table in outputs.results.items():
        session.add_all(RESULT_TABLES[name](run_id=run_id, **row) for row in table.to_dict("records"))
