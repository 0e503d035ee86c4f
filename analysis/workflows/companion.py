"""The worker process that the dashboard brings with it."""

import os
import subprocess
import sys
import threading

_starting = threading.Lock()
_workers: list[subprocess.Popen] = []


def ensure_worker() -> None:
    """Start a worker for this process, unless it has one that is still running."""
    with _starting:
        if not _workers or _workers[0].poll() is not None:
            _workers[:] = [
                subprocess.Popen(
                    [sys.executable, "-P", "-m", "analysis.cli", "worker", "--companion"], stdin=subprocess.PIPE
                )
            ]


def exit_with_parent() -> None:
    """The parent holds our standard input open for as long as it lives. An unfinished job resumes next time."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
