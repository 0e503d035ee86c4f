"""An image as it is stored: a lossless TIFF, one page a frame or slice, described in JSON."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import tifffile

from analysis.imaging.image import AnyImage, Image
from analysis.imaging.origin import Origin, SourceImage

PAGES_AT_ONCE = 16


def content_digest(images: Sequence[Image]) -> str:
    """Give a digest that is the same for the same pixels in the same place, however the files were named or packed."""
    digest = hashlib.sha256()
    for image in images:
        digest.update(image.placement())
        for page in image.pages:
            digest.update(f"{page.shape}{page.dtype}".encode())
            digest.update(np.ascontiguousarray(page).data)
    return digest.hexdigest()


def write_archive(image: Image, file: IO[bytes]) -> None:
    """Write an image."""
    about = {"header": image.header, "notes": image.notes, "images": image.origin.images} | image.facts()
    with tifffile.TiffWriter(tifffile.FileHandle(file, name="study.tif"), bigtiff=True) as tiff:
        for index, page in enumerate(image.pages):
            tiff.write(
                page,
                description=None if index else json.dumps(about),
                metadata=None,
                compression="zstd",
                compressionargs={"level": 1},
                predictor=True,
                rowsperstrip=len(page),
            )


def read_archive(file: IO[bytes], image_type: type[AnyImage]) -> AnyImage:
    """Read an image of that type."""
    with tifffile.TiffFile(file, name="study.tif") as tiff:
        about = json.loads(tiff.pages.first.description)
        common = {"header": about["header"], "notes": tuple(about["notes"]), "origin": _origin(about)}
        return image_type.from_stored(_Pages(tiff, range(len(tiff.pages))), about, **common)


def read_archived_facts(file: IO[bytes]) -> dict[str, Any]:
    """Read only an image's description."""
    with tifffile.TiffFile(file, name="study.tif") as tiff:
        return json.loads(tiff.pages.first.description)


def read_archived_source(file: IO[bytes]) -> tuple[dict[str, str], Origin]:
    """Read only an image's header, and where it came from."""
    about = read_archived_facts(file)
    return about["header"], _origin(about)


def read_archived_frames(file: IO[bytes], indices: Iterable[int]) -> Iterator[np.ndarray]:
    """Read only some of an image's pages."""
    with tifffile.TiffFile(file, name="study.tif") as tiff:
        yield from _Pages(tiff, list(indices))


@dataclass(frozen=True)
class _Pages:
    tiff: tifffile.TiffFile
    indices: Sequence[int]

    def __iter__(self) -> Iterator[np.ndarray]:
        # Several at a time let the decoder use a second core.
        for start in range(0, len(self.indices), PAGES_AT_ONCE):
            some = self.tiff.asarray(key=list(self.indices[start : start + PAGES_AT_ONCE]), maxworkers=2)
            yield from some.reshape(-1, *self.tiff.pages.first.shape)

    def as_array(self) -> np.ndarray:
        return self.tiff.asarray(key=list(self.indices)).reshape(-1, *self.tiff.pages.first.shape)


def _origin(about: dict[str, Any]) -> Origin:
    return Origin(tuple(SourceImage(*image) for image in about["images"]))
