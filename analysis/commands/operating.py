"""The commands that run and look after a site."""

import os
import signal
import sys
import threading
import tomllib
from argparse import Namespace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from analysis.errors import InputError
from analysis.workflows.companion import NO_WORKER_VARIABLE, ensure_worker, exit_with_parent
from analysis.workflows.exposure import NEEDS_SIGN_IN, SIGN_IN_FILE, is_loopback

FIRST_MODULES = ("pandas", "dashboard.navigation", "dashboard.cine_result", "dashboard.sign_off", "dashboard.ct_result")
WORKER_NICENESS = 5
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


def serve(arguments: Namespace) -> None:
    from analysis.workflows.home import data_folder, open_store

    options = ["--server.address", arguments.address, *["--server.port", str(arguments.port)] * bool(arguments.port)]
    if (settings := data_folder() / SIGN_IN_FILE).exists():
        try:
            host = urlsplit(tomllib.loads(settings.read_text("utf-8-sig"))["auth"]["redirect_uri"]).hostname or ""
        except (ValueError, KeyError):
            raise InputError(f"{SIGN_IN_FILE} must be TOML, with a redirect_uri under [auth].") from None
        options += ["--secrets.files", str(settings.resolve()), "--server.allowedHosts", host]
    elif not is_loopback(arguments.address):
        raise InputError(NEEDS_SIGN_IN)
    if arguments.no_worker:
        os.environ[NO_WORKER_VARIABLE] = "1"
    from streamlit.web import cli

    open_store()
    threading.Thread(target=_get_ready, daemon=True).start()
    package = find_spec("dashboard")
    assert package and package.origin
    cli.main(["run", str(Path(package.origin).with_name("Home.py")), *options], prog_name="streamlit")


def _get_ready() -> None:
    """While the browser loads its own code, load what the first pages need. The worker comes last."""
    for module in FIRST_MODULES:
        import_module(module)
    ensure_worker()


def worker(arguments: Namespace) -> None:
    if arguments.companion:
        exit_with_parent()
    if arguments.threads:
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(arguments.threads)))
    # Pages go first where they share a processor with analyses. Windows favours the foreground by itself.
    if hasattr(os, "nice"):
        os.nice(WORKER_NICENESS)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    from analysis.workflows.home import open_store
    from analysis.workflows.worker import work

    try:
        work(open_store(), arguments.device)
    except KeyboardInterrupt:
        # Its job has gone back to the queue, and the thread that was on it need not be waited for.
        sys.stdout.flush()
        os._exit(0)


def backup(arguments: Namespace) -> None:
    from analysis.workflows.backup import back_up
    from analysis.workflows.home import open_store

    print(f"Backed up the rows and {back_up(open_store(), _folder(arguments))} blobs, each verified by its hash.")


def restore(arguments: Namespace) -> None:
    from analysis.workflows import backup
    from analysis.workflows.home import open_store

    print(f"Restored the rows and {backup.restore(open_store(), _folder(arguments))} blobs, each verified by its hash.")


def doctor(arguments: Namespace) -> None:
    from analysis.workflows.doctor import examine

    failed = []
    for check in examine(deep=not arguments.quick):
        print(f"{'ok' if check.passed else 'FAILED':7}{check.name}: {check.detail}", flush=True)
        failed += [check.name.lower()] * (not check.passed)
    if failed:
        raise InputError(f"These need attention: {', '.join(failed)}.")


def users(arguments: Namespace) -> None:
    from analysis.workflows.home import open_store
    from analysis.workflows.roles import give_role, members

    if arguments.number is not None:
        give_role(open_store(), arguments.number, arguments.role or "")
    print(
        "\n".join(f"{one.id}\t{one.role or 'no role'}\t{one.name}" for one in members(open_store()))
        or "Nobody has signed in yet."
    )


def _folder(arguments: Namespace) -> Path:
    return arguments.folder or arguments.named_folder
