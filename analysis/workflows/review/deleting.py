"""Deleting a patient, with every row and blob of theirs. The logs keep only their studies' numbers."""

from collections.abc import Sequence

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from analysis.errors import InputError
from analysis.scratch import sweep_scratch
from analysis.workflows.exchange.port.arrivals import tidy_inbox
from analysis.workflows.records.blob_keeping import release_blobs, remove_loose_blobs
from analysis.workflows.records.runs import log_event
from analysis.workflows.site.roles import ADMINISTRATOR, require
from db.store import Store
from db.tables import Arrival, Base, Cohort, IntakeRow, Patient, Run, RunFile, Study, cohort_studies

# The database lets a signature go only after this very entry in the log.
DELETED = "Deleted with its patient"
READER_WAIT_S = 10
STILL_READ = (
    "The deletion is not finished: another program is reading the database, so the patient's rows remain in its file. "
    "Close that program, and run `spinetrace delete` again. A running worker also finishes it."
)


def find_patient(store: Store, code: str, issuer: str | None = None) -> int:
    """Find the number of the one patient with that id. Where several issuers gave the id, `issuer` says which."""
    query = select(Patient).filter_by(code=code.strip())
    with store.reading() as session:
        patients = session.scalars(query if issuer is None else query.filter_by(issuer=issuer.strip())).all()
    if len(patients) > 1:
        raise InputError(f"{len(patients)} issuers have given that id. Say which is meant, with an empty one for none.")
    if not patients:
        raise InputError("There is no patient with that id.")
    return patients[0].id


def delete_patient(store: Store, patient_id: int) -> int:
    """Delete a patient for good, and count their studies."""
    require(store, ADMINISTRATOR)
    with store.writing() as session:
        studies = session.scalars(select(Study).filter_by(patient_id=patient_id)).all()
        if studies:
            _drop_waiting_rows(session, studies[0].patient.code)
        delete_studies(session, studies, DELETED)
        remove_empty_groups(session)
    store.remove_migration_copies()
    if not remove_leftovers(store):
        raise InputError(STILL_READ)
    return len(studies)


def delete_studies(session: Session, studies: Sequence[Study], reason: str) -> None:
    """Delete studies with every row of theirs, let their blobs go, and log the reason."""
    study_ids = [study.id for study in studies]
    run_ids = select(Run.id).where(Run.study_id.in_(study_ids))
    files = session.scalars(select(RunFile.blob).where(RunFile.run_id.in_(run_ids))).all()
    release_blobs(session, [*files, *(image.blob for study in studies for image in study.images)])
    for study_id in study_ids:
        log_event(session, reason, study_id)
    session.flush()
    owners = {"runs": run_ids, "studies": study_ids}
    for table in reversed(Base.metadata.sorted_tables):
        for key in table.foreign_keys:
            if (owner := key.column.table.name) in owners and owner != table.name:
                session.execute(delete(table).where(key.parent.in_(owners[owner])))  # type: ignore[arg-type]
    session.execute(delete(Study).where(Study.id.in_(study_ids)))


def drop_waiting_imports(store: Store, code: str) -> None:
    """Keep the rows of manifests that name a patient id from being imported, and forget that id."""
    require(store, ADMINISTRATOR)
    with store.writing() as session:
        _drop_waiting_rows(session, code.strip())


def _drop_waiting_rows(session: Session, code: str) -> None:
    outcome = {"problem": "Its patient was deleted before it was imported."}
    session.execute(update(IntakeRow).filter_by(patient=code).values(patient=None, request=None, outcome=outcome))
    session.execute(delete(Arrival).filter_by(patient=code))


def remove_empty_groups(session: Session) -> None:
    """Remove the cohorts and the patients that have no study left."""
    session.execute(delete(Cohort).where(Cohort.id.not_in(select(cohort_studies.c.cohort_id))))
    session.execute(delete(Patient).where(Patient.id.not_in(select(Study.patient_id))))


def remove_leftovers(store: Store, *, wait_s: float = READER_WAIT_S) -> bool:
    """Remove what deleted patients and interrupted commands have left on disk, and say whether all of it could go."""
    sweep_scratch()
    tidy_inbox(store)
    remove_loose_blobs(store, even_fresh=True)
    return store.forget_deleted_rows(wait_s=wait_s)
