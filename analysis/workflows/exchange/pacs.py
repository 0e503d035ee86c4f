"""A PACS over DICOMweb: searching it and fetching a study. Each is logged."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

from pydicom import Dataset

from analysis.errors import InputError
from analysis.imaging.isolation import read_apart
from analysis.imaging.readers.limits import MAX_FILES, MAX_UNPACKED_BYTES, size_text
from analysis.imaging.readers.offers import X_RAY_MODALITIES, AnyStudy
from analysis.scratch import scratch_folder
from analysis.workflows.exchange.dicomweb import Pacs, connected
from analysis.workflows.site.roles import CLINICIAN, log_access, require
from db.store import Store

PAGE_SIZE = 20
MAX_SERIES = 1000
LISTED = ("StudyInstanceUID", "PatientID", "IssuerOfPatientID", "StudyDate", "ModalitiesInStudy", "AccessionNumber")


@dataclass(frozen=True)
class Found:
    """A study in the PACS. Its patient's name is not asked for."""

    uid: str
    patient_id: str
    issuer: str
    date: str
    modalities: str
    accession: str


def search(
    store: Store, *, patient_id: str = "", accession: str = "", since: date | None = None, page: int = 1
) -> tuple[list[Found], bool]:
    """Give one page of studies, and whether more follow."""
    require(store, CLINICIAN)
    asked = {"PatientID": patient_id.strip(), "AccessionNumber": accession.strip()}
    asked = {
        name: value for name, value in (asked | {"StudyDate": f"{since:%Y%m%d}-" if since else ""}).items() if value
    }
    # The log outlives a patient's deletion, so it holds what was searched by, and not for.
    log_access(store, f"Searched the PACS by {', '.join(asked) or 'nothing'}")
    start = (max(1, page) - 1) * PAGE_SIZE
    with connected() as pacs:
        find = partial(pacs.client.search_for_studies, fields=["IssuerOfPatientID"], search_filters=asked)
        # Every page is counted from the first match, which also holds where the PACS ignores an offset.
        studies = pacs.search(find, "StudyInstanceUID", count=start + PAGE_SIZE + 1)[start:]
        found = [Found(*(_text(study.get(name)) for name in LISTED)) for study in studies]
    return found[:PAGE_SIZE], len(found) > PAGE_SIZE


@contextmanager
def fetched(store: Store, study_uid: str) -> Iterator[Path]:
    """Yield a folder with all of the study's CT and X-ray series, which lasts as long as the block."""
    require(store, CLINICIAN)
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)+", study_uid):
        raise InputError("That is no study UID. Take one from the search.")
    log_access(store, "Fetched a study from the PACS")
    with scratch_folder() as folder:
        count = size = 0
        with connected() as pacs:
            for image in _images_of(pacs, study_uid):
                image.save_as(path := folder / str(count))
                count = count + 1
                size = size + path.stat().st_size
                if count > MAX_FILES or size > MAX_UNPACKED_BYTES:
                    raise InputError(
                        f"The study is over the limit of {MAX_FILES:,} files or {size_text(MAX_UNPACKED_BYTES)}."
                    )
        if not count:
            raise InputError("The PACS has no CT or X-ray images in that study.")
        yield folder


def fetch(store: Store, study_uid: str, *, series: int | None = None) -> AnyStudy:
    """Fetch a study and read it."""
    with fetched(store, study_uid) as folder:
        return read_apart(folder, series=series)


def _images_of(pacs: Pacs, study_uid: str) -> Iterator[Dataset]:
    find = partial(pacs.client.search_for_series, study_uid, fields=["NumberOfSeriesRelatedInstances"])
    for series in pacs.search(find, "SeriesInstanceUID", count=MAX_SERIES):
        if _text(series.get("Modality")) not in {"CT", *X_RAY_MODALITIES}:
            continue
        expected = series.get("NumberOfSeriesRelatedInstances")
        if not expected:
            list_images = partial(pacs.client.search_for_instances, study_uid, series.SeriesInstanceUID)
            expected = len(pacs.search(list_images, "SOPInstanceUID", count=MAX_FILES + 1))
        received = 0
        # As it is stored, so that the PACS need not decode it.
        for image in pacs.client.iter_series(study_uid, series.SeriesInstanceUID, (("application/dicom", "*"),)):
            received += 1
            yield image
        if received < int(expected) or pacs.last_answer.status_code == HTTPStatus.PARTIAL_CONTENT:
            share = f"{received} of {expected}" if received < int(expected) else "some of the"
            raise InputError(f"The PACS sent only {share} images of a series. Nothing was stored. Try again later.")


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ", ".join(value or ())
