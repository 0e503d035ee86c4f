"""A still radiograph, and a study made of them."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from analysis.errors import InputError
from analysis.imaging.image import Calibration, Image, Rectangle, StoredPages
from analysis.imaging.origin import Origin
from analysis.imaging.readers.limits import check_film_count

STORED_FACTS = ("view", "posture", "rightwards", "is_bent")


@dataclass(frozen=True)
class Film(Image):
    """`pixels` is (rows, columns), as displayed. An unknown view, posture or calibration is None.

    `rightwards` is the patient's direction that the header puts at the picture's right: L, R, A or P.
    A film `is_bent` where the header says that the patient was bending.
    """

    page_noun = "film"
    pixels: np.ndarray
    calibration: Calibration | None = None
    view: str | None = None
    posture: str | None = None
    header: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    masks: tuple[Rectangle, ...] = ()
    origin: Origin = field(default_factory=Origin)
    rightwards: str | None = None
    is_bent: bool = False

    @property
    def pages(self) -> np.ndarray:
        """The one picture."""
        return self.pixels[None]

    def with_pages(self, pages: Iterable[np.ndarray], **changes: Any) -> Self:
        """Give the same film with other pixels."""
        (pixels,) = pages
        return replace(self, pixels=pixels, **changes)

    def facts(self) -> dict[str, Any]:
        """Give the calibration, and how the patient stood."""
        calibration = self.calibration and asdict(self.calibration)
        return {"calibration": calibration} | {name: getattr(self, name) for name in STORED_FACTS}

    @classmethod
    def from_stored(cls, pages: StoredPages, facts: dict[str, Any], **common: Any) -> Self:
        """Make the film again."""
        calibration = facts["calibration"] and Calibration(**facts["calibration"])
        return cls(pages.as_array()[0], calibration, **{name: facts[name] for name in STORED_FACTS}, **common)


@dataclass(frozen=True)
class Radiographs:
    """One patient's films from one visit. A film's place in `films` is its `frame` in every table."""

    films: tuple[Film, ...]

    def __post_init__(self) -> None:
        check_film_count(len(self.films))
        origins = [film.origin for film in self.films]
        if len({(origin.patient_id, origin.issuer) for origin in origins if origin.patient_id}) > 1:
            raise InputError("The films belong to more than one patient. Give one patient's films at a time.")


def film_name(frame: int) -> str:
    """Name a film for a reader, who counts from 1."""
    return f"film {frame + 1}"
