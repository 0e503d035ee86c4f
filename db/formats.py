"""Which format a database is in, and migrating it to this program's."""

import sqlite3
from contextlib import closing, nullcontext
from typing import TYPE_CHECKING

from filelock import FileLock
from sqlalchemy import Connection, Engine, TextClause, inspect, text

if TYPE_CHECKING:
    from alembic.config import Config

# The newest migration's revision. Knowing it spares every command the loading of Alembic.
FORMAT = "0004"


class NewerStore(Exception):
    """The database was written by a later version of the program."""


def format_of(connection: Connection) -> str | None:
    """Read a database's format. An empty one has None."""
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))


def bring_up_to_date(engine: Engine, begin: TextClause) -> None:
    """Migrate a database to this program's format.

    `begin` takes the writers' turn. A SQLite file is copied before it is changed.
    """
    with engine.connect() as connection:
        if (found := format_of(connection)) == FORMAT:
            return
        if found and found > FORMAT:
            raise NewerStore
        from alembic import command

        file = engine.url.database if engine.name == "sqlite" else None
        # Foreign keys go off for the migration, so this connection must not be used again.
        connection.detach()
        with FileLock(f"{file}.lock") if file else nullcontext():
            if file:
                if (found := format_of(connection)) and found != FORMAT:
                    with closing(sqlite3.connect(file)) as old, closing(sqlite3.connect(f"{file}.{found}.bak")) as kept:
                        old.backup(kept)
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            connection.execute(begin)
            command.upgrade(migration_config(connection), FORMAT)
            connection.commit()


def migration_config(connection: Connection) -> "Config":
    """Set Alembic up to run our migrations on a connection."""
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "db:migrations")
    return config
