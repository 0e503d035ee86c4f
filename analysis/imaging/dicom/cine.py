"""Fluoroscopy from DICOM: one multi-frame file, or one file a frame."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydicom.uid import MPEGTransferSyntaxes
from pydicom.valuerep import DT, TM

from analysis.errors import InputError
from analysis.imaging.cine import Cine, to_grey, with_square_pixels
from analysis.imaging.dicom.files import DicomImage
from analysis.imaging.dicom.pixels import copy_video_stream, decoded_frames
from analysis.imaging.dicom.scale import header_calibration, pixel_aspect
from analysis.imaging.readers.assembly import assemble
from analysis.imaging.readers.limits import check_clip_size
from analysis.imaging.readers.numbering import with_gaps
from analysis.progress import Progress
from analysis.scratch import scratch_folder

MIN_FRAMES_BESIDE_OTHERS = 10


def find_clips(images: Sequence[DicomImage]) -> list[list[DicomImage]]:
    """List each multi-frame file, then each series of single frames.

    A lone still counts only if there is nothing else.
    """
    series: dict[tuple, list[DicomImage]] = defaultdict(list)
    for image in images:
        if image.frame_count == 1:
            series[image.series_key].append(image)
    clips = [[image] for image in images if image.frame_count > 1]
    # Beside a multi-frame file, a handful of single frames are snapshots.
    shortest = MIN_FRAMES_BESIDE_OTHERS if clips else 2
    clips += [sorted(frames, key=place_in_series) for frames in series.values() if len(frames) >= shortest]
    return clips or list(series.values())[:1]


def clip_name(images: Sequence[DicomImage]) -> str:
    """Name a clip for a message that asks which is meant."""
    return f"{images[0].series_name} (a clip of {sum(image.frame_count for image in images)} frames)"


def read_dicom_cine(images: Sequence[DicomImage], progress: Progress) -> Cine:
    """Read one of `find_clips`. Where one file a frame lacks a number, the missing frame keeps its place."""
    first = images[0]
    placed = with_gaps(images, [place_in_series(image)[0] for image in images])
    count = sum(image.frame_count if image else 1 for image in placed)
    check_clip_size(count, first.shape_yx)
    if first.syntax in MPEGTransferSyntaxes:
        cine = _embedded_video(first, progress)
    else:
        aspect = pixel_aspect(first)
        frames = (frame for image in placed for frame in (shown_frames(image, aspect) if image else [None]))
        cine = assemble(frames, count, progress)
        if aspect != 1:
            cine = replace(cine, notes=(*cine.notes, "The pixels were made square."))
    times_s = _times_s(first, placed, len(cine.frames))
    calibration, scale_notes = header_calibration(images)
    return replace(
        cine,
        times_s=cine.times_s if times_s is None else times_s,
        calibration=calibration,
        notes=cine.notes + scale_notes,
        header=first.allowed_fields(),
        origin=first.origin(image.reference() for image in images),
    )


def place_in_series(image: DicomImage) -> tuple[int, float]:
    """Give what a series' images are ordered by."""
    return int(image.header.get("InstanceNumber") or 0), _clock_s(image) or 0


def _embedded_video(image: DicomImage, progress: Progress) -> Cine:
    from analysis.imaging.readers.video import read_video

    with scratch_folder() as scratch:
        with Path(scratch, "stream").open("wb") as file:
            copy_video_stream(image, file)
        return read_video(Path(file.name), progress)


def shown_frames(image: DicomImage, aspect: float) -> Iterator[np.ndarray | None]:
    """Yield a file's frames as a viewer shows them: grey, and with square pixels. A damaged one is None."""
    bits = image.header.BitsStored
    count = 0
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


def _clock_s(image: DicomImage) -> float | None:
    text = image.header.get("ContentTime") or image.header.get("AcquisitionTime")
    try:
        time = TM(text or "")
    except ValueError:
        return None
    return 3600 * time.hour + 60 * time.minute + time.second + time.microsecond / 1e6 if time else None


def _times_s(first: DicomImage, images: Sequence[DicomImage | None], count: int) -> np.ndarray | None:
    stamps = [first.field("FrameAcquisitionDateTime", "FrameContentSequence", n) for n in range(count)]
    if len(images) > 1:
        present = [index for index, image in enumerate(images) if image]
        clocks = np.array([_clock_s(image) for image in images if image], dtype=float)
        times = np.interp(range(len(images)), present, clocks)
    elif all(stamps):
        times = np.array([DT(stamp).timestamp() for stamp in stamps])
    else:
        times = np.cumsum(np.array(first.field("FrameTimeVector") or [], dtype=float))[:count] / 1000
    if len(times) == count and (np.diff(times) > 0).all():
        return times - times[0]
    frame_ms, rate = (float(first.field(name) or 0) for name in ("FrameTime", "CineRate"))
    interval_s = frame_ms / 1000 if frame_ms > 0 else 1 / rate if rate > 0 else np.nan
    return np.arange(count) * interval_s if np.isfinite(interval_s) else None
