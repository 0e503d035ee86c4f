"""What an analysis produces, whether for a folder, a notebook or the store."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from analysis.imaging.image import Calibration
from analysis.imaging.tables.writing import csv_bytes, rows_table
from analysis.measures.catalogue import Measure
from analysis.measures.findings import Finding, overall
from analysis.workflows.tables import ResultTable, Row

OVERVIEW_FILE = "overview.png"


@dataclass(frozen=True, kw_only=True)
class Result:
    """Typed rows by their table, and every other file by its name. Each kind of study adds what is its own.

    `view` is the one that an X-ray was measured as. It is `directed` where its facing gave the measures their signs.
    """

    rows: Mapping[ResultTable, Sequence[Any]]
    files: Mapping[str, bytes] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    model_version: str = ""
    calibration: Calibration | None = None
    view: str | None = None
    directed: bool = False

    def rows_of(self, table: ResultTable[Row]) -> Sequence[Row]:
        """Give one table's rows, which may be none."""
        return self.rows.get(table, ())

    def findings(self) -> Iterator[Finding]:
        """Yield every finding that counts towards the study's own."""
        for table, rows in self.rows.items():
            for name in (name for name, measure in table.measures.items() if measure.wording):
                yield from (getattr(row, name) for row in rows)

    @property
    def finding(self) -> Finding:
        """The one word for the worklist."""
        return overall(self.findings())

    @property
    def results(self) -> dict[str, pd.DataFrame]:
        """The exported tables by name, with the columns of their files."""
        return {table.name: as_frame(table, rows) for table, rows in self.rows.items() if table.exported}

    def further_tables(self) -> dict[str, pd.DataFrame]:
        """Give the tables that are files alone, and no rows in the store, by name."""
        return {}

    def all_files(self) -> dict[str, bytes]:
        """Give everything as files, by name."""
        tables = self.results | self.further_tables()
        return {f"{name}.csv": csv_bytes(table) for name, table in tables.items()} | dict(self.files)


def as_frame(table: ResultTable[Row], rows: Sequence[Row]) -> pd.DataFrame:
    """Give rows as a DataFrame. An unknown figure is NaN, or NA among whole numbers and truth values."""
    frame = rows_table([list(table.cells_of(row).values()) for row in rows], list(table.measures))
    return frame.astype({name: _dtype(measure) for name, measure in table.measures.items()})


def _dtype(measure: Measure) -> Any:
    return {float: float, int: "Int64", bool: "boolean" if measure.optional else bool}.get(measure.value_type, object)
