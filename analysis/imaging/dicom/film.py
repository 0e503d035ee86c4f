"""Radiographs from DICOM, each with what its header says of the view, the posture and the scale."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from analysis.errors import InputError
from analysis.imaging.cine import VIEW_POSITIONS
from analysis.imaging.dicom.cine import MIN_FRAMES_BESIDE_OTHERS, place_in_series, shown_frames
from analysis.imaging.dicom.files import DicomImage
from analysis.imaging.dicom.scale import header_calibration, pixel_aspect
from analysis.imaging.dicom.series import description_of
from analysis.imaging.film import Film, Radiographs
from analysis.imaging.readers.limits import check_film_count
from analysis.progress import Progress

FILM_MODALITIES = {"CR", "DX", "RG"}
VIEW_WORDS = {"frontal": r"\b(AP|PA|ANTERO.?POSTERIOR|POSTERO.?ANTERIOR)\b", "lateral": r"\b(LAT|LATERAL|SEITL\w*)\b"}
POSTURE_WORDS = {
    "standing": r"\b(STANDING|(?<!SEMI.)ERECT|UPRIGHT|(?<!NON.)WEIGHT.?BEARING|STEHEND?|DEBOUT)\b",
    "sitting": r"\b(SITTING|SEATED|SITZEND?|ASSIS)\b",
    "lying": r"\b(SUPINE|PRONE|LYING|RECUMBENT|DECUB\w*|LIEGEND?|COUCH[EÉ])\b",
}
BENDING_WORDS = r"BEND|\b(FLEX\w*|EXT|EXTENSION|TRACTION|FULCRUM|INKLINATION|REKLINATION)\b"
# A study's or a protocol's description names all of its views at once, so only the film's own are read.
DESCRIPTIONS = ("SeriesDescription", "AcquisitionDeviceProcessingDescription", "ImageComments")
CODE_SEQUENCES = ("PatientOrientationCodeSequence", "ViewCodeSequence")


def radiographs_among(images: Sequence[DicomImage]) -> list[DicomImage]:
    """Pick the images that a machine for still X-rays made. A long series of them is a clip."""
    counts = Counter(image.series_key for image in images)
    return [
        image
        for image in images
        if image.modality in FILM_MODALITIES
        and image.frame_count == 1
        and counts[image.series_key] < MIN_FRAMES_BESIDE_OTHERS
    ]


def read_dicom_films(images: Sequence[DicomImage], progress: Progress) -> Radiographs:
    """Read single images as films, in the order of their series and their numbers."""
    # Some machines send each exposure twice: raw, and as it is to be seen.
    finished = [image for image in images if image.header.get("PresentationIntentType") != "FOR PROCESSING"]
    ordered = sorted(finished or images, key=lambda one: (one.header.get("SeriesNumber") or 0, place_in_series(one)))
    check_film_count(len(ordered))
    films = []
    for number, image in enumerate(ordered, 1):
        progress(number / (len(ordered) + 1))
        films.append(_film(image))
    return Radiographs(tuple(films))


def _film(image: DicomImage) -> Film:
    pixels = next(shown_frames(image, pixel_aspect(image)))
    if pixels is None:
        raise InputError("A film is damaged or cut short, and cannot be decoded. Copy or export it again.")
    words = _words_of(image)
    calibration, notes = header_calibration([image])
    # The first letter is the main direction of an oblique one.
    rightwards = "".join(image.header.get("PatientOrientation") or "")[:1].upper()
    return Film(
        pixels,
        calibration,
        view=VIEW_POSITIONS.get(str(image.header.get("ViewPosition"))) or _only_match(VIEW_WORDS, words),
        posture=_posture_in(words),
        header=image.allowed_fields(),
        notes=notes,
        origin=image.origin([image.reference()]),
        rightwards=rightwards if rightwards in tuple("LRAP") else None,
        is_bent=bool(re.search(BENDING_WORDS, words)),
    )


def _words_of(image: DicomImage) -> str:
    """The film's descriptions and the meanings of its codes. They are searched, and never kept."""
    items = [item for name in CODE_SEQUENCES for item in image.header.get(name) or ()]
    meanings = [str(one.value).upper() for item in items for one in item.iterall() if one.keyword == "CodeMeaning"]
    return " ".join([*meanings, *(description_of(image, name) for name in DESCRIPTIONS)])


def _posture_in(words: str) -> str | None:
    # DICOM codes a sitting patient as erect, with "sitting" as a modifier.
    if re.search(POSTURE_WORDS["sitting"], words):
        words = words.replace("ERECT", "")
    return _only_match(POSTURE_WORDS, words)


def _only_match(patterns: Mapping[str, str], words: str) -> str | None:
    matches = [name for name, pattern in patterns.items() if re.search(pattern, words)]
    return matches[0] if len(matches) == 1 else None
