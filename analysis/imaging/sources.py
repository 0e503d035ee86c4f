"""The files behind a path that a user gives: a file, a folder or a zip."""

import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from analysis.errors import InputError

MAX_FILES = 50_000
MAX_UNPACKED_BYTES = 8 * 2**30


@contextmanager
def files_under(path: Path) -> Iterator[list[Path]]:
    """Every file, zips unpacked, in natural order (2 before 10). Unpacked files last as long as the block."""
    if not path.exists():
        raise InputError("There is no such file or folder. Check the path.")
    with tempfile.TemporaryDirectory() as scratch:
        files, room = [], MAX_UNPACKED_BYTES
        for number, file in enumerate(_listed(path)):
            if _is_zip(file):
                room -= _unpack(file, Path(scratch, str(number)), room)
                files += _listed(Path(scratch, str(number)))
            else:
                files.append(file)
        yield files


def _listed(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    files = []
    for file in path.rglob("*"):
        # The "._" files that macOS adds copy the real files' names.
        if file.is_file() and not file.name.startswith("._"):
            files.append(file)
            _check_count(len(files))
    return sorted(files, key=_natural_order)


def _natural_order(path: Path) -> list[int | str]:
    parts = re.split(r"([0-9]+)", str(path).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


def _check_count(count: int) -> None:
    if count > MAX_FILES:
        raise InputError(f"There are over {MAX_FILES:,} files, which is the limit. Give one study at a time.")


def _unpack(path: Path, folder: Path, room_bytes: int) -> int:
    try:
        with zipfile.ZipFile(path) as archive:
            _check_count(len(archive.infolist()))
            size = sum(entry.file_size for entry in archive.infolist())
            if size > room_bytes:
                raise InputError(
                    f"The zip unpacks to over {MAX_UNPACKED_BYTES // 2**30} GB, which is the limit. "
                    "Give one study at a time."
                )
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError("The zip is damaged or cut short. Copy it again.") from error
    except RuntimeError as error:
        raise InputError("The zip has a password or an unusual compression. Unpack it first.") from error
    return size
