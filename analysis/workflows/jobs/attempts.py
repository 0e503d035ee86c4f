"""One attempt at a job. Each change to the job names its attempt, so one that was overtaken can change nothing."""

import logging
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

from sqlalchemy import update
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from analysis.errors import explained, will_pass
from analysis.workflows.jobs.queue import PERFORMERS
from db.store import Store
from db.tables import Job, now

log = logging.getLogger(__name__)
REPORT_EVERY_S = 0.5


class Overtaken(Exception):
    """The job was cancelled, or has been queued anew, or its worker is leaving."""


class TryAgain(Exception):
    """The attempt met an error that may pass. It holds none of that error's words, because the queue stores it."""


@dataclass
class Attempt:
    """A job in the hands of one worker. `trouble` is the sentence of a passing error, and since when there was one."""

    store: Store
    table: type[Job]
    job_id: int
    number: int
    worker: str
    device: str = "auto"
    leaving: threading.Event = field(default_factory=threading.Event)
    trouble: tuple[str, float] | None = None
    is_void: bool = False
    _next_report_s: float = 0.0

    def perform(self) -> None:
        """Take the job and carry it out. A lasting error fails it, and a passing one raises TryAgain."""
        try:
            self._take()
            resolve_name(PERFORMERS[self.table])(self)
        except Overtaken:
            self.is_void = True
        except Exception as error:
            message = explained(error)
            if will_pass(error):
                self._note_trouble(message or "The store is busy.")
                raise TryAgain from None
            if message is None:
                log.exception("Job %d of the %s failed.", self.job_id, self.table.__tablename__)
            self.fail(message or f"It stopped on an unexpected {type(error).__name__}. The worker's log has more.")

    def report(self, fraction: float) -> None:
        """Record the progress now and then, and stop the work if it is no longer wanted."""
        if self.leaving.is_set():
            raise Overtaken
        if time.monotonic() >= self._next_report_s:
            self._next_report_s = time.monotonic() + REPORT_EVERY_S
            with suppress(OperationalError), self.store.writing(in_turn=False) as session:
                self._change(session, progress=float(fraction))

    def finish(self, session: Session, **fields: Any) -> None:
        """Mark the job as done, in the transaction that records what came of it."""
        self._change(session, **{"status": "done", "progress": 1, "message": None, "finished_at": now()} | fields)

    def fail(self, message: str, **fields: Any) -> None:
        """Mark the job as failed. If the store is away, a worker queues the job anew once it is back."""
        with suppress(Overtaken, OperationalError), self.store.writing() as session:
            self._change(session, status="failed", message=message, finished_at=now(), **fields)

    def _take(self) -> None:
        if self.leaving.is_set():
            raise Overtaken
        table = self.table
        # After a passing error it is this worker's already.
        is_free = (table.status == "queued") | ((table.status == "running") & (table.worker == self.worker))
        take = update(table).filter_by(id=self.job_id, attempt=self.number).where(is_free).returning(table.id)
        with self.store.writing(in_turn=False) as session:
            if not session.scalar(take.values(status="running", worker=self.worker, started_at=now())):
                raise Overtaken

    def _change(self, session: Session, **values: Any) -> None:
        change = update(self.table).filter_by(id=self.job_id, attempt=self.number, status="running").values(values)
        if session.scalar(change.returning(self.table.id)) is None:
            raise Overtaken

    def _note_trouble(self, message: str) -> None:
        log.warning("Job %d of the %s waits: %s", self.job_id, self.table.__tablename__, message)
        self.trouble = (message, self.trouble[1] if self.trouble else time.monotonic())
