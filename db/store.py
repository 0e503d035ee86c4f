"""Opening the rows and the blobs."""

import copy
import getpass
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import URL, create_engine, event, make_url, text
from sqlalchemy.orm import Session

from db.blobs import Blobs
from db.formats import bring_up_to_date

DATABASE_FILE = "spinetrace.db"
SQLITE_WAIT_S = 60
# Any number that every Spinetrace on one Postgres database agrees on.
WRITERS_LOCK = 0x5350494E


@dataclass(frozen=True)
class User:
    """`member_id` is None for whoever runs the program itself, and so holds the files and the database's password."""

    name: str
    member_id: int | None = None


class Store:
    """`home` is a folder on this machine. Opening a store brings its tables up to date."""

    def __init__(self, home: Path, database_url: str | None = None, blob_url: str | None = None) -> None:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.home, self.user = home.resolve(), User(_system_user())
        self.blobs = Blobs(blob_url or str(self.home / "blobs"))
        url = make_url(database_url) if database_url else URL.create("sqlite", database=str(self.home / DATABASE_FILE))
        self.is_sqlite = url.get_backend_name() == "sqlite"
        if url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query})
        # An error's text would otherwise hold the row's values, and go into a log.
        self.engine = create_engine(url, pool_pre_ping=not self.is_sqlite, hide_parameters=True, max_overflow=25)
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
        self._begin = text("BEGIN IMMEDIATE" if self.is_sqlite else f"SELECT pg_advisory_xact_lock({WRITERS_LOCK})")
        bring_up_to_date(self.engine, self._begin)

    def acting_as(self, user: User) -> "Store":
        """The same store, with what is done through it done by `user`."""
        handle = copy.copy(self)
        handle.user = user
        return handle

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with Session(self.engine) as session:
            yield session

    @contextmanager
    def snapshot(self) -> Iterator[Session]:
        """Every query sees the rows as they were at the first, and no writer waits."""
        with self.reading() as session:
            session.execute(text("BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"))
            yield session

    @contextmanager
    def writing(self, *, in_turn: bool = True) -> Iterator[Session]:
        """One transaction. Writers take turns, so that what one has checked still holds when it commits.

        A single statement needs no turn.
        """
        with Session(self.engine, expire_on_commit=False, info={"author": self.user.name}) as session, session.begin():
            if in_turn:
                session.execute(self._begin)
            yield session

    def clock_s(self, session: Session) -> float:
        """A time that all machines of one store agree on."""
        return time.time() if self.is_sqlite else float(session.scalar(text("SELECT extract(epoch FROM now())")))

    def forget_deleted_rows(self) -> None:
        """SQLite's journal holds copies of deleted rows until it is emptied."""
        if self.is_sqlite:
            with self.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None
    for pragma in (f"busy_timeout = {SQLITE_WAIT_S * 1000}", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _system_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"
