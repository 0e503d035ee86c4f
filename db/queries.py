"""Questions that the workflows ask of the tables."""

from typing import Any

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from db.tables import RESULT_TABLES, Cohort, Patient, Run, RunFile, Study


def patient_with(session: Session, code: str) -> Patient:
    return session.scalar(select(Patient).filter_by(code=code)) or Patient(code=code)


def cohort_with(session: Session, name: str) -> Cohort:
    return session.scalar(select(Cohort).filter_by(name=name)) or Cohort(name=name)


def newest_run_ids(*, done_only: bool) -> Select:
    """One for each study. The newest that is done is the study's current run."""
    newest = select(func.max(Run.id)).group_by(Run.study_id)
    return newest.where(Run.status == "done") if done_only else newest


def files_of(session: Session, run_id: int) -> dict[str, str]:
    """Each file's blob, by name."""
    return {
        file.name: file.blob for file in session.scalars(select(RunFile).filter_by(run_id=run_id).order_by(RunFile.id))
    }


def result_columns(name: str) -> list[Any]:
    return [column for column in RESULT_TABLES[name].__table__.columns if column.name not in ("id", "run_id")]


def cohort_results(name: str, cohort: str) -> Select:
    """The rows of each study's current run."""
    table = RESULT_TABLES[name]
    return (
        select(
            Patient.code.label("patient"),
            Study.id.label("study"),
            *result_columns(name),
            Study.simulated,
            Run.calibration_source,
        )
        .select_from(table)
        .join(Run)
        .join(Study)
        .join(Patient)
        .where(Run.id.in_(newest_run_ids(done_only=True)), Study.cohorts.any(name=cohort))
        .order_by(Study.id, table.id)
    )
