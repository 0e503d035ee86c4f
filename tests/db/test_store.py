import hashlib
from datetime import UTC, datetime, timedelta

import pytest
from alembic import command
from sqlalchemy import delete, select, update
from sqlalchemy.exc import DatabaseError, IntegrityError

from analysis.workflows.home import open_store
from analysis.workflows.importing import import_study
from analysis.workflows.review import sign
from analysis.workflows.studies import export_cohort, get_study, read_table
from analysis.workflows.worker import finish
from analysis.workflows.worklist import ORDERS, worklist
from db.store import migration_config
from db.tables import Event, Patient, RunFile, Signature
from tests.postgres import postgres_url


@pytest.fixture(params=["sqlite", "postgres"])
def any_store(request, monkeypatch):
    if request.param == "sqlite":
        yield open_store()
        return
    with postgres_url() as url:
        monkeypatch.setenv("SPINETRACE_DATABASE_URL", url)
        yield open_store()
        open_store().engine.dispose()


def test_the_migrations_build_the_tables_and_keys_are_enforced(any_store):
    with any_store.writing() as session:
        command.check(migration_config(session.connection()))
    with pytest.raises(IntegrityError), any_store.writing() as session:
        session.add(Patient(code="kept only if all goes well"))
        session.flush()
        session.add(RunFile(run_id=99, name="orphan", blob="none"))
    with any_store.reading() as session:
        assert session.scalars(select(Patient)).all() == []


def test_a_study_goes_from_import_to_export(any_store, clip):
    imported = import_study(any_store, clip.cine, patient="007", cohort="Ärzte", boxes=clip.truth.boxes_on(0))
    assert finish(any_store, imported.run_id).status == "done"
    exported = export_cohort(any_store, "Ärzte")["segments.csv"]
    assert exported.splitlines()[1].startswith(b"007,1,L1-L2,")
    assert read_table(exported)["finding"].tolist() == ["within", "exceeds", "within", "exceeds", "within"]
    assert datetime.now(UTC) - get_study(any_store, 1).imported_at < timedelta(hours=0.5)
    sign(any_store, imported.run_id, author="Reader")
    assert [len(worklist(any_store, statuses=["signed"], findings=["flagged"], order=order)) for order in ORDERS] == [
        1
    ] * 5
    for change in (
        delete(Event),
        update(Event).values(author="Other"),
        delete(Signature),
        update(Signature).values(notes="x"),
    ):
        with pytest.raises(DatabaseError, match="append-only"), any_store.writing() as session:
            session.execute(change)


def test_a_blob_is_named_by_its_content(store):
    name = store.blobs.put(b"pixels")
    assert name == store.blobs.put(b"pixels") == hashlib.sha256(b"pixels").hexdigest()
    assert store.blobs.read(name) == b"pixels"
    assert [path.name for path in (store.home / "blobs").rglob("*") if path.is_file()] == [name]
