"""A study as it is stored: a lossless TIFF, one page a frame or slice, described in JSON."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import IO, Any

import numpy as np
import tifffile

from analysis.imaging.cine import Calibration, Cine
from analysis.imaging.frames import Frames
from analysis.imaging.origin import Origin, SourceImage
from analysis.imaging.volume import Volume

PAGES_AT_ONCE = 16


def content_digest(study: Cine | Volume) -> str:
    """The same for the same pixels in the same place, however the files were named or compressed."""
    digest = hashlib.sha256()
    if isinstance(study, Volume):
        digest.update(np.rint(study.affine * 100).astype(np.int64).tobytes())
    for page in pages_of(study):
        digest.update(f"{page.shape}{page.dtype}".encode())
        digest.update(np.ascontiguousarray(page).data)
    return digest.hexdigest()


def write_archive(study: Cine | Volume, file: IO[bytes]) -> None:
    about: dict[str, Any] = {"header": study.header, "notes": study.notes, "images": study.origin.images}
    if isinstance(study, Volume):
        about["affine"] = study.affine.tolist()
    else:
        about["times_s"] = None if study.times_s is None else study.times_s.tolist()
        about["calibration"] = study.calibration and asdict(study.calibration)
        about |= {"damaged": study.damaged, "repeats": study.repeats}
    with tifffile.TiffWriter(tifffile.FileHandle(file, name="study.tif"), bigtiff=True) as tiff:
        for index, page in enumerate(pages_of(study)):
            tiff.write(
                page,
                description=None if index else json.dumps(about),
                metadata=None,
                compression="zstd",
                compressionargs={"level": 1},
                predictor=True,
                rowsperstrip=len(page),
            )


def read_archive(file: IO[bytes]) -> Cine | Volume:
    with tifffile.TiffFile(file, name="study.tif") as tiff:
        about = json.loads(tiff.pages.first.description)
        header, notes = about["header"], tuple(about["notes"])
        if "affine" in about:
            hu = tiff.asarray(key=slice(None)).reshape(-1, *tiff.pages.first.shape)
            return Volume(hu, np.array(about["affine"]), header, notes, _origin(about))
        return Cine(
            Frames(_decoded_pages(tiff, range(len(tiff.pages)))),
            about["times_s"] and np.array(about["times_s"]),
            about["calibration"] and Calibration(**about["calibration"]),
            header,
            notes,
            tuple(about["damaged"]),
            tuple(about["repeats"]),
            origin=_origin(about),
        )


def read_archived_origin(file: IO[bytes]) -> Origin:
    with tifffile.TiffFile(file, name="study.tif") as tiff:
        return _origin(json.loads(tiff.pages.first.description))


def read_archived_frames(file: IO[bytes], indices: Iterable[int]) -> Iterator[np.ndarray]:
    with tifffile.TiffFile(file, name="study.tif") as tiff:
        yield from _decoded_pages(tiff, list(indices))


def _decoded_pages(tiff: tifffile.TiffFile, indices: Sequence[int]) -> Iterator[np.ndarray]:
    """Several at a time, which lets the decoder use a second core."""
    for start in range(0, len(indices), PAGES_AT_ONCE):
        yield from tiff.asarray(key=list(indices[start : start + PAGES_AT_ONCE]), maxworkers=2).reshape(
            -1, *tiff.pages.first.shape
        )


def _origin(about: dict[str, Any]) -> Origin:
    return Origin(tuple(SourceImage(*image) for image in about["images"]))


def pages_of(study: Cine | Volume) -> Frames | np.ndarray:
    return study.hu if isinstance(study, Volume) else study.frames
