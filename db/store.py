"""Opening the rows and the blobs."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from filelock import FileLock
from sqlalchemy import Connection, create_engine, event, make_url, text
from sqlalchemy.orm import Session

from db.blobs import Blobs

SQLITE_WAIT_S = 60
# Any number that every Spinetrace on one Postgres database agrees on.
WRITERS_LOCK = 0x5350494E


class Store:
    """`home` is a folder on this machine. Opening a store brings its tables up to date."""

    def __init__(self, home: Path, database_url: str | None = None, blob_url: str | None = None) -> None:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.home = home.resolve()
        self.blobs = Blobs(blob_url or str(self.home / "blobs"))
        url = (
            make_url(database_url)
            if database_url
            else make_url("sqlite://").set(database=str(self.home / "spinetrace.db"))
        )
        self.is_sqlite = url.get_backend_name() == "sqlite"
        if url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg")
        self.engine = create_engine(url, pool_pre_ping=not self.is_sqlite)
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
        with FileLock(self.home / "opening.lock"), self.writing() as session:
            command.upgrade(migration_config(session.connection()), "head")

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with Session(self.engine) as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """One transaction. Writers take turns, so that what one has checked still holds when it commits."""
        with Session(self.engine, expire_on_commit=False) as session, session.begin():
            session.execute(
                text("BEGIN IMMEDIATE" if self.is_sqlite else f"SELECT pg_advisory_xact_lock({WRITERS_LOCK})")
            )
            yield session


def migration_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "db:migrations")
    return config


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None
    for pragma in (f"busy_timeout = {SQLITE_WAIT_S * 1000}", "foreign_keys = ON", "journal_mode = WAL"):
        connection.execute(f"PRAGMA {pragma}")
