"""Putting a study into the store."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import date
from pathlib import Path, PurePosixPath

from sqlalchemy import select
from sqlalchemy.orm import Session

from analysis.errors import InputError
from analysis.geometry.boxes import Box
from analysis.imaging.archive import content_digest, pages_of, read_archived_frames, write_archive
from analysis.imaging.box_table import parse_boxes
from analysis.imaging.burned_text import find_text, with_masks
from analysis.imaging.centre_table import parse_centres
from analysis.imaging.cine import Cine, Rectangle
from analysis.imaging.likeness import is_copy, sampled_pages
from analysis.imaging.volume import Volume
from analysis.workflows.analysing import Truth, put_truth, queue_run_once
from analysis.workflows.checks import check_ct_request, check_options, check_request
from analysis.workflows.options import CtOptions, TrackOptions
from analysis.workflows.roles import CLINICIAN, require
from analysis.workflows.runs import check_kept, checked_name, log_event
from analysis.workflows.studies import study_row
from db import queries
from db.store import Store
from db.tables import Covariate, Patient, Run, Study


@dataclass(frozen=True)
class Filing:
    """Whose a study is, and what comes with it.

    With no `issuer`, the header's is taken if the header has this very patient id. A run in a `batch` waits behind
    single studies.
    """

    patient: str
    cohort: str
    boxes: Sequence[Box] = ()
    truth: Truth = ()
    options: TrackOptions = field(default_factory=TrackOptions)
    simulated: bool = False
    visit_date: date | None = None
    issuer: str | None = None
    covariates: Mapping[str, str] = field(default_factory=dict)
    batch: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "patient", checked_name(self.patient, "patient id"))
        object.__setattr__(self, "cohort", checked_name(self.cohort, "cohort name"))
        check_options(self.options)


@dataclass(frozen=True)
class Imported:
    """`run_id` is None for a clip that still needs its boxes."""

    study_id: int
    run_id: int | None
    already_stored: bool


def import_study(
    store: Store, study: Cine | Volume, filing: Filing, *, masks: Sequence[Rectangle] | None = None
) -> Imported:
    """Store the study and queue its analysis, or store nothing. Importing the same again adds nothing.

    Text that is burned into a clip is found and blanked first, unless `masks` says what to blank.
    """
    require(store, CLINICIAN)
    row = _row_for(study, filing)
    issuer = filing.issuer
    if issuer is None:
        issuer = study.origin.issuer if study.origin.patient_id == filing.patient else ""
    issuer = issuer.strip() and checked_name(issuer, "name for the id's issuer")
    _check_fit(row, filing)
    if isinstance(study, Volume):
        check_ct_request(study, CtOptions())
    if stored := _stored_already(store, study, row, filing.patient, issuer):
        return file_study(store, stored, filing)
    if isinstance(study, Cine):
        study = with_masks(study, find_text(study.frames) if masks is None else masks)
        row.notes, row.masks = list(study.notes), [list(mask) for mask in study.masks]
    with tempfile.TemporaryFile() as file:
        write_archive(study, file)
        row.blob, truth_blob = store.blobs.put(file), put_truth(store, filing.truth)
    with store.writing() as session:
        if not (stored := _with_digest(session, row.digest, filing.patient, issuer)):
            check_kept(store, row.blob)
            session.add(row)
            with session.no_autoflush:
                row.patient = queries.patient_with(session, filing.patient, issuer)
            session.flush()
        return _filed(store, session, stored or row.id, filing, truth_blob, already_stored=bool(stored))


def file_study(store: Store, study_id: int, filing: Filing) -> Imported:
    """Add a stored study to the cohort, set its covariates, and queue what has not been asked for before."""
    require(store, CLINICIAN)
    with store.reading() as session:
        _check_fit(study_row(session, study_id), filing)
    truth_blob = put_truth(store, filing.truth)
    with store.writing() as session:
        return _filed(store, session, study_id, filing, truth_blob, already_stored=True)


def parse_truth(data: bytes, *, for_clip: bool) -> Truth:
    return parse_boxes(data, name="truth") if for_clip else parse_centres(data)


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


def _row_for(study: Cine | Volume, filing: Filing) -> Study:
    pages = pages_of(study)
    row = Study(
        kind="ct",
        digest=content_digest(study),
        simulated=filing.simulated,
        pages=len(pages),
        rows=pages[0].shape[0],
        columns=pages[0].shape[1],
        visit_date=filing.visit_date or _header_date(study.header),
        header=study.header,
        notes=list(study.notes),
        given={},
    )
    if isinstance(study, Cine):
        row.kind, row.given, row.repeats = "cine", asdict(filing.options), list(study.repeats)
        if study.calibration:
            row.pixel_mm, row.calibration_source = study.calibration.pixel_mm, study.calibration.source
    return row


def _check_fit(study: Study, filing: Filing) -> None:
    centres = isinstance(filing.truth, dict)
    if study.kind == "ct" and (filing.boxes or (filing.truth and not centres)):
        raise InputError("This is a CT scan, which takes no boxes. Its truth is a table of level, x_mm, y_mm, z_mm.")
    if study.kind == "cine" and (filing.boxes or filing.truth):
        if isinstance(filing.truth, dict):
            raise InputError("This is a clip, and its truth is a table of boxes.")
        check_request((study.pages, study.rows, study.columns), filing.boxes, filing.options, filing.truth)


def _with_digest(session: Session, digest: str, patient: str, issuer: str) -> int | None:
    stored = session.scalar(select(Study).filter_by(digest=digest))
    # A copy with no headers, such as a video, states no issuer.
    if stored and (stored.patient.code != patient or issuer not in (stored.patient.issuer, "")):
        raise InputError(
            f"These images are already stored, as study {stored.id} of another patient. Check the patient id."
        )
    return stored.id if stored else None


def _stored_already(store: Store, study: Cine | Volume, row: Study, patient: str, issuer: str) -> int | None:
    """By its very pixels, or as a lossy copy of one of the patient's studies."""
    alike = select(Study).filter_by(kind=row.kind, pages=row.pages, rows=row.rows, columns=row.columns)
    with store.reading() as session:
        if stored := _with_digest(session, row.digest, patient, issuer):
            return stored
        others = session.scalars(alike.join(Patient).filter_by(code=patient, issuer=issuer)).all()
    indices, pages = sampled_pages(row.pages), pages_of(study)
    for other in others:
        series = [one.header.get("SeriesInstanceUID") for one in (row, other)]
        # Two reconstructions of one CT share their grain, and yet are two studies.
        if row.kind == "cine" or series[0] == series[1] is not None:
            with store.blobs.open(other.blob) as file:
                if is_copy((pages[index] for index in indices), read_archived_frames(file, indices), other.masks):
                    return other.id
    return None


def _filed(
    store: Store, session: Session, study_id: int, filing: Filing, truth_blob: str | None, *, already_stored: bool
) -> Imported:
    study = study_row(session, study_id)
    if filing.cohort not in [one.name for one in study.cohorts]:
        study.cohorts.append(queries.cohort_with(session, filing.cohort))
        log_event(session, f"Imported into the cohort {filing.cohort}", study_id)
    for name, value in filing.covariates.items():
        session.merge(Covariate(study_id=study_id, name=name, value=value))
    run = session.scalar(select(Run).filter_by(study_id=study_id, comparison=False).order_by(Run.id.desc()))
    if filing.boxes or (study.kind == "ct" and (run is None or truth_blob)):
        options = filing.options if filing.boxes else CtOptions(device=filing.options.device)
        run = queue_run_once(store, session, study, options, filing.boxes, truth_blob, filing.batch)
    return Imported(study_id, run.id if run else None, already_stored)


def _header_date(header: dict[str, str]) -> date | None:
    try:
        return date.fromisoformat(header.get("StudyDate", ""))
    except ValueError:
        return None
