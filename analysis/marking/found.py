"""A spine as the finder saw it on one picture."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from analysis.geometry.boxes import Box
from analysis.measures.motion.segments import Side, View


@dataclass(frozen=True)
class Aspect:
    """How a picture shows the patient. What the picture leaves in doubt is None.

    `anterior` is the side that the patient faces once the picture is turned to have the head at the top.
    """

    view: View | None
    anterior: Side | None
    upside_down: bool


@dataclass(frozen=True)
class FoundSpine:
    """Bodies from head to foot. `corners_px` is (bodies, 4, 2), clockwise from each body's own top left."""

    levels: tuple[str, ...]
    corners_px: np.ndarray
    confidence: np.ndarray
    names_are_certain: bool
    aspect: Aspect
    has_dark_bone: bool
    # The outlines of fainter bodies beyond the column's ends, which a reader may add.
    spare_corners_px: np.ndarray

    @property
    def centres_px(self) -> np.ndarray:
        """The means of each body's corners."""
        return self.corners_px.mean(axis=1)

    @property
    def pitch_px(self) -> float:
        """The usual distance from one centre to the next."""
        return median_pitch_px(self.centres_px)

    def with_points(self, convert: Callable[[np.ndarray], np.ndarray]) -> "FoundSpine":
        """Give the same spine in another picture's pixels. `convert` takes and gives corners (bodies, 4, 2)."""
        return replace(self, corners_px=convert(self.corners_px), spare_corners_px=convert(self.spare_corners_px))

    def with_sure_ends(self, min_confidence: float) -> "FoundSpine":
        """Drop the fainter bodies at either end, unless that leaves no segment. S1 stays, since it gave the names."""
        sure = np.flatnonzero((self.confidence >= min_confidence) | (np.array(self.levels) == "S1"))
        kept = slice(sure[0], sure[-1] + 1) if len(sure) > 1 else slice(None)
        return replace(
            self, levels=self.levels[kept], corners_px=self.corners_px[kept], confidence=self.confidence[kept]
        )

    def boxes(self, frame: int) -> list[Box]:
        """Give the bodies as automatic marks on that frame."""
        return [
            replace(
                Box.around(frame, level, corners_px.round(2), on_bone=True),
                source="automatic",
                confidence=round(confidence, 2),
                level_certain=self.names_are_certain,
            )
            for level, corners_px, confidence in zip(
                self.levels, self.corners_px, self.confidence.tolist(), strict=True
            )
        ]


def median_pitch_px(centres_px: np.ndarray) -> float:
    """Give the usual distance from one centre to the next, along a column of two or more."""
    return float(np.median(np.linalg.norm(np.diff(centres_px, axis=0), axis=1)))
