"""200 simulated film pairs sent to the DICOM port at once, while it and the workers are killed again and again."""

import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sqlalchemy import func, select

from analysis.simulation.clip_sets import phantom_anatomy
from analysis.simulation.movement import Movement
from analysis.simulation.radiographs import film_pair
from analysis.workflows.exchange.port.arrivals import recent_arrivals
from analysis.workflows.exchange.port.inbox import Inbox
from analysis.workflows.jobs.activity import backlog
from benchmarks.department.site import DATABASES, fresh_site, spinetrace
from benchmarks.report import show
from db.tables import Run, Study
from tests.files import write_film
from tests.ports import send_files
from tests.servers import free_port

STUDIES = 200
SENDERS = 40
PORT_KILLS = 8
WORKER_KILLS = 4
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def write_studies(folder):
    """One pair, under noise of each patient's own."""
    pair = film_pair(phantom_anatomy(seed=7), Movement(slip_mm={"L4": 7.0}))
    rng = np.random.default_rng(0)
    for number in range(STUDIES):
        fields = {"PatientID": f"P{number}", "StudyInstanceUID": f"1.2.{number}"}
        films = [replace(film, pixels=film.pixels ^ (rng.random(film.pixels.shape) < 0.5)) for film in pair.films]
        yield [
            write_film(folder / f"{number}-{series}", film, series, **fields) for series, film in enumerate(films, 1)
        ]


def deliver(port, files):
    """Send each film by itself until it is acknowledged, as a scanner does. Count the attempts that failed."""
    failures = 0
    for file in files:
        while send_files(port, [file]) != [0]:
            failures += 1
            time.sleep(1)
    return failures


def run(store, studies):
    port = free_port()
    commands = {"port": spinetrace("receive", "--cohort", "Clinic", "--port", port)}
    commands["worker"] = spinetrace("worker", "--threads", 1)
    processes = {name: subprocess.Popen(command, **QUIET) for name, command in commands.items()}
    rng = np.random.default_rng(1)
    started = time.monotonic()
    try:
        with ThreadPoolExecutor(SENDERS) as senders:
            deliveries = [senders.submit(deliver, port, files) for files in studies]
            for name in rng.permutation(["port"] * PORT_KILLS + ["worker"] * WORKER_KILLS):
                time.sleep(rng.uniform(3, 8))
                processes[name].kill()
                processes[name].wait()
                processes[name] = subprocess.Popen(commands[name], **QUIET)
            failures = sum(delivery.result() for delivery in deliveries)
        while len(Inbox(store.home).filed_keys()) < STUDIES or backlog(store).pending:
            time.sleep(1)
    finally:
        for process in processes.values():
            process.kill()
    with store.reading() as session:
        stored = session.scalars(select(Study)).all()
        results = dict(
            session.execute(select(Run.study_id, func.count()).filter_by(status="done").group_by(Run.study_id)).all()
        )
    return {
        "sends that were tried again": failures,
        "studies": len(stored),
        "whole, with exactly one result": sum(len(one.images) == 2 and results.get(one.id) == 1 for one in stored),
        "not used": len(recent_arrivals(store, used=False)),
        "seconds": time.monotonic() - started,
    }


def main():
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)
        studies = list(write_studies(Path(scratch)))
        rows = {}
        for database in DATABASES:
            with fresh_site(database, Path(scratch)) as (store, _):
                rows[database] = run(store, studies)
    show("200 studies through the DICOM port", pd.DataFrame(rows), 0)


if __name__ == "__main__":
    main()
