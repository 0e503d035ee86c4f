"""The errors that users are meant to see."""

import errno

# A disk that is full or busy, or a system that is short of something.
PASSING_CODES = ("ENOSPC", "EDQUOT", "EBUSY", "EAGAIN", "EMFILE", "ENFILE", "ESTALE", "EREMOTEIO")
NO_DATABASE = (
    "The database cannot be reached or written. Check SPINETRACE_DATABASE_URL, that its server runs, "
    "and that its disk has room."
)
NO_BLOB_STORE = "The blob store cannot be reached or written. Check SPINETRACE_BLOB_URL, its keys and its server."
DAMAGED_BLOB = (
    "A stored file of this study is missing or damaged. Import the original again, which mends it, or restore a backup."
)
NO_SPINE_SEEN = (
    "No spine could be seen surely in this picture: it may show none, or too little of one, or be too faint. "
    "Mark the vertebrae in the dashboard, or give a table of boxes."
)
GONE = "That study or run is not in the store. Its patient may have been deleted."


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and holds no patient's details."""


class NoSpineSeen(InputError):
    """The picture shows no spine surely enough to be marked automatically, so a reader must mark it."""

    def __init__(self, message: str = NO_SPINE_SEEN) -> None:
        super().__init__(message)


class Gone(InputError):
    """What was asked for is not in the store."""


class Unavailable(InputError):
    """Another system is away or busy, and may answer later."""


def explained(error: Exception) -> str | None:
    """Give a sentence for whatever is no fault of the program's. A library's own can hold a path or a password."""
    library = type(error).__module__.partition(".")[0]
    kind = type(error).__name__
    if isinstance(error, InputError):
        return str(error)
    if library == "botocore":
        return NO_BLOB_STORE
    if is_outage(error):
        return NO_DATABASE
    if (library, kind) == ("db", "DamagedBlob"):
        return DAMAGED_BLOB
    if (library, kind) == ("sqlalchemy", "NoResultFound"):
        return GONE
    if isinstance(error, MemoryError):
        return "There is not enough memory for this study."
    if isinstance(error, OSError):
        return f"A file could not be read or written: {error.strerror or kind}."
    return None


def is_outage(error: Exception) -> bool:
    """Say whether the database is away, full or locked, which passes without anybody changing their input."""
    from_database = type(error).__module__.partition(".")[0] in ("sqlalchemy", "psycopg", "sqlite3")
    kinds = {kind.__name__ for kind in type(error).__mro__}
    lost_connection = getattr(error, "connection_invalidated", False)
    return from_database and (lost_connection or bool(kinds & {"OperationalError", "InterfaceError", "TimeoutError"}))


def will_pass(error: Exception) -> bool:
    """Say whether the same work may succeed later, as after an outage or with room on the disk."""
    if isinstance(error, Unavailable | ConnectionError | TimeoutError):
        return True
    if isinstance(error, OSError):
        return errno.errorcode.get(error.errno or 0) in PASSING_CODES
    return is_outage(error) or type(error).__module__.startswith("botocore")
