"""The errors that users are meant to see."""

NO_DATABASE = (
    "The database cannot be reached or written. Check SPINETRACE_DATABASE_URL, that its server runs, "
    "and that its disk has room."
)
NO_BLOB_STORE = "The blob store cannot be reached or written. Check SPINETRACE_BLOB_URL, its keys and its server."


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and holds no patient's details."""


def explained(error: Exception) -> str | None:
    """A sentence for whatever is no fault of the program's. The libraries' own words can hold a path or a password."""
    library, kind = type(error).__module__.partition(".")[0], type(error).__name__
    if isinstance(error, InputError):
        return str(error)
    if library == "botocore":
        return NO_BLOB_STORE
    if library == "sqlalchemy" and kind == "OperationalError":
        return NO_DATABASE
    if isinstance(error, MemoryError):
        return "There is not enough memory for this study."
    if isinstance(error, OSError):
        return f"A file could not be read or written: {error.strerror or kind}."
    return None
