"""Checking that everything the program needs is there and works."""

import platform
import re
import shutil
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from itertools import islice

from sqlalchemy import func, select, text

from analysis.errors import InputError, explained
from analysis.workflows.home import open_store
from analysis.workflows.jobs.activity import NO_WORKER, backlog
from analysis.workflows.records.blob_keeping import release_blobs
from analysis.workflows.review.deleting import remove_leftovers
from analysis.workflows.site.backup import named_studies, studies_of_blobs
from analysis.workflows.site.roles import ADMINISTRATOR, require
from db import queries
from db.formats import FORMAT
from db.store import Store
from db.tables import Study

MIN_FREE_BYTES = 2**29


@dataclass(frozen=True)
class Check:
    """One thing that was checked, and what was found."""

    name: str
    passed: bool
    detail: str


def examine(*, deep: bool = True) -> Iterator[Check]:
    """Yield the outcome of each check. `deep` reads every blob, and verifies its hash."""
    checks: dict[str, Callable[[], str]] = {
        "Program": lambda: (
            f"Spinetrace {version('spinetrace')}, Python {platform.python_version()}, {platform.system()}"
        ),
        "Store": _store,
        "Blobs": partial(_blobs, deep=deep),
        "Decoders": _decoders,
        "Device": _device,
        "Workers": _workers,
    }
    for name, check in checks.items():
        try:
            yield Check(name, True, check())
        except Exception as error:
            yield Check(name, False, explained(error) or f"It stopped on {type(error).__name__}.")


def remove_unnamed_blobs(store: Store) -> int:
    """Remove every blob that no row names, and count them. The user vouches that no other store shares the folder."""
    require(store, ADMINISTRATOR)
    present = {name.partition(".")[0] for name in store.blobs.names() if re.match("[0-9a-f]{64}", name)}
    with store.writing() as session:
        named = set(session.scalars(queries.named_blobs()))
        if present and not named:
            raise InputError("This database names none of the blobs, so they may be another's. Nothing was removed.")
        release_blobs(session, present - named)
    remove_leftovers(store)
    return len(present - named)


def _store() -> str:
    store = open_store()
    with store.writing() as session:
        count = session.scalar(select(func.count(Study.id)))
    with store.reading() as session:
        if store.is_sqlite and (
            session.scalar(text("PRAGMA quick_check")) != "ok"
            or session.execute(text("PRAGMA foreign_key_check")).first()
        ):
            raise InputError("The database file is damaged. Restore a backup.")
    if (free := shutil.disk_usage(store.home).free) < MIN_FREE_BYTES:
        raise InputError("The data folder's disk is nearly full.")
    return f"{store.engine.name}, format {FORMAT}, {count} studies, {free / 2**30:.0f} GB free in the data folder"


def _blobs(*, deep: bool) -> str:
    store = open_store()
    trial = store.blobs.put(uuid.uuid4().bytes)
    store.blobs.remove(trial)
    with store.reading() as session:
        named = set(session.scalars(queries.named_blobs()))
    present = store.blobs.names()
    damaged = {name for name in named & present if not store.blobs.is_intact(name)} if deep else set()
    if (missing := named - present) or damaged:
        studies = named_studies(studies_of_blobs(store, list(islice(missing | damaged, 1000))))
        raise InputError(
            f"{len(missing)} are missing and {len(damaged)} damaged, of {studies}. "
            "Check SPINETRACE_BLOB_URL. Importing a study's original again mends it."
        )
    unnamed = f"; {len(present - named)} more belong to no row, which --tidy removes" if present - named else ""
    return f"all {len(named)} {'verified' if deep else 'present'}, and writable{unnamed}"


def _decoders() -> str:
    import av
    import imagecodecs

    present = {
        "JPEG": imagecodecs.JPEG8.available,
        "JPEG-LS": imagecodecs.JPEGLS.available,
        "JPEG 2000": imagecodecs.JPEG2K.available,
        "H.264": "h264" in av.codecs_available,
    }
    if missing := [name for name, there in present.items() if not there]:
        raise InputError(f"There is none for {', '.join(missing)}. Install Spinetrace again.")
    return "JPEG, 12-bit JPEG, JPEG lossless, JPEG-LS, JPEG 2000, RLE and H.264"


def _device() -> str:
    import torch

    from analysis.networks.devices import choose_device
    from analysis.scoliosis.models import Models

    Models.load(device := choose_device())
    name = (
        torch.cuda.get_device_name() if device.type == "cuda" else f"the processor, {torch.get_num_threads()} threads"
    )
    return f"{name}; torch {torch.__version__} loads the CT models"


def _workers() -> str:
    state = backlog(open_store())
    if state.pending and not state.workers:
        raise InputError(f"{state.pending} jobs wait. {NO_WORKER}")
    return f"{state.workers or 'none'} alive, {state.pending} jobs pending"
