"""Files named by the SHA-256 of their content, in any place that fsspec can reach."""

import hashlib
import io
import shutil
import uuid
from typing import IO

import fsspec


class Blobs:
    def __init__(self, url: str) -> None:
        self._files, self._root = fsspec.url_to_fs(url)

    def put(self, content: bytes | IO[bytes]) -> str:
        """The blob's name. It appears whole or not at all."""
        source = io.BytesIO(content) if isinstance(content, bytes) else content
        source.seek(0)
        name = hashlib.file_digest(source, "sha256").hexdigest()  # type: ignore[call-overload]
        path = self._path(name)
        if not self._files.exists(path):
            self._files.makedirs(path.rpartition("/")[0], exist_ok=True)
            partial = f"{path}.{uuid.uuid4().hex}.partial"
            source.seek(0)
            try:
                with self._files.open(partial, "wb") as file:
                    shutil.copyfileobj(source, file)
                self._files.mv(partial, path)
            finally:
                if self._files.exists(partial):
                    self._files.rm_file(partial)
        return name

    def open(self, name: str) -> IO[bytes]:
        return self._files.open(self._path(name), "rb")

    def read(self, name: str) -> bytes:
        return self._files.cat_file(self._path(name))

    def _path(self, name: str) -> str:
        return f"{self._root}/{name[:2]}/{name}"
