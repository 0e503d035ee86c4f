"""Blanking what identifies someone in an image's pixels, before it is stored or after."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO

import numpy as np

from analysis.errors import InputError
from analysis.imaging.archive import write_archive
from analysis.imaging.burned_text import BLANKED, find_text, with_masks
from analysis.imaging.image import Image, Rectangle
from analysis.workflows.records.blob_keeping import release_blobs, remove_loose_blobs, writing_with_blobs
from analysis.workflows.records.runs import log_event
from analysis.workflows.records.stored_run import read_image
from analysis.workflows.records.studies import get_study, study_row
from analysis.workflows.site.roles import CLINICIAN, require
from db.store import Store
from db.tables import Study, StudyImage

# The rectangles to blank on every image, or on each by its number. None has them found.
Masks = Sequence[Rectangle] | Mapping[int, Sequence[Rectangle]] | None
TEXT_NOT_FOUND = (
    "The header says that the picture shows who the patient is, but no such text was found to blank. "
    "Look at it, and then give the area with --blank, or store it as it is with --keep-text. "
    "In the dashboard, import it alone."
)


def text_in(image: Image) -> list[Rectangle]:
    """Find the text that is burned into an image, if it is of a kind that can be blanked."""
    return find_text(image.pages) if image.can_be_blanked else []


def by_image(masks: Masks, count: int) -> list[Sequence[Rectangle] | None]:
    """Give each of so many images its own masks."""
    return [masks.get(number, ()) if isinstance(masks, Mapping) else masks for number in range(count)]


def masks_for(image: Image) -> list[Rectangle]:
    """Find what to blank where nobody has looked. An image whose header warns of text that is not found is refused."""
    masks = text_in(image)
    if image.origin.has_burned_text and not masks:
        raise InputError(TEXT_NOT_FOUND)
    return masks


def check_masks(image: Image, masks: Sequence[Rectangle]) -> None:
    """Refuse a rectangle that would blank nothing."""
    if masks and not image.can_be_blanked:
        raise InputError("Only an X-ray can be blanked.")
    rows, columns = image.pages[0].shape
    for left, top, width, height in masks:
        if not (0 <= left < columns and 0 <= top < rows and min(width, height) > 0):
            raise InputError(f"An area to blank must start inside the picture, which is {columns} × {rows} px.")


def blank_study(store: Store, study_id: int, masks: Sequence[Rectangle], *, image_number: int | None = None) -> None:
    """Blank rectangles (left, top, width, height) on every page of a stored study. The old pixels go for good.

    `image_number`, counted from 0, keeps it to one of the study's images.
    """
    require(store, CLINICIAN)
    study = get_study(store, study_id)
    if image_number not in (None, *range(len(study.images))):
        raise InputError(f"The images of this study are the frames 0 to {len(study.images) - 1}.")
    for stored in study.images if image_number is None else [study.images[image_number]]:
        _blank_image(store, study, stored, masks)


def renew_pixels(
    store: Store, study: Study, images: Sequence[Image], all_masks: Masks, *, are_its_own: bool
) -> list[str]:
    """Mend a stored study's pixels if they are damaged, blank what is not blank yet, and say what was done.

    Only `images` that `are_its_own`, and no lossy copy, can mend it.
    """
    notes = []
    for stored, image, masks in zip(study.images, images, by_image(all_masks, len(images)), strict=True):
        # Whoever stored it has answered for any text that is not found.
        new_masks = _uncovered(stored, text_in(image) if masks is None else masks)
        if stored.masks and masks is not None and not masks:
            notes.append("Its text was blanked when it was first stored, and stays so.")
        if are_its_own and not store.blobs.is_intact(stored.blob):
            _replace_pixels(store, stored, image, new_masks, "Mended its damaged pixels")
            notes.append("Its stored pixels were damaged, and are mended.")
        elif new_masks:
            _blank_image(store, study, stored, new_masks)
            notes.append("More of its picture is blanked now.")
    return list(dict.fromkeys(notes))


@contextmanager
def archived(image: Image) -> Iterator[IO[bytes]]:
    """Yield an image as it is stored, in a file that has no name on disk."""
    with tempfile.TemporaryFile() as file:
        write_archive(image, file)
        yield file


def _blank_image(store: Store, study: Study, stored: StudyImage, masks: Sequence[Rectangle]) -> None:
    image = read_image(store, study, stored)
    check_masks(image, masks)
    if new_masks := _uncovered(stored, masks):
        _replace_pixels(store, stored, image, new_masks, "Blanked part of the picture")


def _uncovered(stored: StudyImage, masks: Sequence[Rectangle]) -> list[Rectangle]:
    """Give those of the rectangles that are not blank already."""
    blank = np.zeros((stored.rows, stored.columns), bool)
    for left, top, width, height in stored.masks:
        blank[top : top + height, left : left + width] = True
    return [(x, y, width, height) for x, y, width, height in masks if not blank[y : y + height, x : x + width].all()]


def _replace_pixels(store: Store, stored: StudyImage, image: Image, masks: Sequence[Rectangle], action: str) -> None:
    """Store an image anew, blanked as before and under `masks`, and remove its old pixels."""
    all_masks = [*stored.masks, *map(list, masks)]
    image = with_masks(image, all_masks)
    with archived(image) as file, writing_with_blobs(store, {"pixels": file}) as (session, blobs):
        study = study_row(session, stored.study_id)
        row = session.get_one(StudyImage, stored.id)
        if row.blob != stored.blob:
            raise InputError("Someone else has just blanked this study. Look at it, and then try again.")
        release_blobs(session, [row.blob])
        row.blob = blobs["pixels"]
        row.masks = all_masks
        study.notes = list(
            dict.fromkeys([*(note for note in study.notes if not note.startswith(BLANKED)), *image.notes])
        )
        log_event(session, action, study.id)
    remove_loose_blobs(store)
