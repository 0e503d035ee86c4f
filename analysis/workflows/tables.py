"""The tables of results. Each takes its columns, in files and in the store, from the dataclass of its rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from analysis.measures.bone import Vertebra
from analysis.measures.catalogue import Measure, measures_of
from analysis.measures.curves.angle import Angle
from analysis.measures.films.rows import Balance, FilmBody, FilmDisc, FilmFacts
from analysis.measures.motion.rows import PhaseCurves, SegmentFinding, SegmentMeasures
from analysis.measures.pelvis import Pelvis
from analysis.statistics.detection import Detection, WindowCount
from analysis.statistics.tracking_errors import LevelErrors
from analysis.statistics.tracking_scores import TrackScores

Row = TypeVar("Row")
# Curves are packed, so that a cohort's thousands load at once.
PACKED = np.dtype("<f4")


@dataclass(frozen=True)
class ResultTable(Generic[Row]):
    """A named table of one type of row. One that is not `exported` is kept for the cohort pages alone."""

    name: str
    row_type: type[Row]
    exported: bool = True

    @property
    def measures(self) -> dict[str, Measure]:
        """Its columns, by name."""
        return measures_of(self.row_type)

    def cells_of(self, row: Row) -> dict[str, Any]:
        """Give a row's values as files and the store hold them."""
        return {name: _cell(measure, getattr(row, name)) for name, measure in self.measures.items()}

    def row_from(self, cells: Mapping[Any, Any]) -> Row:
        """Make a row again from its cells."""
        return self.row_type(**{name: _value(measure, cells[name]) for name, measure in self.measures.items()})


SEGMENTS = ResultTable("segments", SegmentFinding)
MEASURES = ResultTable("measures", SegmentMeasures)
ERRORS = ResultTable("errors", LevelErrors)
VERTEBRAE = ResultTable("vertebrae", Vertebra)
ANGLES = ResultTable("angles", Angle)
PELVIS = ResultTable("pelvis", Pelvis)
FILMS = ResultTable("films", FilmFacts)
DISCS = ResultTable("discs", FilmDisc)
HEIGHTS = ResultTable("heights", FilmBody)
BALANCE = ResultTable("balance", Balance)
PHASES = ResultTable("phases", PhaseCurves, exported=False)
SCORES = ResultTable("scores", TrackScores, exported=False)
DETECTION = ResultTable("detection", Detection, exported=False)
WINDOWS = ResultTable("windows", WindowCount, exported=False)


def cell_type(measure: Measure) -> type:
    """Give the type of a measure's cells."""
    if measure.wording:
        return str
    return bytes if measure.value_type is np.ndarray else measure.value_type


def unpacked(curves: Sequence[bytes], length: int) -> np.ndarray:
    """Give stored curves of one length as an array (curves, length)."""
    return np.frombuffer(b"".join(curves), PACKED).reshape(-1, length).astype(float)


def _cell(measure: Measure, value: Any) -> Any:
    if value is None:
        return None
    if measure.wording:
        return measure.wording[value].word
    return value.astype(PACKED).tobytes() if measure.value_type is np.ndarray else measure.value_type(value)


def _value(measure: Measure, cell: Any) -> Any:
    if measure.wording:
        return measure.wording.finding_of(cell)
    return np.frombuffer(cell, PACKED) if measure.value_type is np.ndarray else cell
