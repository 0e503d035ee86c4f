"""A PDF and a picture as DICOM objects, which any viewer can show beside the study."""

import cv2
import highdicom
import numpy as np
from pydicom import Dataset
from pydicom.uid import EncapsulatedPDFStorage, ExplicitVRLittleEndian

from analysis.imaging.dicom.references import MAY_BE_EMPTY, Authorship

PDF_SERIES = 9003
PICTURE_SERIES = 9004
BANNER_PX = 30


def pdf_object(pdf: bytes, source: Dataset, by: Authorship) -> Dataset:
    """Wrap a PDF report of the study that `source` belongs to."""
    result = highdicom.SOPClass(
        study_instance_uid=source.StudyInstanceUID,
        sop_class_uid=EncapsulatedPDFStorage,
        modality="DOC",
        transfer_syntax_uid=ExplicitVRLittleEndian,
        **by.about("PDF", PDF_SERIES),
    )
    result.ConversionType = "WSD"
    result.BurnedInAnnotation = "YES"
    result.AcquisitionDateTime = None
    result.DocumentTitle = result.SeriesDescription
    result.ConceptNameCodeSequence = []
    result.VerificationFlag = "VERIFIED" if by.signer else "UNVERIFIED"
    result.MIMETypeOfEncapsulatedDocument = "application/pdf"
    result.EncapsulatedDocument = pdf + b"\0" * (len(pdf) % 2)
    result.EncapsulatedDocumentLength = len(pdf)
    return _placed(result, source, by)


def picture_object(png: bytes, source: Dataset, by: Authorship) -> Dataset:
    """Wrap a picture as a secondary capture, under a line that says what it is."""
    picture = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR_RGB)
    assert picture is not None
    picture = cv2.copyMakeBorder(picture, BANNER_PX, 0, 0, 0, cv2.BORDER_CONSTANT)
    words = f"{'SIMULATED. ' if by.simulated else ''}{'Signed' if by.signer else 'DRAFT'}. For research only."
    scale = min(0.6, 0.95 * picture.shape[1] / cv2.getTextSize(words, cv2.FONT_HERSHEY_SIMPLEX, 1, 1)[0][0])
    cv2.putText(picture, words, (4, BANNER_PX - 10), cv2.FONT_HERSHEY_SIMPLEX, scale, (255, 255, 255), 1, cv2.LINE_AA)
    result = highdicom.sc.SCImage(
        pixel_array=picture,
        photometric_interpretation="RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        patient_orientation=("L", "F"),
        study_instance_uid=source.StudyInstanceUID,
        **by.about("overview", PICTURE_SERIES),
    )
    # The library insists on an orientation, but an overview has none, and a viewer would print its letters.
    result["PatientOrientation"].clear()
    result.BodyPartExamined = "SPINE"
    return _placed(result, source, by)


def _placed(result: Dataset, source: Dataset, by: Authorship) -> Dataset:
    for name in ("SpecificCharacterSet", "IssuerOfPatientID", *MAY_BE_EMPTY):
        if name in source:
            result[name] = source[name]
    return by.stamped(result)
