"""Finding the user's store."""

import os
from functools import cache
from pathlib import Path

import platformdirs
from alembic.util import CommandError
from sqlalchemy.exc import ArgumentError, DatabaseError

from analysis.errors import InputError
from db.store import Store

__all__ = ["Store", "open_store"]


def open_store() -> Store:
    """The store that SPINETRACE_HOME, SPINETRACE_DATABASE_URL and SPINETRACE_BLOB_URL name."""
    home = os.environ.get("SPINETRACE_HOME") or platformdirs.user_data_dir("spinetrace", appauthor=False)
    return _opened(
        Path(home).expanduser(), os.environ.get("SPINETRACE_DATABASE_URL"), os.environ.get("SPINETRACE_BLOB_URL")
    )


@cache
def _opened(home: Path, database_url: str | None, blob_url: str | None) -> Store:
    try:
        return Store(home, database_url, blob_url)
    except (ArgumentError, DatabaseError) as error:
        # The driver's own message can hold the password.
        raise InputError(
            "The database cannot be opened. Check SPINETRACE_DATABASE_URL, and that its server runs."
        ) from error
    except CommandError as error:
        raise InputError("The store was written by a newer Spinetrace. Upgrade this one.") from error
