"""A worker: it takes jobs from the queues that all workers of a store share."""

import logging
import socket
import time
from importlib import import_module

from analysis.workflows.cohorts.intake import tidy_intakes
from analysis.workflows.exchange.port.arrivals import tidy_inbox
from analysis.workflows.jobs.executor import Executor, executing
from analysis.workflows.jobs.queue import ANALYSES, GPU_ANALYSES, SENDS, imports_on
from analysis.workflows.jobs.recovery import mend_queue, take_back_jobs
from analysis.workflows.records.blob_keeping import remove_loose_blobs
from analysis.workflows.site.network import can_send
from db.store import Store

log = logging.getLogger(__name__)
TEND_EVERY_S = 2.0
TEND_FULLY_EVERY_S = 120.0
# Loading these beforehand spares the first job the wait.
FIRST_MODULES = (
    "analysis.workflows.track.pipeline",
    "analysis.workflows.ct.pipeline",
    "analysis.tracking.siamese.tracker",
)


def work(store: Store, device: str = "auto") -> None:
    """Do jobs until the process is stopped. `device` is for the runs that name none."""
    from analysis.networks.devices import choose_device

    for module in FIRST_MODULES:
        import_module(module)
    device = choose_device(device).type
    queues = [ANALYSES, imports_on(socket.gethostname())]
    if device == "cuda":
        queues.append(GPU_ANALYSES)
    if can_send():
        queues.append(SENDS)
    with executing(store, device, queues) as executor:
        _keep_tending(executor)


def _keep_tending(executor: Executor) -> None:
    tended_fully_s = -TEND_FULLY_EVERY_S
    while True:
        try:
            take_back_jobs(executor.store)
            is_idle = not executor.in_hand and time.monotonic() > executor.last_useful_s + TEND_EVERY_S
            if is_idle or time.monotonic() > tended_fully_s + TEND_FULLY_EVERY_S:
                tended_fully_s = time.monotonic()
                _tend_fully(executor)
        except Exception as error:  # Whatever ails the database or the disk, the worker outlasts it.
            log.warning("The queue cannot be tended just now: %s.", type(error).__name__)
        time.sleep(TEND_EVERY_S)


def _tend_fully(executor: Executor) -> None:
    store = executor.store
    mend_queue(store, executor.worker_id, executor.in_hand)
    tidy_intakes(store)
    tidy_inbox(store)
    remove_loose_blobs(store)
    store.forget_deleted_rows(wait_s=0)
