"""The commands that run and look after a site."""

import os
import sys
import threading
import tomllib
from argparse import Namespace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from analysis.cli.progress_line import ProgressLine
from analysis.errors import InputError
from analysis.workflows.exchange.port.settings import AE_TITLE, PortSettings
from analysis.workflows.jobs.companion import NO_WORKER_VARIABLE, ensure_worker, exit_with_parent, keep_running
from analysis.workflows.site.network import NEEDS_SIGN_IN, SIGN_IN_FILE, is_loopback

if TYPE_CHECKING:
    from analysis.workflows.site.backup import Copied

FIRST_MODULES = (
    "pandas",
    "dashboard.frame",
    "dashboard.actions",
    "dashboard.widgets.study_heading",
    "dashboard.views.clip",
    "dashboard.views.films",
    "dashboard.views.scan",
    "dashboard.widgets.statistics",
    "analysis.workflows.api.cohort",
    "scipy.special",
)
WORKER_NICENESS = 5
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


def serve(arguments: Namespace) -> None:
    """Serve the dashboard. Without sign-in it is served to this machine alone."""
    from analysis.workflows.home import data_folder, open_store

    options = ["--server.address", arguments.address]
    if arguments.port:
        options += ["--server.port", str(arguments.port)]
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
    if arguments.receive is not None:
        _bring_the_port(
            PortSettings(arguments.receive, arguments.receive_address, arguments.receive_port, tuple(arguments.allow))
        )
    threading.Thread(target=_get_ready, daemon=True).start()
    package = find_spec("dashboard")
    assert package and package.origin
    cli.main(["run", str(Path(package.origin).with_name("Home.py")), *options], prog_name="streamlit")


def _bring_the_port(settings: PortSettings) -> None:
    from analysis.workflows.records.runs import checked_name

    cohort = checked_name(settings.cohort, "cohort name")
    options = [f"--cohort={cohort}", f"--address={settings.address}", f"--port={settings.port}"]
    keep_running("receive", *options, *(["--allow", *settings.senders] if settings.senders else []))


def _get_ready() -> None:
    """While the browser loads its own code, load what the first pages need. The worker comes last."""
    for module in FIRST_MODULES:
        import_module(module)
    ensure_worker()


def worker(arguments: Namespace) -> None:
    """Take jobs from the queue until the process is stopped."""
    if arguments.companion:
        exit_with_parent()
    if arguments.threads:
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(arguments.threads)))
    # Pages go first where they share a processor with analyses. Windows favours the foreground by itself.
    if hasattr(os, "nice"):
        os.nice(WORKER_NICENESS)
    from analysis.workflows.home import open_store
    from analysis.workflows.jobs.worker import work

    try:
        work(open_store(), arguments.device)
    except KeyboardInterrupt:
        # Its job has gone back to the queue, and the thread that was on it need not be waited for.
        sys.stdout.flush()
        os._exit(0)


def receive(arguments: Namespace) -> None:
    """Receive studies until the process is stopped, with a line for each."""
    settings = PortSettings(arguments.cohort, arguments.address, arguments.port, tuple(arguments.allow))
    if arguments.companion:
        exit_with_parent()
    from analysis.workflows.exchange.port.receiving import open_port
    from analysis.workflows.home import open_store

    with open_port(open_store(), settings) as arrivals:
        print(f"Receiving as {AE_TITLE} on {settings.address}:{settings.port}.", flush=True)
        for arrival in arrivals:
            outcome = f"Study {arrival.study_id} is stored." if arrival.study_id else "Not used."
            print(f"From {arrival.sender}: {outcome} {arrival.message}".strip(), flush=True)


def backup(arguments: Namespace) -> None:
    """Copy the store into a folder."""
    from analysis.workflows.home import open_store
    from analysis.workflows.site.backup import back_up

    with ProgressLine("Backing up"):
        copied = back_up(open_store(), _folder(arguments))
    _tell_copied("Backed up", copied)


def restore(arguments: Namespace) -> None:
    """Fill an empty store from a backup."""
    from analysis.workflows.home import open_store
    from analysis.workflows.site import backup

    with ProgressLine("Restoring"):
        copied = backup.restore(open_store(), _folder(arguments))
    _tell_copied("Restored", copied)


def doctor(arguments: Namespace) -> None:
    """Check that everything the program needs works, and print each finding."""
    from analysis.workflows.home import open_store
    from analysis.workflows.site.doctor import examine, remove_unnamed_blobs

    if arguments.tidy:
        print(f"Removed {remove_unnamed_blobs(open_store())} blobs that belonged to no row.")
    failed = []
    with ProgressLine("Checking") as progress:
        for check in examine(deep=not arguments.quick):
            progress.say(f"{'ok' if check.passed else 'FAILED':7}{check.name}: {check.detail}")
            if not check.passed:
                failed.append(check.name.lower())
    if failed:
        raise InputError(f"These need attention: {', '.join(failed)}.")


def users(arguments: Namespace) -> None:
    """List the people who have signed in, after giving one a role if that is asked for."""
    from analysis.workflows.home import open_store
    from analysis.workflows.site.roles import described, give_role, members

    if arguments.number is not None:
        give_role(open_store(), arguments.number, arguments.role or "")
    print(
        "\n".join(f"{one.id}\t{one.role or 'no role'}\t{described(one)}" for one in members(open_store()))
        or "Nobody has signed in yet."
    )


def _folder(arguments: Namespace) -> Path:
    return arguments.folder or arguments.named_folder


def _tell_copied(verb: str, copied: "Copied") -> None:
    from analysis.workflows.site.backup import named_studies

    print(f"{verb} the rows and {copied.blob_count} blobs, each verified by its hash.")
    if copied.damaged_studies:
        raise InputError(
            f"All else is copied, but the store's files of {named_studies(copied.damaged_studies)} were missing or "
            "damaged. Import their originals again, which mends them."
        )
