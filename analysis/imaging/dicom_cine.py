"""Fluoroscopy from DICOM: one multi-frame file, or one file a frame."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydicom.encaps import generate_fragments
from pydicom.uid import MPEGTransferSyntaxes
from pydicom.valuerep import DT, TM

from analysis.errors import InputError
from analysis.imaging.cine import PIXEL_MM_LIMITS, Calibration, Cine, to_grey, with_square_pixels
from analysis.imaging.dicom_files import DicomImage
from analysis.imaging.frames import Frames, check_clip_size
from analysis.imaging.video import read_video


def read_dicom_cine(images: Sequence[DicomImage]) -> Cine:
    images = list({image.header.get("SOPInstanceUID", image.path): image for image in images}.values())
    clips = [image for image in images if image.frame_count > 1]
    series = {image.header.get("SeriesInstanceUID") for image in images}
    if (count := len(clips) or len(series)) > 1:
        raise InputError(f"There are {count} X-ray clips here. Import one at a time.")
    images = clips or sorted(
        images, key=lambda image: (int(image.header.get("InstanceNumber") or 0), _clock_s(image) or 0)
    )
    first = images[0]
    check_clip_size(sum(image.frame_count for image in images), first.shape_yx)
    if first.header.file_meta.get("TransferSyntaxUID") in MPEGTransferSyntaxes:
        cine = _embedded_video(first)
    else:
        aspect = _pixel_aspect(first)
        frames = Frames(with_square_pixels(frame, aspect) for image in images for frame in _as_shown(image))
        notes = ["The pixels were made square."] if aspect != 1 else []
        if clips and len(frames) != first.frame_count:
            notes.append(f"The header counts {first.frame_count} frames, and the file holds {len(frames)}.")
        cine = Cine(frames, _times_s(images, len(frames)), notes=tuple(notes))
    return replace(cine, calibration=_calibration(first), header=first.allowed_fields())


def _embedded_video(image: DicomImage) -> Cine:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "stream")
        _offset_table, *fragments = generate_fragments(image.whole().PixelData)
        path.write_bytes(b"".join(fragments))
        cine = read_video(path)
    times_s = _times_s([image], len(cine.frames))
    return cine if times_s is None else replace(cine, times_s=times_s)


def _as_shown(image: DicomImage) -> Iterator[np.ndarray]:
    bits = image.header.BitsStored
    for pixels in image.frames():
        if pixels.dtype.kind == "i":
            pixels = (pixels.astype(np.int32) + 2 ** (bits - 1)).astype(np.uint16)
        if image.header.PhotometricInterpretation == "MONOCHROME1":
            pixels = 2**bits - 1 - pixels
        yield to_grey(pixels)


def _spacings(image: DicomImage) -> tuple[Sequence[float] | None, Sequence[float] | None]:
    """Between rows and between columns: as calibrated, and at the detector."""
    return (
        image.field("PixelSpacing", "PixelMeasuresSequence"),
        image.field("ImagerPixelSpacing", "FramePixelDataPropertiesSequence"),
    )


def _pixel_aspect(image: DicomImage) -> float:
    for height_and_width in (*_spacings(image), image.field("PixelAspectRatio")):
        if height_and_width and min(height_and_width) > 0:
            return float(height_and_width[1] / height_and_width[0])
    return 1.0


def _calibration(image: DicomImage) -> Calibration | None:
    """The detector's own spacing is not the patient's, so alone it gives no millimetres."""
    calibrated, detector = _spacings(image)
    to_detector = image.field("DistanceSourceToDetector", "XRayGeometrySequence")
    to_patient = image.field("DistanceSourceToPatient") or image.field(
        "DistanceSourceToIsocenter", "XRayGeometrySequence"
    )
    magnification = image.field("EstimatedRadiographicMagnificationFactor") or (
        to_detector and to_patient and to_detector / to_patient
    )
    if calibrated and (image.field("PixelSpacingCalibrationType") or (detector and calibrated != detector)):
        pixel_mm, source = float(calibrated[0]), "calibrated in the header"
    elif detector and magnification and magnification > 1:
        pixel_mm, source = float(detector[0] / magnification), "estimated from the magnification"
    else:
        return None
    return Calibration(pixel_mm, source) if PIXEL_MM_LIMITS[0] <= pixel_mm <= PIXEL_MM_LIMITS[1] else None


def _clock_s(image: DicomImage) -> float | None:
    text = image.header.get("ContentTime") or image.header.get("AcquisitionTime")
    try:
        time = TM(text or "")
    except ValueError:
        return None
    return 3600 * time.hour + 60 * time.minute + time.second + time.microsecond / 1e6 if time else None


def _times_s(images: Sequence[DicomImage], count: int) -> np.ndarray | None:
    first = images[0]
    stamps = [first.field("FrameAcquisitionDateTime", "FrameContentSequence", n) for n in range(count)]
    if len(images) > 1:
        times = np.array([_clock_s(image) for image in images], dtype=float)
    elif all(stamps):
        times = np.array([DT(stamp).timestamp() for stamp in stamps])
    else:
        times = np.cumsum(np.array(first.field("FrameTimeVector") or [], dtype=float))[:count] / 1000
    if len(times) == count and (np.diff(times) > 0).all():
        return times - times[0]
    if first.field("FrameTime"):
        return np.arange(count) * float(first.field("FrameTime")) / 1000
    return np.arange(count) / float(first.field("CineRate")) if first.field("CineRate") else None
