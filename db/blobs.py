"""Files named by the SHA-256 of their content, in a folder or any place that fsspec can reach."""

import hashlib
import io
import os
import shutil
import uuid
from contextlib import suppress
from pathlib import Path
from typing import IO

import fsspec


class Blobs:
    def __init__(self, url: str) -> None:
        self._files, self._root = fsspec.url_to_fs(url, use_listings_cache=False)
        self.is_local = "file" in self._files.protocol

    def put(self, content: bytes | IO[bytes]) -> str:
        """The blob's name. It appears whole or not at all."""
        source = io.BytesIO(content) if isinstance(content, bytes) else content
        source.seek(0)
        name = _digest(source)
        if name not in self:
            source.seek(0)
            if self.is_local:
                _write_durably(source, Path(self._path(name)))
            else:
                # An object store shows an upload only once it is committed.
                with self._files.open(self._path(name), "wb", autocommit=False) as file:
                    shutil.copyfileobj(source, file)
                file.commit()
        return name

    def __contains__(self, name: str) -> bool:
        return self._files.exists(self._path(name))

    def names(self) -> set[str]:
        return {path.rpartition("/")[2] for path in self._files.find(self._root)}

    def open(self, name: str) -> IO[bytes]:
        return self._files.open(self._path(name), "rb")

    def read(self, name: str) -> bytes:
        return self._files.cat_file(self._path(name))

    def is_intact(self, name: str) -> bool:
        with suppress(FileNotFoundError), self.open(name) as file:
            return _digest(file) == name
        return False

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._files.rm_file(self._path(name))

    def _path(self, name: str) -> str:
        return f"{self._root}/{name[:2]}/{name}"


def _digest(file: IO[bytes]) -> str:
    return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload,arg-type]


def _write_durably(source: IO[bytes], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            shutil.copyfileobj(source, file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
