"""Putting a study into the store, and asking for its analysis."""

import hashlib
import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path, PurePosixPath

from sqlalchemy import select
from sqlalchemy.orm import Session

from analysis.errors import InputError
from analysis.geometry.boxes import Box
from analysis.imaging.archive import content_digest, write_archive
from analysis.imaging.cine import Cine
from analysis.imaging.volume import Volume
from analysis.workflows.checks import check_ct_request, check_options, check_request
from analysis.workflows.csv_tables import boxes_table, csv_bytes
from analysis.workflows.options import CtOptions, TrackOptions
from analysis.workflows.runs import add_run, check_unchanged, checked_name, log_event
from analysis.workflows.studies import study_row
from db import queries
from db.store import Store
from db.tables import Run, RunFile, Study


@dataclass(frozen=True)
class Imported:
    """`run_id` is None for a clip that still needs its boxes."""

    study_id: int
    run_id: int | None
    already_stored: bool


def import_study(
    store: Store,
    study: Cine | Volume,
    *,
    patient: str,
    cohort: str,
    boxes: Sequence[Box] = (),
    truth: Sequence[Box] = (),
    options: TrackOptions | None = None,
    simulated: bool = False,
    visit_date: date | None = None,
    author: str | None = None,
) -> Imported:
    """Store the study and queue its analysis, or store nothing. Importing the same again adds nothing."""
    patient, cohort = check_names(patient, cohort)
    options, digest = options or TrackOptions(), content_digest(study)
    if isinstance(study, Volume):
        if boxes or truth:
            raise InputError("This is a CT scan, which needs no boxes and no truth. Import it without them.")
        check_ct_request(study, CtOptions())
        kind, shape, calibration = "ct", study.hu.shape, None
    else:
        kind, shape = "cine", (len(study.frames), *study.frames.shape_yx)
        check_options(options)
        if boxes or truth:
            check_request(shape, boxes, options, truth)
        calibration = study.calibration
    with store.reading() as session:
        blob = session.scalar(select(Study.blob).filter_by(digest=digest))
    blob = blob or _archived(store, study)
    with store.writing() as session:
        stored = session.scalar(select(Study).filter_by(digest=digest))
        if stored and stored.patient.code != patient:
            raise InputError(
                f"These images are already stored, as study {stored.id} of another patient. Check the patient id."
            )
        row = stored or Study(
            patient=queries.patient_with(session, patient),
            kind=kind,
            digest=digest,
            blob=blob,
            simulated=simulated,
            pages=shape[0],
            rows=shape[1],
            columns=shape[2],
            pixel_mm=calibration and calibration.pixel_mm,
            calibration_source=calibration and calibration.source,
            visit_date=visit_date or _header_date(study.header),
            header=study.header,
            notes=list(study.notes),
            given=asdict(options) if kind == "cine" else {},
        )
        session.add(row)
        if cohort not in [one.name for one in row.cohorts]:
            row.cohorts.append(queries.cohort_with(session, cohort))
            session.flush()
            log_event(session, author, f"Imported into the cohort {cohort}", row.id)
        run = session.scalar(select(Run).filter_by(study_id=row.id).order_by(Run.id.desc()))
        if boxes or (kind == "ct" and run is None):
            run = _queued(store, session, row, boxes, truth, options if boxes else CtOptions(), author, reuse=True)
        return Imported(row.id, run.id if run else None, stored is not None)


def request_analysis(
    store: Store,
    study_id: int,
    options: TrackOptions | CtOptions,
    *,
    boxes: Sequence[Box] = (),
    truth: Sequence[Box] = (),
    author: str | None = None,
    seen: int | None = None,
) -> int:
    """Queue a new run of a stored study, and return its id."""
    with store.writing() as session:
        check_unchanged(session, study_id, seen)
        study = study_row(session, study_id)
        if isinstance(options, TrackOptions) != (study.kind == "cine"):
            raise InputError("A clip takes tracking options, and a CT scan takes CT options.")
        if isinstance(options, TrackOptions):
            check_request((study.pages, study.rows, study.columns), boxes, options, truth)
        return _queued(store, session, study, boxes, truth, options, author, reuse=False).id


@contextmanager
def uploaded_folder(files: Iterable[tuple[str, bytes | memoryview]]) -> Iterator[Path]:
    """Uploads, as (name, content), in a folder that lasts as long as the block. No name can lead out of it."""
    with tempfile.TemporaryDirectory() as scratch:
        folders: dict[PurePosixPath, int] = {}
        for number, (name, content) in enumerate(files):
            given = PurePosixPath(name.replace("\\", "/").replace("\0", "").replace(":", "_"))
            folder = Path(scratch, str(folders.setdefault(given.parent, len(folders))))
            folder.mkdir(exist_ok=True)
            path = folder / given.name[-60:]
            (folder / f"{number}-{given.name[-60:]}" if path.exists() else path).write_bytes(content)
        yield Path(scratch)


def check_names(patient: str, cohort: str) -> tuple[str, str]:
    return checked_name(patient, "patient id"), checked_name(cohort, "cohort name")


def _archived(store: Store, study: Cine | Volume) -> str:
    with tempfile.TemporaryFile() as file:
        write_archive(study, file)
        return store.blobs.put(file)


def _queued(
    store: Store,
    session: Session,
    study: Study,
    boxes: Sequence[Box],
    truth: Sequence[Box],
    options: TrackOptions | CtOptions,
    author: str | None,
    *,
    reuse: bool,
) -> Run:
    marks, truths = (sorted(some, key=lambda box: (box.frame, box.level)) for some in (boxes, truth))
    truth_blob = store.blobs.put(csv_bytes(boxes_table(truths))) if truths else None
    request = hashlib.sha256(
        json.dumps([asdict(options), [asdict(box) for box in marks], truth_blob]).encode()
    ).hexdigest()
    if reuse and (
        same := session.scalar(select(Run).filter_by(study_id=study.id, request=request).order_by(Run.id.desc()))
    ):
        return same
    change = (
        f"Tracked with {options.tracker}"
        if isinstance(options, TrackOptions)
        else f"Measured (detector {options.detector}, outline {options.outline})"
    )
    run = add_run(session, study, asdict(options), change, author, marks=marks, request=request)
    if truth_blob:
        session.add(RunFile(run_id=run.id, name="truth.csv", blob=truth_blob))
    return run


def _header_date(header: dict[str, str]) -> date | None:
    try:
        return date.fromisoformat(header.get("StudyDate", ""))
    except ValueError:
        return None
