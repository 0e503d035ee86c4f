"""Measured films."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.geometry.boxes import Box
from analysis.imaging.tables.writing import marks_table
from analysis.marking.checks.column import is_upside_down
from analysis.measures.curves.angle import Angle
from analysis.measures.films.column import FilmColumn
from analysis.measures.findings import Finding
from analysis.measures.motion.instability import NOT_COVERED
from analysis.measures.motion.rows import SegmentFinding
from analysis.workflows.films.marked import MarkedFilm
from analysis.workflows.options import FilmOptions
from analysis.workflows.results import Result
from analysis.workflows.tables import ANGLES, BALANCE, DISCS, FILMS, SEGMENTS


@dataclass(frozen=True)
class Alignment:
    """Where the vertebrae that were followed lie on one film of a set. `poses` are by level, in its own pixels."""

    reference: int
    scale: float
    is_mirrored: bool
    poses: Mapping[str, Sequence[float]]


@dataclass(frozen=True, kw_only=True)
class FilmsResult(Result):
    """Each film's marks and measures, and the movement between the films.

    `columns` and `alignments` are by frame, for the films that were measured and for those that were registered.
    `warnings` are the notes that a reader must see before trusting a number.
    """

    marked: Sequence[MarkedFilm]
    columns: Mapping[int, FilmColumn]
    alignments: Mapping[int, Alignment]
    options: FilmOptions
    warnings: tuple[str, ...]

    @property
    def marks(self) -> list[Box]:
        """The marks of all the films."""
        return [box for film in self.marked for box in film.boxes]

    @property
    def judged_segments(self) -> list[SegmentFinding]:
        """The movement between lateral films, of the segments that the criteria cover."""
        return [one for one in self.rows_of(SEGMENTS) if one.view == "lateral" and one.reason != NOT_COVERED]

    def takes_hips(self, frame: int) -> bool:
        """Say whether femoral heads can be placed on a film: it must show S1 from a known side."""
        column = self.columns.get(frame)
        return bool(column and column.anterior and "S1" in column.levels)

    def findings(self) -> Iterator[Finding]:
        """Yield what was judged. What is only reported has no say, and a film that could not be measured has."""
        yield from (angle.finding for angle in self.rows_of(ANGLES) if is_judged(angle))
        yield from (disc.finding for disc in self.rows_of(DISCS))
        yield from (one.finding for one in self.rows_of(BALANCE) if one.is_judged)
        yield from (one.finding for one in self.judged_segments)
        laterals = [frame for frame, column in self.columns.items() if column.view == "lateral"]
        is_unmatched = len(laterals) > 1 and not set(laterals) <= self.alignments.keys()
        breaks_off = any(column.breaks_off for column in self.columns.values())
        if len(self.columns) < len(self.marked) or is_unmatched or breaks_off:
            yield Finding.NOT_ASSESSABLE

    def further_tables(self) -> dict[str, pd.DataFrame]:
        """Give the marks, each with what was settled of its film."""
        tables = []
        for facts, film in zip(self.rows_of(FILMS), self.marked, strict=True):
            if film.boxes:
                options = {name: getattr(facts, name) for name in ("view", "anterior", "left", "posture")}
                options["upside_down"] = is_upside_down(film.boxes)
                # A scale from the header would come back as the user's, so only the user's is written.
                options["pixel_mm"] = self.options.stated_of(facts.frame).pixel_mm or np.nan
                tables.append(marks_table(film.boxes, with_hips=True, **options))
        return {"marks": pd.concat(tables, ignore_index=True)}


def is_judged(angle: Angle) -> bool:
    """Say whether an angle has a say in its study's finding."""
    # A lumbar film shows a little of the chest, and is not the less assessed for that.
    is_a_glimpse = angle.plane == "sagittal" and angle.at_least
    return bool(angle.criteria) and not is_a_glimpse
