"""The headers of single DICOM files."""

import math
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import pydicom
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.filereader import read_dataset
from pydicom.uid import UID, DeflatedExplicitVRLittleEndian, ExplicitVRLittleEndian, ImplicitVRLittleEndian

from analysis.errors import InputError
from analysis.imaging.dicom.demographics import age_and_sex
from analysis.imaging.origin import Origin, SourceImage
from analysis.imaging.readers.limits import (
    MAX_DEFLATED_BYTES,
    check_clip_size,
    check_film_size,
    inflates_past,
    size_text,
)
from analysis.imaging.readers.numbering import MIN_SERIES

# The only fields that are kept. Descriptions and comments are left out, because staff type names into them.
ALLOWED_FIELDS = (
    *("Modality", "Manufacturer", "ManufacturerModelName", "StudyDate", "SeriesNumber", "PatientPosition"),
    *("KVP", "SliceThickness", "ConvolutionKernel", "ViewPosition"),
    *("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID"),
)
PREAMBLE_BYTES = 132


@dataclass(frozen=True)
class DicomImage:
    """`pixels_at` is where the header ends in the file."""

    path: Path
    header: pydicom.Dataset
    pixels_at: int

    @cached_property
    def frame_count(self) -> int:
        """How many frames the header states."""
        return max(1, int(self.header.get("NumberOfFrames") or 1))

    @property
    def described_frames(self) -> int:
        """How many frames have fields of their own, as in an enhanced file."""
        return len(self._groups[0])

    @cached_property
    def shape_yx(self) -> tuple[int, int]:
        """A frame's rows and columns."""
        return self.header.Rows, self.header.Columns

    @property
    def syntax(self) -> UID:
        """The transfer syntax, which a bare file shows only by its encoding."""
        implicit = self.header.original_encoding[0]
        stated = self.header.file_meta.get("TransferSyntaxUID")
        return stated or (ImplicitVRLittleEndian if implicit else ExplicitVRLittleEndian)

    @property
    def modality(self) -> str:
        """The modality's code, or an empty text."""
        return str(self.header.get("Modality") or "")

    @property
    def series_key(self) -> tuple:
        """What the images of one series share. Its number tells series apart where the UID has been dropped."""
        return self.header.get("SeriesInstanceUID") or self.series_name, self.shape_yx

    @property
    def series_name(self) -> str:
        """What messages call the file's series."""
        number = self.header.get("SeriesNumber")
        return f"series {number}" if isinstance(number, int) else "a series without a number"

    @property
    def patient(self) -> tuple[str, str]:
        """The id and its issuer."""
        return str(self.header.get("PatientID") or "").strip(), str(self.header.get("IssuerOfPatientID") or "").strip()

    def origin(self, images: Iterable[SourceImage]) -> Origin:
        """Describe where a study came from: these images, and this file's patient."""
        has_burned_text = str(self.header.get("BurnedInAnnotation") or "").upper() == "YES"
        return Origin(tuple(images), (), *self.patient, has_burned_text)

    def allowed_fields(self) -> dict[str, str]:
        """Give the header fields that may be kept, but for any that holds a part of the patient's name."""
        parts = re.findall(r"[^\W\d]{3,}", str(self.header.get("PatientName") or "").casefold())
        fields = {name: str(self.field(name))[:64] for name in ALLOWED_FIELDS if self.field(name)}
        return age_and_sex(self.field) | {
            name: text
            for name, text in fields.items()
            if text.isprintable() and not any(part in text.casefold() for part in parts)
        }

    def reference(self, frame: int | None = None, position_mm: list[float] | None = None) -> SourceImage:
        """Make the reference by which a result points at this file, or at one of its frames."""
        uids = (str(self.header.get(name) or "") for name in ("SOPClassUID", "SOPInstanceUID"))
        class_uid, uid = (text if re.fullmatch(r"[0-9.]{1,64}", text) else "" for text in uids)
        return SourceImage(class_uid, uid, frame, position_mm)

    def field(self, name: str, macro: str = "", frame: int = 0) -> Any:
        """Give a field's value, or None.

        An enhanced file keeps it in the sequence `macro`, for each frame or for all.
        """
        own, shared = self._groups
        for group in (*own[frame : frame + 1], *shared):
            for item in group.get(macro, []):
                if name in item:
                    return _value(item, name)
        return _value(self.header, name)

    def spacing(self, name: str, macro: str = "", frame: int = 0) -> tuple[float, float] | None:
        """Read a field that holds two lengths, between rows and between columns. Anything else counts as absent."""
        try:
            rows, columns = map(float, self.field(name, macro, frame))
        except (TypeError, ValueError):
            return None
        return (rows, columns) if 0 < min(rows, columns) <= max(rows, columns) < math.inf else None

    @cached_property
    def _groups(self) -> list[list[pydicom.Dataset]]:
        return [list(self.header.get(f"{kind}FunctionalGroupsSequence") or ()) for kind in ("PerFrame", "Shared")]


def open_dicom(path: Path) -> DicomImage | None:
    """Read a file's header. Give None if the file is not DICOM, or holds no image."""
    with path.open("rb") as file:
        start = file.read(1024)
        marked = start[128:PREAMBLE_BYTES] == b"DICM"
        try:
            if DeflatedExplicitVRLittleEndian.encode() in start:
                _check_deflated_size(file, PREAMBLE_BYTES * marked)
            file.seek(0)
            header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
            if not (header.get("Rows") and header.get("Columns")):
                return None
            image = DicomImage(path, header, file.tell())
            if image.frame_count == 1:
                check_film_size(image.shape_yx)
            else:
                check_clip_size(image.frame_count, image.shape_yx)
        except Exception as error:  # A broken header can fail anywhere in the parser.
            if isinstance(error, InputError):
                raise
            if marked:
                raise InputError("A DICOM file's header is damaged. Copy or export it again.") from None
            return None
    return image


def drop_unshared_series_uids(images: Sequence[DicomImage]) -> None:
    """Forget the series UIDs where an anonymiser has given each slice or frame its own, so that they regroup."""
    counts = Counter(image.series_key for image in images)
    alone = defaultdict(list)
    for image in images:
        if image.frame_count == 1 and counts[image.series_key] == 1:
            alone[image.series_name, image.shape_yx].append(image)
    for alike in alone.values():
        if len(alike) >= MIN_SERIES:
            for image in alike:
                image.header.pop("SeriesInstanceUID", None)


def _check_deflated_size(file: IO[bytes], meta_at: int) -> None:
    """Such a file can only be read whole, and a small one can inflate to any size."""
    file.seek(meta_at)
    read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)  # type: ignore[arg-type]
    if inflates_past(file, MAX_DEFLATED_BYTES, window_bits=-zlib.MAX_WBITS):
        limit = size_text(MAX_DEFLATED_BYTES)
        raise InputError(
            f"A deflated DICOM file unpacks to over {limit}, which is the limit. Export it with another compression."
        )


def _value(dataset: pydicom.Dataset, name: str) -> Any:
    """Read a field. Some machines write decimal commas, as their own language does."""
    raw = dataset.get_item(name)
    if isinstance(raw, RawDataElement) and raw.value and b"," in raw.value and dictionary_VR(name) == "DS":
        dataset[raw.tag] = raw._replace(value=raw.value.replace(b",", b"."))
    return dataset.get(name)
