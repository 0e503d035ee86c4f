"""Which workers are alive, and taking back the jobs of those that are not."""

import socket
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import delete, select, update
from sqlalchemy.exc import OperationalError

from db.store import Store
from db.tables import Run, Worker, now

BEAT_EVERY_S, SILENT_FOR_S = 5, 30
MAX_INTERRUPTIONS = 5
GAVE_UP = "The worker stopped several times during this analysis, perhaps for lack of memory."


@contextmanager
def present(store: Store, device: str, *, serves_queue: bool) -> Iterator[str]:
    """Yields the id under which this process counts as a live worker."""
    name, leaving = uuid.uuid4().hex, threading.Event()

    def beat() -> None:
        with store.writing(in_turn=False) as session:
            about = {"host": socket.gethostname(), "device": device, "serves_queue": serves_queue}
            session.merge(Worker(id=name, seen_at_s=store.clock_s(session), **about))

    def keep_beating() -> None:
        while not leaving.wait(BEAT_EVERY_S):
            with suppress(OperationalError):
                beat()

    beating = threading.Thread(target=keep_beating, daemon=True)
    with FileLock(_lock_path(store, name)):
        # Some systems remove a lock's file on release, and others do not. This one stays to say whose folder it is.
        _lock_path(store, name).with_suffix(".here").touch()
        beat()
        beating.start()
        try:
            yield name
        finally:
            leaving.set()
            beating.join()
            with suppress(OperationalError):
                _bury(store, [name])


def live_workers(store: Store) -> list[Worker]:
    """By id. One that shared this data folder is known to be gone at once; any other, once it has been silent."""
    with store.reading() as session:
        recent = select(Worker).where(Worker.seen_at_s > store.clock_s(session) - SILENT_FOR_S)
        return [worker for worker in session.scalars(recent.order_by(Worker.id)) if not _has_ended(store, worker)]


def take_back_jobs(store: Store) -> None:
    with store.reading() as session:
        listed = set(session.scalars(select(Worker.id).union(select(Run.worker).filter_by(status="running"))))
    if dead := listed - {worker.id for worker in live_workers(store)}:
        _bury(store, list(dead))


def _bury(store: Store, names: list[str]) -> None:
    theirs = update(Run).where(Run.status == "running", Run.worker.in_(names))
    with store.writing() as session:
        hopeless = theirs.where(Run.interruptions >= MAX_INTERRUPTIONS - 1)
        session.execute(hopeless.values(status="failed", message=GAVE_UP, finished_at=now()))
        session.execute(
            theirs.values(status="queued", progress=0, attempt=Run.attempt + 1, interruptions=Run.interruptions + 1)
        )
        session.execute(delete(Worker).where(Worker.id.in_(names)))
    for name in names:
        for suffix in (".here", ".lock"):
            with suppress(OSError):
                _lock_path(store, name).with_suffix(suffix).unlink()


def _has_ended(store: Store, worker: Worker) -> bool:
    path = _lock_path(store, worker.id)
    if worker.host == socket.gethostname() and path.with_suffix(".here").exists():
        with suppress(Timeout, OSError), FileLock(path, timeout=0):
            return True
    return False


def _lock_path(store: Store, name: str) -> Path:
    return store.home / "workers" / f"{name}.lock"
