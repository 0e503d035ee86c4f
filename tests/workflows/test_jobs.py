import os
import subprocess
import sys

import pytest
import torch
from sqlalchemy import update

from analysis.imaging.volume import Volume
from analysis.workflows import jobs, presence
from analysis.workflows.analysing import request_analysis
from analysis.workflows.cohorts.export import export_cohort
from analysis.workflows.importing import Filing, import_study
from analysis.workflows.options import IMPORTED, TrackOptions
from analysis.workflows.studies import get_run
from analysis.workflows.waiting import finish
from db.tables import Run, Worker
from tests.cohorts import bend_boxes, insert_rows, noise_clip, store_bend
from tests.servers import wait_until


def queue(store, clip, tracker):
    return import_study(
        store, clip.cine, Filing("A", "C", clip.truth.boxes_on(0), options=TrackOptions(tracker))
    ).run_id


def queue_quick(store, seed, batch=None):
    return import_study(
        store, noise_clip(seed), Filing("B", "C", bend_boxes(9), options=TrackOptions(IMPORTED), batch=batch)
    ).run_id


def exported_rows(store):
    return len(b"".join(dict(export_cohort(store, "C"))["segments.csv"]).splitlines()) - 1


@pytest.fixture
def start_worker(store):
    started = []

    def start(*words):
        started.append(
            subprocess.Popen([sys.executable, "-m", "analysis.cli", "worker", "--threads", "1", *words], env=os.environ)
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_another_worker_finishes_a_killed_workers_job(store, clip, start_worker):
    first = start_worker()
    wait_until(lambda: presence.live_workers(store))
    start_worker()
    run_id = queue(store, clip, "tgpr")
    wait_until(lambda: get_run(store, run_id).progress > 0)
    first.kill()
    wait_until(lambda: get_run(store, run_id).status == "done")
    assert exported_rows(store) == 5


def test_a_single_study_goes_ahead_of_a_batch_and_cancelling_frees_the_worker(store, clip, start_worker):
    start_worker()
    slow = queue(store, clip, "siamfc")
    wait_until(lambda: get_run(store, slow).status == "running")
    *batch, single = (queue_quick(store, seed, batch) for seed, batch in enumerate(["many"] * 6 + [None]))
    wait_until(lambda: get_run(store, slow).progress > 0.001)
    jobs.cancel(store, slow)
    starts = [finish(store, run_id).started_at for run_id in (single, *batch)]
    assert starts == sorted(starts)
    assert get_run(store, slow).status == "cancelled"


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_job_that_asks_for_the_gpu_goes_to_the_worker_that_has_it(store, clip, start_worker):
    start_worker("--device", "cpu")
    start_worker()
    workers = wait_until(
        lambda: len(alive := presence.live_workers(store)) == 2 and {one.id: one.device for one in alive}
    )
    filing = Filing("A", "C", clip.truth.boxes_on(0), options=TrackOptions(device="cuda"))
    run = finish(store, import_study(store, clip.cine, filing).run_id)
    assert (run.status, workers[run.worker]) == ("done", "cuda")


def test_a_silent_workers_job_is_taken_back_and_at_last_given_up(store):
    run_id = queue_quick(store, 0)
    for interruption in range(1, presence.MAX_INTERRUPTIONS + 1):
        with store.writing() as session:
            session.execute(update(Run).values(status="running", worker="far"))
            now_s = store.clock_s(session)
        insert_rows(
            store, workers=[{"id": "far", "host": "other", "device": "cpu", "serves_queue": True, "seen_at_s": now_s}]
        )
        presence.take_back_jobs(store)
        assert get_run(store, run_id).status == "running"
        with store.writing() as session:
            session.execute(update(Worker).values(seen_at_s=now_s - presence.SILENT_FOR_S))
        presence.take_back_jobs(store)
        assert get_run(store, run_id).status == ("queued" if interruption < presence.MAX_INTERRUPTIONS else "failed")


def test_a_full_disk_is_waited_out(store, monkeypatch):
    run_id, put, refusals = queue_quick(store, 0), store.blobs.put, [OSError(28, "No space left on device")]

    def put_once_there_is_room(content):
        if refusals:
            raise refusals.pop()
        return put(content)

    monkeypatch.setattr(store.blobs, "put", put_once_there_is_room)
    monkeypatch.setattr(jobs, "TRY_EVERY_S", 0)
    assert (finish(store, run_id).status, refusals) == ("done", [])


def test_a_cancelled_job_can_be_retried_and_records_once(store):
    run_id = queue_quick(store, 0)
    jobs.cancel(store, run_id)
    assert finish(store, run_id).status == "cancelled"
    jobs.retry(store, run_id)
    run = finish(store, run_id)
    jobs.execute(store, run_id, run.attempt, run.worker)
    assert (run.status, exported_rows(store)) == ("done", 2)


def test_the_export_is_of_the_newest_finished_run(store):
    store_bend(store, 0, "A", bend_boxes(9))
    newer = request_analysis(
        store, 1, TrackOptions(IMPORTED), boxes=[box for box in bend_boxes(9) if box.level != "L3"]
    )
    assert exported_rows(store) == 2
    finish(store, newer)
    assert exported_rows(store) == 1


def test_a_scan_with_no_spine_fails_with_its_cause(store, curved_phantom):
    soft = Volume(curved_phantom.volume.hu.clip(max=60), curved_phantom.volume.affine)
    run = finish(store, import_study(store, soft, Filing("A", "C")).run_id)
    assert run.status == "failed"
    assert "No usable spine" in run.message
