"""The folders that studies are imported from: the server's own, and temporary ones for uploads."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from analysis.scratch import scratch_folder
from analysis.workflows.site.roles import CLINICIAN, NotAllowed, require
from db.store import Store


def reachable(store: Store, path: Path) -> Path:
    """Resolve a path that a user typed, or refuse it.

    Someone who has signed in reaches only what lies under SPINETRACE_IMPORT_FOLDER, where their paths start.
    """
    if store.user.member_id is None:
        return Path(os.path.expanduser(path)).resolve()  # noqa: PTH111  It leaves an unknown ~name alone.
    require(store, CLINICIAN)
    if not (root := os.environ.get("SPINETRACE_IMPORT_FOLDER")):
        raise NotAllowed("This server has no import folder. An administrator can set SPINETRACE_IMPORT_FOLDER.")
    if not (resolved := Path(root, path).resolve()).is_relative_to(Path(root).resolve()):
        raise NotAllowed("That path leads out of the server's import folder.")
    return resolved


@contextmanager
def uploaded_folder(files: Iterable[tuple[str, bytes | memoryview | Path]]) -> Iterator[Path]:
    """Put uploads, each a name and its content or file, in a folder that lasts for the block. No name leads out."""
    with scratch_folder() as scratch:
        folders: dict[PurePosixPath, int] = {}
        for number, (name, content) in enumerate(files):
            given = PurePosixPath(name.replace("\\", "/").replace("\0", "").replace(":", "_"))
            folder = Path(scratch, str(folders.setdefault(given.parent, len(folders))))
            folder.mkdir(exist_ok=True)
            path = folder / given.name[-60:]
            path = folder / f"{number}-{given.name[-60:]}" if path.exists() else path
            if isinstance(content, Path):
                shutil.copyfile(content, path)
            else:
                path.write_bytes(content)
        yield Path(scratch)
