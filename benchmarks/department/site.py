"""A fresh store for each database, and the processes that use it."""

import os
import subprocess
import sys
from contextlib import contextmanager, nullcontext

from analysis.workflows.home import open_store
from tests.servers import postgres_server

DATABASES = [name for name in ("sqlite", "postgres") if name in sys.argv[1:] or len(sys.argv) < 2]


@contextmanager
def fresh_site(database, folder):
    """The store and its Postgres server, if any. Commands started inside the block use that store."""
    with postgres_server(folder) if database == "postgres" else nullcontext() as server:
        os.environ["SPINETRACE_HOME"] = str(folder / f"home-{database}")
        os.environ["SPINETRACE_DATABASE_URL"] = server.new_database() if server else ""
        os.environ["STREAMLIT_SERVER_HEADLESS"] = "true"
        yield (store := open_store()), server
        store.engine.dispose()


def spinetrace(*words):
    return [sys.executable, "-m", "analysis.cli", *map(str, words)]


@contextmanager
def workers(count):
    processes = [subprocess.Popen(spinetrace("worker", "--threads", 1)) for _ in range(count)]
    try:
        yield processes
    finally:
        for process in processes:
            process.terminate()
            process.wait()
