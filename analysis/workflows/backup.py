"""Backing a store up while it runs, and restoring it into an empty one of either kind.

A backup is a SQLite store with its blobs, so every later version can migrate it. Its last file seals it.
"""

import hashlib
import shutil
import tempfile
from pathlib import Path

from sqlalchemy import text

from analysis.errors import InputError
from analysis.workflows.home import store_at
from analysis.workflows.roles import ADMINISTRATOR, log_access, require
from db import queries
from db.blobs import Blobs
from db.copying import copy_rows, is_empty
from db.store import DATABASE_FILE, Store

SEAL_FILE = f"{DATABASE_FILE}.sha256"
NOT_EMPTY = "The store is not empty, and restoring never overwrites. Name a new data folder or an empty database."


def back_up(store: Store, folder: Path) -> int:
    """How many blobs were copied and verified."""
    require(store, ADMINISTRATOR)
    if folder.exists() and any(folder.iterdir()):
        raise InputError("The backup's folder is not empty. Give a new one for each backup.")
    log_access(store, "Backed up the store")
    copy = store_at(folder)
    try:
        with store.snapshot() as source, copy.writing() as target:
            copy_rows(source, target)
        count = _copy_blobs(copy, store.blobs, copy.blobs, "store")
        with copy.reading() as session:
            session.execute(text("PRAGMA journal_mode = DELETE"))
    finally:
        copy.engine.dispose()
    (folder / SEAL_FILE).write_text(_seal(folder / DATABASE_FILE))
    return count


def restore(store: Store, folder: Path) -> int:
    """How many blobs were verified and copied. The rows appear all at once, after the last blob."""
    require(store, ADMINISTRATOR)
    if not (folder / SEAL_FILE).is_file() or not (folder / DATABASE_FILE).is_file():
        raise InputError("That folder holds no finished backup.")
    with store.reading() as session:
        if not is_empty(session):
            raise InputError(NOT_EMPTY)
    with tempfile.TemporaryDirectory(dir=store.home) as scratch:
        # Opening may migrate it, and the backup itself must stay as it is.
        if (
            _seal(Path(shutil.copyfile(folder / DATABASE_FILE, Path(scratch, DATABASE_FILE))))
            != (folder / SEAL_FILE).read_text()
        ):
            raise InputError("The backup's database is damaged: its hash has changed. Restore another backup.")
        copy = store_at(Path(scratch), blob_url=str(folder.resolve() / "blobs"))
        try:
            count = _copy_blobs(copy, copy.blobs, store.blobs, "backup")
            with copy.reading() as source, store.writing() as target:
                if not is_empty(target):
                    raise InputError(NOT_EMPTY)
                copy_rows(source, target)
        finally:
            copy.engine.dispose()
    return count


def _copy_blobs(rows: Store, source: Blobs, target: Blobs, what: str) -> int:
    with rows.reading() as session:
        names = session.scalars(queries.named_blobs()).all()
    for name in names:
        if not source.is_intact(name):
            raise InputError(f"The {what}'s blob {name[:12]} is missing or damaged, so the copy is not finished.")
        if not target.is_intact(name):
            target.remove(name)
            with source.open(name) as file:
                target.put(file)
            if not target.is_intact(name):
                raise InputError(f"The copy of blob {name[:12]} does not read back the same. Check the disk.")
    return len(names)


def _seal(path: Path) -> str:
    with path.open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {DATABASE_FILE}\n"
