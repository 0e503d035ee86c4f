"""An image's pages, as pictures that a browser can show."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import cv2
import numpy as np

from analysis.imaging.archive import read_archived_frames
from analysis.imaging.display import in_one_window, jpeg_url
from analysis.imaging.image import Image, Rectangle
from analysis.imaging.readers.limits import MAX_FILMS
from db.blobs import Blobs
from db.store import Store
from db.tables import StudyImage

MAX_PLAYBACK_FRAMES = 400
PREVIEW_PX = 560
FILM_SIDE_PX = 2400
MASK_BGR = (0, 140, 255)
# Pictures are asked for at every click, and only the first reads the whole blob to check it.
_verified: set[str] = set()


def playback_frames(count: int) -> list[int]:
    """Choose the frames to play: all, or of a long clip an even sample."""
    return list(range(0, count, -(-count // MAX_PLAYBACK_FRAMES)))


def grey_frames(store: Store, image: StudyImage, indices: Sequence[int], *, max_side_px: int) -> Iterator[np.ndarray]:
    """Yield stored pages in 8 bits, all under the grey window of the middle one."""
    with store.blobs.open(image.blob, verify=image.blob not in _verified) as file:
        _verified.add(image.blob)
        pages = read_archived_frames(file, [image.pages // 2, *indices])
        yield from in_one_window(next(pages), pages, max_side_px=max_side_px)


def frame_pictures(store: Store, image: StudyImage, indices: Sequence[int], *, max_side_px: int) -> list[str]:
    """Give stored pages as data addresses."""
    return [jpeg_url(grey) for grey in grey_frames(store, image, indices, max_side_px=max_side_px)]


def film_picture(store: Store, image: StudyImage) -> str:
    """Give a stored film as a data address."""
    return _film_picture(store.blobs, image.blob)


# A film is shown again after each correction. Blanking gives it another blob.
@lru_cache(maxsize=MAX_FILMS)
def _film_picture(blobs: Blobs, blob: str) -> str:
    with blobs.open(blob) as file:
        (pixels,) = read_archived_frames(file, [0])
    return jpeg_url(next(in_one_window(pixels, [pixels], max_side_px=FILM_SIDE_PX)), quality=88)


def preview_picture(image: Image, masks: Sequence[Rectangle], *, page: int) -> str:
    """Give a page of an image that is not stored yet, with those masks outlined."""
    return _outlined(image.in_grey(page), masks)


def stored_preview(store: Store, image: StudyImage, masks: Sequence[Rectangle], *, page: int = 0) -> str:
    """Give a page of a stored image, with those masks outlined."""
    (grey,) = grey_frames(store, image, [page], max_side_px=max(image.rows, image.columns))
    return _outlined(grey, masks)


def _outlined(grey: np.ndarray, masks: Sequence[Rectangle]) -> str:
    scale = PREVIEW_PX / max(grey.shape)
    size = [max(1, round(side * scale)) for side in grey.shape[::-1]]
    picture = cv2.cvtColor(cv2.resize(grey.astype(np.uint8), size, interpolation=cv2.INTER_AREA), cv2.COLOR_GRAY2BGR)
    for mask in masks:
        cv2.rectangle(picture, [round(side * scale) for side in mask], MASK_BGR, 2)
    return jpeg_url(picture)
