"""Reading studies, runs and results from the store. The rows that come back are for reading only."""

import re
from collections.abc import Collection

from sqlalchemy import select
from sqlalchemy.orm import Session

from analysis.errors import GONE, Gone, InputError
from analysis.geometry.boxes import Box
from analysis.workflows.site.roles import log_access
from db import queries
from db.store import Store
from db.tables import PENDING, Cohort, Event, Mark, Run, Study

__all__ = ["PENDING", "Run", "Study"]
MAX_PATIENT_LETTERS = 40


def study_row(session: Session, study_id: int) -> Study:
    """Fetch a study within a session, or raise Gone."""
    if not 0 < study_id < 2**31 or (study := session.get(Study, study_id)) is None:
        raise Gone(f"There is no study {study_id}. Its patient may have been deleted.")
    return study


def get_study(store: Store, study_id: int) -> Study:
    """Fetch a study, or raise Gone."""
    with store.reading() as session:
        return study_row(session, study_id)


def get_run(store: Store, run_id: int) -> Run:
    """Fetch a run, or raise Gone."""
    with store.reading() as session:
        if (run := session.get(Run, run_id)) is None:
            raise Gone(GONE)
        return run


def late_images_warning(study: Study) -> str | None:
    """Say that a study lacks images that came late, if it does."""
    if study.completed_by_id is None:
        return None
    return f"This study is incomplete: more images came later. Study {study.completed_by_id} holds them all."


def file_name_for(study: Study, name: str) -> str:
    """Give a file that is saved a name that says whose it is, and that any system takes."""
    patient = re.sub(r"[\W_]+", "-", study.patient.code).strip("-")[:MAX_PATIENT_LETTERS]
    return "_".join(filter(None, (patient, f"study-{study.id}", name)))


def cohort_names(store: Store) -> list[str]:
    """List all cohorts in alphabetical order."""
    with store.reading() as session:
        return list(session.scalars(select(Cohort.name).order_by(Cohort.name)))


def check_cohorts(store: Store, names: Collection[str]) -> None:
    """Refuse names that are not all cohorts."""
    if not names or not set(names) <= set(cohort_names(store)):
        raise InputError("There is no cohort of that name. Names are case-sensitive; the worklist lists them.")


def events_of(store: Store, study_id: int | None) -> list[Event]:
    """List a study's events, oldest first. With None, they are those of the site's settings."""
    with store.reading() as session:
        return list(session.scalars(select(Event).filter_by(study_id=study_id).order_by(Event.id)))


def finished_run(store: Store, run_id: int) -> Run:
    """Give a run that has its results."""
    run = get_run(store, run_id)
    if run.status != "done":
        raise InputError(f"Run {run_id} is not a finished analysis.")
    return run


def runs_of(store: Store, study_id: int) -> list[Run]:
    """List a study's runs, newest first, without those made to compare trackers."""
    query = select(Run).filter_by(study_id=study_id, comparison=False).order_by(Run.id.desc())
    with store.reading() as session:
        return list(session.scalars(query))


def current_run(store: Store, study_id: int) -> Run:
    """Fetch a study's newest finished run."""
    if run := next((run for run in runs_of(store, get_study(store, study_id).id) if run.status == "done"), None):
        return run
    raise InputError("The study has no finished analysis yet.")


def marks_of(store: Store, run_id: int) -> list[Box]:
    """Fetch the marks that a run was given."""
    with store.reading() as session:
        return marks_in(session, run_id)


def marks_in(session: Session, run_id: int) -> list[Box]:
    """Give a run's marks, within a transaction."""
    columns = [column for column in Mark.__table__.columns if column.name not in ("id", "run_id")]
    marks = session.execute(select(*columns).where(Mark.run_id == run_id).order_by(Mark.id))
    return [Box.from_stored(dict(mark)) for mark in marks.mappings()]


def file_of(store: Store, run_id: int, name: str) -> bytes | None:
    """Read one of a run's files, or give None if it has no such file."""
    with store.reading() as session:
        blob = queries.files_of(session, run_id).get(name)
    return store.blobs.read(blob) if blob else None


def export_file(store: Store, run_id: int, name: str) -> bytes:
    """Read one of a run's files for the user to keep, and log that."""
    log_access(store, f"Exported {name} of run {run_id}", get_run(store, run_id).study_id)
    return file_of(store, run_id, name) or b""


def files_of(store: Store, run_id: int) -> dict[str, bytes]:
    """Read everything that `spinetrace track` or `spinetrace ct` would have written."""
    with store.reading() as session:
        return {name: store.blobs.read(blob) for name, blob in queries.files_of(session, run_id).items()}
