"""A film with its marks, and what the finder made of it. That is enough to measure it again."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from analysis.geometry.boxes import Box
from analysis.marking.found import Aspect
from analysis.measures.motion.segments import Side


@dataclass(frozen=True)
class MarkedFilm:
    """`boxes` run from head to foot, and are none where no spine was seen.

    `heart` is the side of the film, once it is head up, that shows the heart, and `marker` the side that a letter
    calls the patient's left. `dispute` says how the picture contradicts a reader's names.
    """

    boxes: tuple[Box, ...] = ()
    aspect: Aspect | None = None
    heart: Side | None = None
    marker: Side | None = None
    dispute: str | None = None

    @classmethod
    def from_stored(cls, fields: Mapping[str, Any]) -> "MarkedFilm":
        """Make it again from its fields as JSON holds them."""
        boxes = tuple(map(Box.from_stored, fields["boxes"]))
        return cls(**{**fields, "boxes": boxes, "aspect": fields["aspect"] and Aspect(**fields["aspect"])})
