"""What a CT series is, by its header: an original or derived from one, in Hounsfield units or not, and its phase.

Descriptions are only searched for known words and never passed on, because staff type names into them.
"""

import re
from enum import IntEnum

from analysis.imaging.dicom.files import DicomImage


class Content(IntEnum):
    """What a series' values are, from the least fit for measuring to the most."""

    PROJECTION = 0
    NOT_HU = 1
    ALTERED_HU = 2
    REFORMAT = 3
    ORIGINAL = 4


CONTENT_NAMES = {
    Content.PROJECTION: "a projection such as a MIP",
    Content.NOT_HU: "a map that is not in HU",
    Content.ALTERED_HU: "derived, with altered HU",
    Content.REFORMAT: "derived",
}
CONTENT_WORDS = {
    Content.PROJECTION: {"MIP", "MINIP", "MAXIMUM", "MINIMUM", "VRT", "RAYSUM"},
    Content.NOT_HU: {"IODINE", "MAT", "MATERIAL", "ZEFF", "EFF", "ELECTRON", "PERFUSION", "SUBTRACTION", "SUB"},
    Content.ALTERED_HU: {"VNC", "VUE", "VNCA", "VMI", "MONOE", "MONOENERGETIC", "KEV", "SPECTRAL"},
}
# Some scanners write US, for unspecified, on ordinary slices.
HOUNSFIELD = re.compile(r"|HU|US|HOUNSFIELD.*")
PHASE_WORDS = {
    "no contrast": r"NATIV|UNENHANCED|PLAIN|\b(NON|NO|PRE|W/O|WITHOUT)\W?(CON|IV)",
    "arterial phase": r"\bART(\b|ERI)",
    "venous phase": r"\bVEN(\b|O|Ö)|PORTAL",
    "delayed phase": r"DELAY|\bLATE\b|EXCRET",
}


def content_of(image: DicomImage) -> Content:
    """Say what the values of the image's series are."""
    image_type = str(image.header.get("ImageType") or "").upper()
    is_derived = "DERIVED" in image_type
    # An original's description can mention what was made from it.
    described = f"{image_type} {description_of(image)}" if is_derived else image_type
    words = set(re.findall("[A-Z]+", described))
    unit = str(image.field("RescaleType", "PixelValueTransformationSequence") or "").upper()
    for content, telling in CONTENT_WORDS.items():
        if words & telling:
            return content
    if not HOUNSFIELD.fullmatch(unit):
        return Content.ALTERED_HU if unit.startswith("HU") else Content.NOT_HU
    if is_derived and unit == "US":
        return Content.ALTERED_HU
    return Content.REFORMAT if is_derived else Content.ORIGINAL


def phase_of(image: DicomImage) -> str | None:
    """Name the contrast phase, so far as the header tells it."""
    description = description_of(image)
    for phase, pattern in PHASE_WORDS.items():
        if re.search(pattern, description):
            return phase
    has_agent = image.header.get("ContrastBolusAgent") or image.header.get("ContrastBolusAgentSequence")
    return "with contrast" if has_agent else None


def thickness_mm(image: DicomImage) -> float | None:
    """Give the stated slice thickness, which can be far more than the step between slices."""
    try:
        return float(image.field("SliceThickness", "PixelMeasuresSequence"))
    except (TypeError, ValueError):
        return None


def description_of(image: DicomImage, field: str = "SeriesDescription") -> str:
    """Give a description in capitals, to be searched for known words."""
    return str(image.header.get(field) or "").upper().replace("_", " ")
