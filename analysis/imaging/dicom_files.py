"""Headers and pixels of single DICOM files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import pydicom
from pydicom.encaps import generate_frames
from pydicom.pixels import apply_color_lut, iter_pixels
from pydicom.uid import ImplicitVRLittleEndian, JPEGExtended12Bit

from analysis.errors import InputError

# The only fields that are kept. Descriptions and comments are left out, because staff type names into them.
ALLOWED_FIELDS = (
    *("Modality", "Manufacturer", "ManufacturerModelName", "StudyDate", "SeriesNumber", "PatientPosition"),
    *("KVP", "SliceThickness", "ConvolutionKernel"),
    *("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID"),
)
# How a file with no preamble begins: group 0002 or 0008, little endian.
BARE_STARTS = (b"\x02\x00", b"\x08\x00")


@dataclass(frozen=True)
class DicomImage:
    path: Path
    header: pydicom.Dataset

    @property
    def frame_count(self) -> int:
        return int(self.header.get("NumberOfFrames") or 1)

    @property
    def shape_yx(self) -> tuple[int, int]:
        return self.header.Rows, self.header.Columns

    def allowed_fields(self) -> dict[str, str]:
        return {name: str(self.header.get(name)) for name in ALLOWED_FIELDS if self.header.get(name)}

    def field(self, name: str, macro: str = "", frame: int = 0) -> Any:
        """A value, or None. An enhanced file keeps it in the sequence `macro`, for each frame or for all."""
        own = self.header.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1]
        for group in (*own, *self.header.get("SharedFunctionalGroupsSequence", [])):
            for item in group.get(macro, []):
                if name in item:
                    return item.get(name)
        return self.header.get(name)

    def whole(self) -> pydicom.Dataset:
        dataset = pydicom.dcmread(self.path, force=True)
        dataset.file_meta.setdefault("TransferSyntaxUID", ImplicitVRLittleEndian)
        return dataset

    def frames(self) -> Iterator[np.ndarray]:
        """Stored values; colour as RGB."""
        syntax, done = self.header.file_meta.get("TransferSyntaxUID"), 0
        try:
            if syntax == JPEGExtended12Bit:
                encoded = generate_frames(self.whole().PixelData, number_of_frames=self.frame_count)
                decoded: Iterator[np.ndarray] = map(imagecodecs.jpeg8_decode, encoded)
            else:
                streams = self.frame_count > 1 and syntax and not syntax.is_deflated
                decoded = iter_pixels(self.path if streams else self.whole())
            for pixels in decoded:
                palette = self.header.PhotometricInterpretation == "PALETTE COLOR"
                yield apply_color_lut(pixels, self.header) if palette else pixels
                done += 1
        except Exception as error:  # Each decoder has errors of its own.
            raise InputError(
                f"A DICOM image is damaged or cut short: frame {done} of {self.frame_count} cannot be "
                "decoded. Copy or export it again."
            ) from error


def open_dicom(path: Path) -> DicomImage | None:
    """None if the file is not DICOM, or holds no image."""
    with path.open("rb") as file:
        start = file.read(132)
    marked = start[128:] == b"DICM"
    if not marked and start[:2] not in BARE_STARTS:
        return None
    try:
        header = pydicom.dcmread(path, stop_before_pixels=True, force=True)
        return DicomImage(path, header) if header.get("Rows") and header.get("Columns") else None
    except Exception as error:  # A broken header can fail anywhere in the parser.
        if marked:
            raise InputError("A DICOM file's header is damaged. Copy or export it again.") from error
        return None
