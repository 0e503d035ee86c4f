"""Putting a study into the store."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import date
from typing import Any

from analysis.imaging.archive import content_digest
from analysis.imaging.burned_text import with_masks
from analysis.imaging.image import Image
from analysis.workflows.importing.blanking import Masks, archived, by_image, check_masks, masks_for, renew_pixels
from analysis.workflows.importing.copies import stored_copy_of, with_digest
from analysis.workflows.importing.filing import Filing, Imported, apply_filing, check_filing, file_study
from analysis.workflows.importing.patients import patient_for
from analysis.workflows.jobs.queue import open_queue
from analysis.workflows.kinds import StudyKind, kind_of
from analysis.workflows.records.blob_keeping import writing_with_blobs
from analysis.workflows.records.runs import checked_name
from analysis.workflows.records.stored_run import TRUTH_FILE
from analysis.workflows.site.roles import CLINICIAN, require
from db.store import Store
from db.tables import Study, StudyImage


def import_study(store: Store, study: Any, filing: Filing, *, masks: Masks = None) -> Imported:
    """Store a study and queue its analysis, or store nothing. Importing it again applies what has changed.

    Text that is burned into its images is found and blanked first, unless `masks` says what to blank.
    """
    require(store, CLINICIAN)
    kind = kind_of(study)
    kind.check_study(study)
    images = kind.images_of(study)
    row = _row_for(kind, images, filing)
    issuer = _issuer_for(images[0], filing)
    checked = check_filing(store, row, filing)
    masked = list(zip(images, by_image(masks, len(images)), strict=True))
    for image, own in masked:
        check_masks(image, own or ())
    if stored := stored_copy_of(store, row, images, filing.patient, issuer):
        pixel_notes = renew_pixels(store, stored, images, masks, are_its_own=stored.digest == row.digest)
        imported = file_study(store, stored.id, filing, issuer=issuer)
        return replace(imported, notes=(*pixel_notes, *imported.notes))
    # Asked before the long work of blanking and packing, and again when it counts.
    with store.reading() as session:
        patient_for(session, filing.patient, issuer, [filing.cohort], filing.same_patient)
    images = [with_masks(image, masks_for(image) if own is None else own) for image, own in masked]
    row.notes = list(dict.fromkeys(note for image in images for note in image.notes))
    queue = open_queue(store)
    with ExitStack() as stack:
        files = {str(number): stack.enter_context(archived(image)) for number, image in enumerate(images)}
        session, blobs = stack.enter_context(writing_with_blobs(store, {**files, **checked.files}))
        stored = with_digest(session, row.digest, filing.patient, issuer)
        if stored is None:
            row.images = [_image_row(image, blobs[key]) for key, image in zip(files, images, strict=True)]
            row.patient = patient_for(session, filing.patient, issuer, [filing.cohort], filing.same_patient)
            session.add(row)
            session.flush()
        return apply_filing(queue, session, stored or row, checked, blobs.get(TRUTH_FILE), is_new=stored is None)


def _row_for(kind: StudyKind, images: Sequence[Image], filing: Filing) -> Study:
    return Study(
        kind=kind.name,
        digest=content_digest(images),
        simulated=bool(filing.simulated),
        visit_date=filing.visit_date or header_date(images[0].header),
        header=images[0].header,
        given={},
        images=[_image_row(image, "") for image in images],
    )


def _image_row(image: Image, blob: str) -> StudyImage:
    rows, columns = image.pages[0].shape
    return StudyImage(
        blob=blob,
        pages=len(image.pages),
        rows=rows,
        columns=columns,
        view=image.view,
        posture=image.posture,
        pixel_mm=image.calibration and image.calibration.pixel_mm,
        calibration_source=image.calibration and image.calibration.source,
        masks=[list(mask) for mask in image.masks],
    )


def _issuer_for(image: Image, filing: Filing) -> str:
    issuer = filing.issuer
    if issuer is None:
        issuer = image.origin.issuer if image.origin.patient_id == filing.patient else ""
    return issuer.strip() and checked_name(issuer, "name for the id's issuer")


def header_date(header: dict[str, str]) -> date | None:
    """Give the date of a study, if its header has one."""
    try:
        return date.fromisoformat(header.get("StudyDate", ""))
    except ValueError:
        return None
