"""Importing a manifest's rows, as one job that goes on where it was after an interruption."""

import hashlib
import logging
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from sqlalchemy import delete, func, insert, select, update

from analysis.errors import InputError, explained, will_pass
from analysis.imaging.isolation import Reader
from analysis.imaging.readers.sources import listed
from analysis.imaging.tables.reading import table_bytes
from analysis.workflows.cohorts.batches import new_batch
from analysis.workflows.cohorts.manifest import Entry, Manifest, files_among
from analysis.workflows.importing.filing import Filing, Imported, file_study
from analysis.workflows.importing.storing import import_study
from analysis.workflows.jobs.attempts import Attempt
from analysis.workflows.jobs.queue import open_queue
from analysis.workflows.jobs.waiting import Waiter
from analysis.workflows.records.studies import get_study
from analysis.workflows.site.roles import CLINICIAN, require
from db.store import Store, User
from db.tables import PENDING, Intake, IntakeRow, Receipt, now

log = logging.getLogger(__name__)
# A finished import's outcomes can be looked up for this long.
KEPT_FOR = timedelta(days=1)
_hosts: dict[int, threading.Thread] = {}


@dataclass(frozen=True)
class Outcome:
    """What became of one row: `imported` into its `cohort`, or else its `problem`."""

    line: int
    imported: Imported | None
    problem: str = ""
    cohort: str = ""


def import_manifest(store: Store, manifest: Manifest, *, keep_text: bool = False) -> Iterator[Outcome]:
    """Import a manifest here and now, and yield each row's outcome as it is reached.

    A bad row stops nothing. Burned-in text is blanked unless `keep_text`. Leaving early cancels the rest.
    """
    require(store, CLINICIAN)
    with Waiter(store) as waiter:
        intake_id = queue_import(store, manifest, keep_text=keep_text, worker=waiter.worker_id)
        try:
            last_line = 0
            for job in waiter.watch(Intake, intake_id):
                for outcome in outcomes_of(store, intake_id, after_line=last_line):
                    last_line = outcome.line
                    yield outcome
                if job.status in ("failed", "cancelled"):
                    raise InputError(job.message or "The import was cancelled.")
        except (KeyboardInterrupt, GeneratorExit):
            cancel_import(store, intake_id)
            raise


def queue_import(store: Store, manifest: Manifest, *, keep_text: bool = False, worker: str | None = None) -> int:
    """Queue a manifest's import for a worker on this machine, where its files are, and give the job's id."""
    require(store, CLINICIAN)
    tidy_intakes(store)
    queue = open_queue(store)
    user = store.user
    about = {"author": user.name, "member_id": user.member_id, "host": socket.gethostname(), "batch": new_batch()}
    with store.writing() as session:
        queue.add(session, job := Intake(**about, keep_text=keep_text), worker=worker)
        session.execute(insert(IntakeRow), [_waiting_row(job.id, entry) for entry in manifest.entries])
        return job.id


def ensure_import_goes_on(store: Store, intake_id: int) -> None:
    """Have this process take an import from the queue, in the background, whenever no worker here would."""

    def host() -> None:
        with suppress(InputError), Waiter(store.acting_as(User(store.user.name))) as waiter:
            waiter.finish(Intake, intake_id)

    if intake_id not in _hosts or not _hosts[intake_id].is_alive():
        _hosts[intake_id] = threading.Thread(target=host, daemon=True)
        _hosts[intake_id].start()


def latest_import(store: Store) -> Intake | None:
    """Give the user's own latest import, if it is recent or unfinished."""
    with store.reading() as session:
        return session.scalar(select(Intake).filter_by(member_id=store.user.member_id).order_by(Intake.id.desc()))


def outcomes_of(store: Store, intake_id: int, *, after_line: int = 0) -> list[Outcome]:
    """List an import's outcomes in the order of its rows, up to the first row that is still waiting."""
    rows = select(IntakeRow.line, IntakeRow.outcome).filter_by(intake_id=intake_id).where(IntakeRow.line > after_line)
    outcomes = []
    with store.reading() as session:
        for line, outcome in session.execute(rows.order_by(IntakeRow.id), execution_options={"yield_per": 100}):
            if outcome is None:
                break
            imported = outcome.get("imported")
            imported = imported and Imported(**imported | {"notes": tuple(imported["notes"])})
            outcomes.append(Outcome(line, imported, outcome.get("problem", ""), outcome.get("cohort", "")))
    return outcomes


def cancel_import(store: Store, intake_id: int) -> None:
    """Stop an import after the row in hand. What is stored stays."""
    require(store, CLINICIAN)
    with store.writing() as session:
        unfinished = update(Intake).filter_by(id=intake_id).where(Intake.status.in_(PENDING))
        session.execute(unfinished.values(status="cancelled", finished_at=now()))
    tidy_intakes(store)


def tidy_intakes(store: Store) -> None:
    """Forget the ids and paths in rows that will never be imported, and the outcomes of old imports."""
    ended = select(Intake.id).where(Intake.status.not_in(PENDING))
    unreached = IntakeRow.intake_id.in_(ended) & IntakeRow.outcome.is_(None)
    old = ended.where(Intake.finished_at < now() - KEPT_FOR)
    with store.reading() as session:
        if not session.scalar(select(select(IntakeRow).where(unreached).exists() | old.exists())):
            return
    with store.writing() as session:
        outcome = {"problem": "The import stopped before this row."}
        session.execute(update(IntakeRow).where(unreached).values(patient=None, request=None, outcome=outcome))
        session.execute(delete(IntakeRow).where(IntakeRow.intake_id.in_(old)))
        session.execute(delete(Intake).where(Intake.id.in_(old)))


def perform_import(attempt: Attempt) -> None:
    """Import the rows that are still waiting, in the name of whoever asked."""
    waiting = select(IntakeRow.id).filter_by(intake_id=attempt.job_id).where(IntakeRow.outcome.is_(None))
    with attempt.store.reading() as session:
        job = session.get_one(Intake, attempt.job_id)
        total = session.scalar(select(func.count()).where(IntakeRow.intake_id == job.id)) or 1
        row_ids = session.scalars(waiting.order_by(IntakeRow.id)).all()
    store = attempt.store.acting_as(User(job.author, job.member_id))
    with Reader() as reader:
        for done, row_id in enumerate(row_ids, total - len(row_ids)):
            attempt.report(done / total)
            with attempt.store.reading() as session:
                request = session.scalar(select(IntakeRow.request).filter_by(id=row_id))
            if request:
                outcome = _outcome_of(store, reader, job, request)
                with attempt.store.writing() as session:
                    session.execute(
                        update(IntakeRow).filter_by(id=row_id).values(patient=None, request=None, outcome=outcome)
                    )
    with attempt.store.writing() as session:
        attempt.finish(session)


def _waiting_row(intake_id: int, entry: Entry) -> dict[str, Any]:
    row = {"intake_id": intake_id, "line": entry.line, "patient": None, "request": None, "outcome": None}
    if entry.filing is None:
        return row | {"outcome": {"problem": entry.problem}}
    return row | {"patient": entry.filing.patient, "request": entry.to_json()}


def _outcome_of(store: Store, reader: Reader, job: Intake, request: dict[str, Any]) -> dict[str, Any]:
    try:
        return {"imported": asdict(_import(store, reader, job, request)), "cohort": request["filing"]["cohort"]}
    except Exception as error:
        if will_pass(error):
            raise
        if (problem := explained(error)) is None:
            log.error("A row of a manifest stopped on %s.", type(error).__name__)
        return {"problem": problem or f"It stopped on an unexpected {type(error).__name__}."}


def _import(store: Store, reader: Reader, job: Intake, request: dict[str, Any]) -> Imported:
    paths = {name: Path(path) for name, path in request["paths"].items()}
    filing = _filing_from(request["filing"], paths, job.batch)
    fingerprint = _fingerprint(files_among(paths), filing.patient, filing.issuer, request["series"], job.keep_text)
    with store.reading() as session:
        receipt = session.get(Receipt, fingerprint)
    if receipt and all(store.blobs.is_intact(image.blob) for image in get_study(store, receipt.study_id).images):
        return file_study(store, receipt.study_id, filing)
    study = reader.read(files_among(paths), series=request["series"])
    imported = import_study(store, study, filing, masks=() if job.keep_text else None)
    with store.writing() as session:
        session.merge(Receipt(fingerprint=fingerprint, study_id=imported.study_id))
    return imported


def _filing_from(fields: dict[str, Any], paths: dict[str, Path], batch: str | None) -> Filing:
    read: dict[str, Any] = {
        "batch": batch,
        "visit_date": fields["visit_date"] and date.fromisoformat(fields["visit_date"]),
        "boxes": table_bytes(paths["boxes"], "boxes") if "boxes" in paths else (),
        "truth": table_bytes(paths["truth"], "truth") if "truth" in paths else (),
    }
    return Filing(**fields | read)


def _fingerprint(paths: Sequence[Path], *about: object) -> str:
    """Give a digest of the files' content, and not of their names."""
    digest = hashlib.sha256(repr(about).encode())
    for name in (name for path in paths for name in listed(path)):
        with name.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
