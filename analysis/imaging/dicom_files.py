"""The headers of single DICOM files."""

import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import pydicom
from pydicom.filereader import read_dataset
from pydicom.uid import UID, DeflatedExplicitVRLittleEndian, ExplicitVRLittleEndian, ImplicitVRLittleEndian

from analysis.errors import InputError
from analysis.imaging.limits import MAX_DEFLATED_BYTES, check_clip_size, size_text
from analysis.imaging.origin import Origin, SourceImage

# The only fields that are kept. Descriptions and comments are left out, because staff type names into them.
ALLOWED_FIELDS = (
    *("Modality", "Manufacturer", "ManufacturerModelName", "StudyDate", "SeriesNumber", "PatientPosition"),
    *("KVP", "SliceThickness", "ConvolutionKernel"),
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
        return max(1, int(self.header.get("NumberOfFrames") or 1))

    @cached_property
    def shape_yx(self) -> tuple[int, int]:
        return self.header.Rows, self.header.Columns

    @property
    def syntax(self) -> UID:
        implicit = self.header.original_encoding[0]
        stated = self.header.file_meta.get("TransferSyntaxUID")
        return stated or (ImplicitVRLittleEndian if implicit else ExplicitVRLittleEndian)

    @property
    def series_name(self) -> str:
        number = self.header.get("SeriesNumber")
        return f"series {number}" if isinstance(number, int) else "a series without a number"

    @property
    def patient(self) -> tuple[str, str]:
        """The id and its issuer."""
        return str(self.header.get("PatientID") or "").strip(), str(self.header.get("IssuerOfPatientID") or "").strip()

    def origin(self, images: Iterable[SourceImage]) -> Origin:
        return Origin(tuple(images), (), *self.patient)

    def allowed_fields(self) -> dict[str, str]:
        """Even of these, none that holds a part of the patient's name."""
        parts = re.findall(r"[^\W\d]{3,}", str(self.header.get("PatientName") or "").casefold())
        fields = {name: str(self.header.get(name))[:64] for name in ALLOWED_FIELDS if self.header.get(name)}
        return {
            name: text
            for name, text in fields.items()
            if text.isprintable() and not any(part in text.casefold() for part in parts)
        }

    def reference(self, frame: int | None = None, position_mm: list[float] | None = None) -> SourceImage:
        uids = (str(self.header.get(name) or "") for name in ("SOPClassUID", "SOPInstanceUID"))
        class_uid, uid = (text if re.fullmatch(r"[0-9.]{1,64}", text) else "" for text in uids)
        return SourceImage(class_uid, uid, frame, position_mm)

    def field(self, name: str, macro: str = "", frame: int = 0) -> Any:
        """A value, or None. An enhanced file keeps it in the sequence `macro`, for each frame or for all."""
        own, shared = self._groups
        for group in (*own[frame : frame + 1], *shared):
            for item in group.get(macro, []):
                if name in item:
                    return item.get(name)
        return self.header.get(name)

    @cached_property
    def _groups(self) -> list[list[pydicom.Dataset]]:
        return [list(self.header.get(f"{kind}FunctionalGroupsSequence") or ()) for kind in ("PerFrame", "Shared")]


def open_dicom(path: Path) -> DicomImage | None:
    """None if the file is not DICOM, or holds no image."""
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
            check_clip_size(image.frame_count, image.shape_yx)
        except Exception as error:  # A broken header can fail anywhere in the parser.
            if isinstance(error, InputError):
                raise
            if marked:
                raise InputError("A DICOM file's header is damaged. Copy or export it again.") from None
            return None
    return image


def _check_deflated_size(file: IO[bytes], meta_at: int) -> None:
    """Such a file can only be read whole, and a small one can inflate to any size."""
    file.seek(meta_at)
    read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)  # type: ignore[arg-type]
    inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
    while part := file.read(2**14):
        if (size := size + len(inflater.decompress(part))) > MAX_DEFLATED_BYTES:
            raise InputError(
                f"A deflated DICOM file unpacks to over {size_text(MAX_DEFLATED_BYTES)}, which is the limit. "
                "Export it with another compression."
            )
