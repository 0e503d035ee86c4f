import pytest
from sqlalchemy import select

from analysis.cli import main
from analysis.errors import InputError
from analysis.workflows.backup import back_up, restore
from analysis.workflows.deleting import delete_patient
from analysis.workflows.home import store_at
from analysis.workflows.review import sign
from analysis.workflows.studies import files_of, get_study
from db.copying import TABLES, is_empty
from tests.cohorts import bend_boxes, store_bend


def rows_of(store):
    with store.reading() as session:
        return {table.name: session.execute(select(table).order_by(*table.primary_key)).all() for table in TABLES}


def test_a_store_moves_whole_to_the_other_database(store, postgres, tmp_path):
    sign(store, store_bend(store, 0, "Ärzte", bend_boxes(12), truth=bend_boxes(11), covariates={"age": "5"}).run_id)
    store_bend(store, 1, "deleted", bend_boxes(9))
    delete_patient(store, 2)
    other = store_at(tmp_path / "other", postgres.new_database() if store.is_sqlite else None)
    with store.snapshot():
        assert back_up(store, tmp_path / "backup") == restore(other, tmp_path / "backup")
    assert (rows_of(other), files_of(other, 1)) == (rows_of(store), files_of(store, 1))
    assert store_bend(other, 2, "next", bend_boxes(9)).study_id == 3
    with pytest.raises(InputError, match="not empty"):
        restore(other, tmp_path / "backup")
    other.engine.dispose()


def test_damage_is_found_by_the_backup_the_restore_and_the_doctor(store, tmp_path, capsys):
    blob = get_study(store, store_bend(store, 0, "A", bend_boxes(12)).study_id).blob
    assert (main(["backup", str(tmp_path / "backup")]), main(["doctor"])) == (0, 0)
    other = store_at(tmp_path / "other")
    for damaged in (f"blobs/{blob[:2]}/{blob}", "spinetrace.db"):
        with (tmp_path / "backup" / damaged).open("ab") as file:
            file.write(b"!")
        with pytest.raises(InputError, match="damaged"):
            restore(other, tmp_path / "backup")
    with other.reading() as session:
        assert is_empty(session)
    (store.home / "blobs" / blob[:2] / blob).write_bytes(b"rot")
    assert (main(["backup", "--out", str(tmp_path / "second")]), main(["doctor"])) == (2, 2)
    assert "0 are missing and 1 damaged" in capsys.readouterr().out
    with pytest.raises(InputError, match="no finished backup"):
        restore(other, tmp_path / "second")
