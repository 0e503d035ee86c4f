"""The bodies that the marking page offers on a frame, for a box to snap to or a click to add."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from analysis.geometry.boxes import Box
from analysis.imaging.archive import read_archived_frames
from db.blobs import Blobs
from db.store import Store
from db.tables import StudyImage


@dataclass(frozen=True)
class Offers:
    """`named` are the column's bodies. `unnamed` are the places just past its ends, as corners (bodies, 4, 2)."""

    named: list[Box]
    unnamed: np.ndarray


def offered_bodies(store: Store, image: StudyImage, page: int, frame: int) -> Offers:
    """Find the bodies on one page of a stored image, which is that frame of its study. No sure spine gives none."""
    return _found_on(store.blobs, image.blob, page, frame)


# A page is drawn again at every drag, with the same frame.
@lru_cache(maxsize=64)
def _found_on(blobs: Blobs, blob: str, page: int, frame: int) -> Offers:
    # These load torch, which no other page needs.
    from analysis.marking.finder import find_spine, load_finder
    from analysis.networks.devices import choose_device

    with blobs.open(blob, verify=False) as file:
        (picture,) = read_archived_frames(file, [page])
    spine = find_spine(picture, load_finder(choose_device("cpu")))
    return Offers(spine.boxes(frame), spine.spare_corners_px) if spine else Offers([], np.empty((0, 4, 2)))
