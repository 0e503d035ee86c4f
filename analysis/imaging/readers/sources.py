"""The files behind a path that a user gives: a file, a folder, a zip or a tar."""

import lzma
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO

from analysis.errors import InputError
from analysis.imaging.readers.limits import MAX_FILE_BYTES, MAX_FILES, MAX_UNPACKED_BYTES, size_text
from analysis.progress import Progress
from analysis.scratch import scratch_folder

# Enough to hold the signature of every format that is read.
HEAD_BYTES = 352
ZIP = b"PK\x03\x04"
GZIP = b"\x1f\x8b"
BZIP2 = b"BZh"
XZ = b"\xfd7zXZ"
# Programs and office documents are zips too, and hold pictures that are no frames.
NOT_AN_ARCHIVE = {"META-INF/MANIFEST.MF", "[Content_Types].xml", "mimetype"}
ARCHIVE_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError)


@dataclass(frozen=True)
class SourceFile:
    """One file of a study. `name` is the user's, and differs from `path` for a file that was unpacked."""

    path: Path
    name: PurePosixPath

    @cached_property
    def head(self) -> bytes:
        """The first bytes, by which files are told apart."""
        with self.path.open("rb") as file:
            return file.read(HEAD_BYTES)

    @property
    def may_be_dicom(self) -> bool:
        """Whether it has DICOM's preamble, or is bare and begins with group 0002 or 0008."""
        return self.head[128:132] == b"DICM" or self.head[:2] in (b"\x02\0", b"\x08\0")


@contextmanager
def files_under(path: Path, progress: Progress) -> Iterator[list[SourceFile]]:
    """Yield every file, archives unpacked, in natural order. Unpacked files last as long as the block."""
    with scratch_folder() as scratch:
        unpacker = _Unpacker(Path(scratch), progress)
        files = []
        for found in listed(path):
            progress(0)
            file = SourceFile(found, PurePosixPath(found.as_posix()))
            files += unpacker.unpack(file) or [file]
        yield files


def listed(path: Path) -> list[Path]:
    """List a file, or the files under a folder, in natural order: 2 before 10."""
    if not path.exists():
        raise InputError("There is no such file or folder. Check the path.")
    files = []
    for file in path.rglob("*") if path.is_dir() else [path]:
        if file.is_file():
            files.append(file)
            _check_count(len(files))
            if file.stat().st_size > MAX_FILE_BYTES:
                limit = size_text(MAX_FILE_BYTES)
                raise InputError(f"A file is over the limit of {limit}. Export a part of the study.")
    return sorted(files, key=_natural_order)


def data_file(header: SourceFile, stated_name: str, files: Sequence[SourceFile]) -> Path:
    """Find the file that holds a detached header's voxels. It must lie beside the header, whatever path is stated."""
    name = PurePosixPath(stated_name.replace("\\", "/")).name
    known = {file.name: file.path for file in files}
    path = known.get(header.name.parent / name, header.path.parent / name)
    if not path.is_file():
        raise InputError("The scan's header is here, but its data file is not beside it. Give both, in one folder.")
    return path


def _natural_order(path: object) -> list[int | str]:
    parts = re.split(r"([0-9]{1,30})", str(path).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _check_count(count: int) -> None:
    if count > MAX_FILES:
        raise InputError(f"There are over {MAX_FILES:,} files, which is the limit. Give one study at a time.")


class _Unpacker:
    """Unpacks a study's archives. Files get numbers for names, so that no entry leads anywhere and no name is saved."""

    def __init__(self, folder: Path, progress: Progress) -> None:
        self._folder = folder
        self._progress = progress
        self._count = 0
        self._bytes = 0

    def unpack(self, archive: SourceFile) -> list[SourceFile]:
        """Unpack a zip or a tar. Any other file gives an empty list."""
        may_be_tar = archive.head.startswith((GZIP, BZIP2, XZ)) or archive.head[257:262] == b"ustar"
        try:
            if archive.head.startswith(ZIP):
                files = list(self._from_zip(archive))
            else:
                files = list(self._from_tar(archive)) if may_be_tar else []
        except ARCHIVE_DAMAGE:
            raise InputError("The zip or tar is damaged or cut short. Copy it again.") from None
        except RuntimeError:
            raise InputError("The zip has a password or an unusual compression. Unpack it first.") from None
        return sorted(files, key=lambda file: _natural_order(file.name))

    def _from_zip(self, archive: SourceFile) -> Iterator[SourceFile]:
        with zipfile.ZipFile(archive.path) as opened:
            if NOT_AN_ARCHIVE & set(opened.namelist()):
                return
            entries = [entry for entry in opened.infolist() if not entry.is_dir()]
            _check_count(len(entries))
            self._make_room(sum(entry.file_size for entry in entries))
            for entry in entries:
                with opened.open(entry) as content:
                    yield self._save(content, archive, entry.filename)

    def _from_tar(self, archive: SourceFile) -> Iterator[SourceFile]:
        try:
            opened = tarfile.open(archive.path)  # noqa: SIM115
        except (*ARCHIVE_DAMAGE, OSError):
            # A NIfTI file is gzipped too.
            return
        with opened:
            for number, entry in enumerate(opened, 1):
                _check_count(number)
                if entry.isfile() and (content := opened.extractfile(entry)):
                    self._make_room(entry.size)
                    yield self._save(content, archive, entry.name)

    def _make_room(self, size: int) -> None:
        self._bytes += size
        if self._bytes > MAX_UNPACKED_BYTES:
            limit = size_text(MAX_UNPACKED_BYTES)
            raise InputError(f"The archive unpacks to over {limit}, which is the limit. Give one study at a time.")

    def _save(self, content: IO[bytes], archive: SourceFile, name: str) -> SourceFile:
        self._count += 1
        path = self._folder / str(self._count)
        with path.open("wb") as file:
            shutil.copyfileobj(content, file, 2**20)
        self._progress(0)
        return SourceFile(path, archive.name / name.replace("\\", "/").lstrip("/"))
