"""The processes that the dashboard brings with it: a worker, the DICOM port, and the maker of the demo."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress

RESTART_AFTER_S = 3
WATCH_EVERY_S = 0.3
PARENT_VARIABLE = "SPINETRACE_PARENT_PID"
_starting = threading.Lock()
_supervising = threading.Lock()
_started: dict[str, subprocess.Popen] = {}
NO_WORKER_VARIABLE = "SPINETRACE_NO_WORKER"


def ensure_worker() -> None:
    """Keep a worker running from now on, also when nobody has a page open."""
    if not os.environ.get(NO_WORKER_VARIABLE) and _supervising.acquire(blocking=False):
        keep_running("worker")


def keep_running(command: str, *options: str) -> None:
    """Start `spinetrace COMMAND`, and start it again whenever it ends."""

    def supervise() -> None:
        while True:
            ensure_running(command, *options)
            _started[command].wait()
            time.sleep(RESTART_AFTER_S)

    threading.Thread(target=supervise, daemon=True).start()


def ensure_running(command: str, *options: str) -> None:
    """Start `spinetrace COMMAND`, unless this process has one that is still running."""
    with _starting:
        if not is_running(command):
            words = [sys.executable, "-P", "-m", "analysis.cli", command, "--companion", *options]
            _started[command] = subprocess.Popen(
                words, stdin=subprocess.DEVNULL, env=os.environ | {PARENT_VARIABLE: str(os.getpid())}
            )


def is_running(command: str) -> bool:
    """Say whether a command that this process started is still running."""
    return command in _started and _started[command].poll() is None


def exit_with_parent() -> None:
    """End this process when the one that started it ends. An unfinished job resumes next time."""
    import psutil

    parent = psutil.Process(int(os.environ[PARENT_VARIABLE]))

    def watch() -> None:
        # Waiting on a pipe instead would hang NumPy's import on Windows.
        with suppress(psutil.NoSuchProcess):
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(WATCH_EVERY_S)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
