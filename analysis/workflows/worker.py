"""The worker, which runs each job as a durable DBOS workflow. A data folder has one at work at a time."""

import logging
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from dbos import DBOS, SetWorkflowID
from filelock import FileLock, Timeout

from analysis.workflows import jobs
from analysis.workflows.studies import PENDING, get_run
from db.store import Store
from db.tables import Run

log = logging.getLogger(__name__)
POLL_S = 0.3
MAX_RECOVERIES = 3
# DBOS resumes only the workflows of its own version, and a job's one step means the same in every release.
WORKFLOW_VERSION = "1"
GAVE_UP = "The worker stopped several times during this analysis, perhaps for lack of memory."


def work(store: Store) -> None:
    """Run jobs until the process is stopped. While another worker has the data folder, stand by."""
    with FileLock(store.home / "worker.lock"), _launched(store) as run_next:
        while True:
            if not run_next(None):
                time.sleep(POLL_S)


def finish(store: Store, run_id: int) -> Run:
    """Wait for a run to end, and do the work here if no worker is."""
    while (run := get_run(store, run_id)).status in PENDING:
        with suppress(Timeout), FileLock(store.home / "worker.lock", timeout=POLL_S), _launched(store) as run_next:
            while get_run(store, run_id).status in PENDING:
                if not run_next(run_id):
                    time.sleep(POLL_S)
    return run


@contextmanager
def _launched(store: Store) -> Iterator[Callable[[int | None], bool]]:
    """Yields a function that runs one job, and says whether there was one."""
    worker = _worker_id(store)
    url = f"sqlite:///{store.home / 'jobs.db'}" if store.is_sqlite else store.engine.url.render_as_string(False)
    DBOS(
        config={
            "name": "spinetrace",
            "system_database_url": url,
            "application_version": WORKFLOW_VERSION,
            "executor_id": worker,
            "log_level": "WARNING",
        }
    )

    @DBOS.step(name="execute")
    def execute(run_id: int, attempt: int) -> None:
        jobs.execute(store, run_id, attempt)

    @DBOS.workflow(name="analyse", max_recovery_attempts=MAX_RECOVERIES)
    def analyse(run_id: int, attempt: int) -> None:
        execute(run_id, attempt)

    def run_next(only: int | None) -> bool:
        if (run := jobs.claim(store, worker, only)) is None:
            return False
        # The time keeps apart the runs of a store that was emptied or restored.
        name = f"run-{run.id}-{run.attempt}-{run.created_at.timestamp()}"
        try:
            with SetWorkflowID(name):
                handle = (
                    DBOS.retrieve_workflow(name)
                    if DBOS.get_workflow_status(name)
                    else DBOS.start_workflow(analyse, run.id, run.attempt)
                )
            handle.get_result()
        except Exception:
            log.exception("The workflow of run %d ended without a result.", run.id)
        jobs.fail(store, run.id, run.attempt, GAVE_UP)
        return True

    try:
        DBOS.launch()
        yield run_next
    finally:
        DBOS.destroy(destroy_registry=True)


def _worker_id(store: Store) -> str:
    """It stays with the data folder, so that a restarted worker resumes its own jobs."""
    path = store.home / "worker.id"
    if not path.exists():
        path.write_text(uuid.uuid4().hex)
    return path.read_text()
