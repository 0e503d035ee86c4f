"""Deleting a patient, with every row and blob of theirs. The logs keep only their studies' numbers."""

from collections.abc import Iterable

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from analysis.errors import InputError
from analysis.workflows.roles import ADMINISTRATOR, require
from analysis.workflows.runs import log_event
from db import queries
from db.store import Store
from db.tables import Base, Cohort, DoomedBlob, Patient, Run, RunFile, Study, cohort_studies

# The database lets a signature go only after this very entry in the log.
DELETED = "Deleted with its patient"


def find_patient(store: Store, code: str, issuer: str | None = None) -> int:
    query = select(Patient).filter_by(code=code.strip())
    with store.reading() as session:
        patients = session.scalars(query if issuer is None else query.filter_by(issuer=issuer.strip())).all()
    if len(patients) > 1:
        raise InputError(f"{len(patients)} issuers have given that id. Say which is meant.")
    if not patients:
        raise InputError("There is no patient with that id.")
    return patients[0].id


def delete_patient(store: Store, patient_id: int) -> int:
    """How many studies went."""
    require(store, ADMINISTRATOR)
    with store.writing() as session:
        studies = session.scalars(select(Study).filter_by(patient_id=patient_id)).all()
        study_ids = [study.id for study in studies]
        run_ids = select(Run.id).where(Run.study_id.in_(study_ids))
        files = session.scalars(select(RunFile.blob).where(RunFile.run_id.in_(run_ids))).all()
        doom(session, [*files, *(study.blob for study in studies)])
        for study_id in study_ids:
            log_event(session, DELETED, study_id)
        session.flush()
        owners = {"runs": run_ids, "studies": study_ids}
        for table in reversed(Base.metadata.sorted_tables):
            for key in table.foreign_keys:
                if (owner := key.column.table.name) in owners and owner != table.name:
                    session.execute(delete(table).where(key.parent.in_(owners[owner])))  # type: ignore[arg-type]
        session.execute(delete(Study).filter_by(patient_id=patient_id))
        session.execute(delete(Patient).filter_by(id=patient_id))
        session.execute(delete(Cohort).where(Cohort.id.not_in(select(cohort_studies.c.cohort_id))))
    remove_doomed(store)
    store.forget_deleted_rows()
    return len(studies)


def doom(session: Session, blobs: Iterable[str]) -> None:
    for name in set(blobs):
        session.merge(DoomedBlob(name=name))


def remove_doomed(store: Store) -> None:
    """A blob stays if another patient's row has come to name the same content."""
    with store.writing() as session:
        if doomed := set(session.scalars(select(DoomedBlob.name))):
            for name in doomed - set(session.scalars(queries.named_blobs(doomed))):
                store.blobs.remove(name)
            session.execute(delete(DoomedBlob))
