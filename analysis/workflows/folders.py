"""Which of the server's own folders a user may import from."""

import os
from pathlib import Path

from analysis.workflows.roles import CLINICIAN, NotAllowed, require
from db.store import Store


def reachable(store: Store, path: Path) -> Path:
    """Someone who has signed in reaches only what lies under SPINETRACE_IMPORT_FOLDER, where their paths start."""
    if store.user.member_id is None:
        return Path(os.path.expanduser(path)).resolve()  # noqa: PTH111  It leaves an unknown ~name alone.
    require(store, CLINICIAN)
    if not (root := os.environ.get("SPINETRACE_IMPORT_FOLDER")):
        raise NotAllowed("This server has no import folder. An administrator can set SPINETRACE_IMPORT_FOLDER.")
    if not (resolved := Path(root, path).resolve()).is_relative_to(Path(root).resolve()):
        raise NotAllowed("That path leads out of the server's import folder.")
    return resolved
