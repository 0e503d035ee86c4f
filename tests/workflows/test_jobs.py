import subprocess
import sys
import time

import pytest

from analysis.imaging.volume import Volume
from analysis.workflows import jobs
from analysis.workflows.importing import import_study, request_analysis
from analysis.workflows.options import TrackOptions
from analysis.workflows.studies import export_cohort, get_run, read_table
from analysis.workflows.worker import finish


def queue(store, clip, tracker="ecc", levels=6):
    boxes = clip.truth.boxes_on(0)[:levels]
    return import_study(store, clip.cine, patient="A", cohort="C", boxes=boxes, options=TrackOptions(tracker)).run_id


def exported_rows(store):
    return len(read_table(export_cohort(store, "C")["segments.csv"]))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def worker():
    process = subprocess.Popen([sys.executable, "-m", "analysis.cli", "worker"])
    yield process
    process.kill()
    process.wait()


def test_a_job_survives_its_worker_being_killed(store, clip, worker):
    run_id = queue(store, clip, "tgpr")
    wait_until(lambda: get_run(store, run_id).progress > 0)
    worker.kill()
    worker.wait()
    assert get_run(store, run_id).status == "running"
    assert finish(store, run_id).status == "done"
    assert exported_rows(store) == 5


def test_cancelling_frees_the_worker_for_the_next_job(store, clip, worker):
    slow, quick = queue(store, clip, "siamfc"), queue(store, clip)
    wait_until(lambda: get_run(store, slow).progress > 0)
    jobs.cancel(store, slow)
    assert finish(store, quick).status == "done"
    assert get_run(store, slow).status == "cancelled"
    assert get_run(store, slow).progress < 0.5


def test_a_cancelled_job_can_be_retried_and_records_once(store, clip):
    run_id = queue(store, clip)
    jobs.cancel(store, run_id)
    assert finish(store, run_id).status == "cancelled"
    jobs.retry(store, run_id)
    run = finish(store, run_id)
    jobs.execute(store, run_id, run.attempt)
    assert (run.status, run.attempt, exported_rows(store)) == ("done", 2, 5)


def test_the_export_is_of_the_newest_finished_run(store, clip):
    finish(store, queue(store, clip))
    newer = request_analysis(store, 1, TrackOptions("ecc"), boxes=clip.truth.boxes_on(0)[:3])
    assert exported_rows(store) == 5
    finish(store, newer)
    assert exported_rows(store) == 2


def test_a_scan_with_no_spine_fails_with_its_cause(store, curved_phantom):
    soft = Volume(curved_phantom.volume.hu.clip(max=60), curved_phantom.volume.affine)
    run = finish(store, import_study(store, soft, patient="A", cohort="C").run_id)
    assert run.status == "failed"
    assert "No usable spine" in run.message
