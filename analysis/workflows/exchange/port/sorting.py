"""Which parcel a received object belongs to, from its header alone."""

import re

from pydicom import Dataset

from analysis.imaging.dicom.film import FILM_MODALITIES
from analysis.imaging.dicom.references import PROGRAM
from analysis.imaging.readers.offers import X_RAY_MODALITIES
from analysis.workflows.exchange.port.inbox import Label

FIELDS = [
    *("PatientID", "IssuerOfPatientID", "StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID"),
    *("Modality", "Manufacturer", "NumberOfFrames", "Rows"),
]
FLUOROSCOPY = {"XA", "RF"}
NO_PATIENT_ID = "The images have no patient id. Send them again with one."
CAPTURED_STILLS = (
    "These are single captured pictures, such as a scanned form or a dose screen. "
    "If they do show a spine, import them alone on the page."
)


def is_our_own(header: Dataset) -> bool:
    """Say whether an object is one of our results, which a PACS that forwards everything sends back."""
    return header.get("Manufacturer") == PROGRAM


def label_for(header: Dataset, cohort: str, *, is_attended: bool = False) -> Label:
    """Sort an object. A DICOM study's CT series are one parcel, its radiographs another, and each clip one more.

    Where the import `is_attended`, someone can type a missing patient id.
    """
    patient_id, issuer, study_uid = (_text(header, name) for name in FIELDS[:3])
    modality = _text(header, "Modality")
    problem = "" if patient_id or is_attended else NO_PATIENT_ID
    if "Rows" not in header or modality not in {"CT", *X_RAY_MODALITIES}:
        part = modality if re.fullmatch("[A-Z]{2,8}", modality) else "of another kind"
        problem = f"The objects are {part}. Spinetrace measures CT, radiographs and X-ray fluoroscopy only."
    elif modality == "CT":
        part = "scan"
    elif int(header.get("NumberOfFrames") or 1) > 1:
        part = f"clip {_text(header, 'SOPInstanceUID')}"
    elif modality in FILM_MODALITIES:
        part = "films"
    elif modality in FLUOROSCOPY:
        part = f"series {_text(header, 'SeriesInstanceUID')}"
    else:
        # With nobody there to look, a form full of names would be stored as a film.
        part = "captures"
        problem = CAPTURED_STILLS
    return Label(cohort, patient_id, issuer, study_uid, part, problem)


def _text(header: Dataset, name: str) -> str:
    return "".join(filter(str.isprintable, str(header.get(name) or ""))).strip()[:128]
