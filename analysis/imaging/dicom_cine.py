"""Fluoroscopy from DICOM: one multi-frame file, or one file a frame."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydicom.uid import MPEGTransferSyntaxes
from pydicom.valuerep import DT, TM

from analysis.errors import InputError
from analysis.imaging.assembly import assemble
from analysis.imaging.cine import PIXEL_MM_LIMITS, Calibration, Cine, to_grey, with_square_pixels
from analysis.imaging.dicom_files import DicomImage
from analysis.imaging.dicom_pixels import copy_video_stream, decoded_frames
from analysis.imaging.limits import check_clip_size
from analysis.progress import Progress


def find_clips(images: Sequence[DicomImage]) -> list[list[DicomImage]]:
    """Each multi-frame file, then each series of single frames. A lone still counts only if there is nothing else."""
    series: dict[tuple, list[DicomImage]] = defaultdict(list)
    for image in images:
        if image.frame_count == 1:
            series[image.header.get("SeriesInstanceUID"), image.shape_yx].append(image)
    clips = [[image] for image in images if image.frame_count > 1]
    # Beside a multi-frame file, a handful of single frames are snapshots.
    shortest = 10 if clips else 2
    clips += [sorted(frames, key=_place_in_series) for frames in series.values() if len(frames) >= shortest]
    return clips or list(series.values())[:1]


def clip_name(images: Sequence[DicomImage]) -> str:
    return f"{images[0].series_name} (a clip of {sum(image.frame_count for image in images)} frames)"


def read_dicom_cine(images: Sequence[DicomImage], progress: Progress) -> Cine:
    first, count = images[0], sum(image.frame_count for image in images)
    check_clip_size(count, first.shape_yx)
    if first.syntax in MPEGTransferSyntaxes:
        cine = _embedded_video(first, progress)
    else:
        aspect = _pixel_aspect(first)
        cine = assemble((frame for image in images for frame in _as_shown(image, aspect)), count, progress)
        cine = replace(cine, notes=cine.notes + ("The pixels were made square.",) * (aspect != 1))
    times_s = _times_s(images, len(cine.frames))
    return replace(
        cine,
        times_s=cine.times_s if times_s is None else times_s,
        calibration=_calibration(first),
        header=first.allowed_fields(),
        origin=first.origin(image.reference() for image in images),
    )


def _place_in_series(image: DicomImage) -> tuple[int, float]:
    return int(image.header.get("InstanceNumber") or 0), _clock_s(image) or 0


def _embedded_video(image: DicomImage, progress: Progress) -> Cine:
    from analysis.imaging.video import read_video

    with tempfile.TemporaryDirectory() as scratch:
        with Path(scratch, "stream").open("wb") as file:
            copy_video_stream(image, file)
        return read_video(Path(file.name), progress)


def _as_shown(image: DicomImage, aspect: float) -> Iterator[np.ndarray | None]:
    bits, count = image.header.BitsStored, 0
    for count, pixels in enumerate(decoded_frames(image), 1):  # noqa: B007
        if pixels is not None:
            if pixels.itemsize > 2:
                raise InputError("The frames have more than 16 bits. Export them with 8 to 16.")
            if pixels.dtype.kind == "i":
                pixels = (pixels.astype(np.int32) + 2 ** (bits - 1)).astype(np.uint16)
            if image.header.PhotometricInterpretation == "MONOCHROME1":
                pixels = 2**bits - 1 - pixels
            pixels = with_square_pixels(to_grey(pixels.astype(pixels.dtype.newbyteorder("="), copy=False)), aspect)
        yield pixels
    if not count:
        yield None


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
    frame_ms, rate = (float(first.field(name) or 0) for name in ("FrameTime", "CineRate"))
    interval_s = frame_ms / 1000 if frame_ms > 0 else 1 / rate if rate > 0 else np.nan
    return np.arange(count) * interval_s if np.isfinite(interval_s) else None
