"""The files behind a path that a user gives: a file, a folder or a zip."""

import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from analysis.errors import InputError
from analysis.imaging.limits import MAX_FILE_BYTES, MAX_FILES, MAX_UNPACKED_BYTES, size_text
from analysis.progress import Progress

# Programs and office documents are zips too, and hold pictures that are no frames.
NOT_AN_ARCHIVE = {"META-INF/MANIFEST.MF", "[Content_Types].xml", "mimetype"}


@contextmanager
def files_under(path: Path, progress: Progress) -> Iterator[list[Path]]:
    """Every file, zips unpacked, in natural order (2 before 10). Unpacked files last as long as the block."""
    with tempfile.TemporaryDirectory() as scratch:
        files, room = [], MAX_UNPACKED_BYTES
        for number, file in enumerate(listed(path)):
            progress(0)
            if starts_with(file, b"PK\x03\x04"):
                unpacked = _unpack(file, Path(scratch, str(number)), room, progress)
                room -= sum(one.stat().st_size for one in unpacked)
                files += unpacked or [file]
            else:
                files.append(file)
        yield files


def listed(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError("There is no such file or folder. Check the path.")
    files = []
    for file in path.rglob("*") if path.is_dir() else [path]:
        if file.is_file():
            files.append(file)
            _check_count(len(files))
            if file.stat().st_size > MAX_FILE_BYTES:
                raise InputError(
                    f"A file is over the limit of {size_text(MAX_FILE_BYTES)}. Export a part of the study."
                )
    return sorted(files, key=_natural_order)


def starts_with(path: Path, *signatures: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(16).startswith(signatures)


def _natural_order(path: Path | str) -> list[int | str]:
    parts = re.split(r"([0-9]{1,30})", str(path).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _check_count(count: int) -> None:
    if count > MAX_FILES:
        raise InputError(f"There are over {MAX_FILES:,} files, which is the limit. Give one study at a time.")


def _unpack(path: Path, target: Path, room_bytes: int, progress: Progress) -> list[Path]:
    """Folders and files get numbers for names, so that no entry can lead anywhere, and no name is written."""
    files: list[Path] = []
    folders: dict[PurePosixPath, int] = {}
    try:
        with zipfile.ZipFile(path) as archive:
            if NOT_AN_ARCHIVE & set(archive.namelist()):
                return []
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            _check_count(len(entries))
            if sum(entry.file_size for entry in entries) > room_bytes:
                raise InputError(
                    f"The zip unpacks to over {size_text(MAX_UNPACKED_BYTES)}, which is the limit. "
                    "Give one study at a time."
                )
            for entry in sorted(entries, key=lambda entry: _natural_order(entry.filename)):
                parent = PurePosixPath(entry.filename.replace("\\", "/")).parent
                files.append(target / str(folders.setdefault(parent, len(folders))) / str(len(files)))
                files[-1].parent.mkdir(parents=True, exist_ok=True)
                with archive.open(entry) as packed, files[-1].open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked, 2**20)
                progress(0)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise InputError("The zip is damaged or cut short. Copy it again.") from None
    except RuntimeError:
        raise InputError("The zip has a password or an unusual compression. Unpack it first.") from None
    return files
