"""Which workers are alive. DBOS cannot tell: it leaves a dead worker's job pending for ever."""

import socket
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm.exc import StaleDataError

from db.store import Store
from db.tables import Worker

BEAT_EVERY_S = 5
SILENT_FOR_S = 30


@contextmanager
def present(store: Store, device: str, queues: Sequence[str]) -> Iterator[str]:
    """Yield the id under which this process counts as a live worker of those shared queues."""
    name = uuid.uuid4().hex
    leaving = threading.Event()

    def beat() -> None:
        with store.writing(in_turn=False) as session:
            about = {"host": socket.gethostname(), "device": device, "queues": list(queues)}
            session.merge(Worker(id=name, seen_at_s=store.clock_s(session), **about))

    def keep_beating() -> None:
        while not leaving.wait(BEAT_EVERY_S):
            # The store may be away, or another worker may have just struck this one off. The next beat mends both.
            with suppress(OperationalError, StaleDataError):
                beat()

    beating = threading.Thread(target=keep_beating, daemon=True)
    with FileLock(_lock_path(store, name), thread_local=False):
        # Some systems remove a lock's file on release, and others do not. This one stays to say whose folder it is.
        _lock_path(store, name).with_suffix(".here").touch()
        beat()
        beating.start()
        try:
            yield name
        finally:
            leaving.set()
            beating.join()


def live_workers(store: Store) -> list[Worker]:
    """List the live workers. One that shared this data folder is missed at once, and any other once it is silent."""
    with store.reading() as session:
        recent = select(Worker).where(Worker.seen_at_s > store.clock_s(session) - SILENT_FOR_S)
        return [worker for worker in session.scalars(recent.order_by(Worker.id)) if not _has_ended(store, worker)]


def remove_traces(store: Store, worker_id: str) -> None:
    """Remove the files by which a worker that has gone was known."""
    for suffix in (".here", ".lock"):
        with suppress(OSError):
            _lock_path(store, worker_id).with_suffix(suffix).unlink()


def _has_ended(store: Store, worker: Worker) -> bool:
    path = _lock_path(store, worker.id)
    if worker.host == socket.gethostname() and path.with_suffix(".here").exists():
        with suppress(Timeout, OSError), FileLock(path, timeout=0):
            return True
    return False


def _lock_path(store: Store, name: str) -> Path:
    return store.home / "workers" / f"{name}.lock"
