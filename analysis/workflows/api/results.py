"""A result as a script or a notebook uses it."""

import base64
import html
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.measures.findings import Finding, Term
from analysis.workflows.api.inputs import FilePath
from analysis.workflows.impression import Line
from analysis.workflows.kinds import Section
from analysis.workflows.out_folder import write_files
from analysis.workflows.results import OVERVIEW_FILE, Result, as_frame
from analysis.workflows.tables import ResultTable

NOTICE = "For research only: not a certified medical device."
# The heading under which a reader's table gives the reason for each finding.
WHY = "Why"


class Results:
    """One analysis. Each table is an attribute, as a DataFrame with the columns of its CSV file.

    A clip has `segments`, `measures`, `trajectory`, `motion`, `marks` and, with a truth, `errors`.
    A scan has `vertebrae`, `angles`, `curve` and `pelvis`.
    Films have `films`, `marks` and `angles`, and as far as they allow, `discs`, `heights`, `balance`, `measures` and
    `segments`.
    """

    def __init__(
        self,
        result: Result,
        main: Section,
        *,
        command: str,
        picture: Callable[[], bytes | None] | None = None,
        impression: Sequence[Line] = (),
    ) -> None:
        self._result = result
        self._main = main
        self._command = command
        self._picture = picture
        self._impression = [str(line) for line in impression]

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by name."""
        return self._result.results | self._result.further_tables()

    @property
    def finding(self) -> Finding:
        """The whole study's finding."""
        return self._result.finding

    @property
    def notes(self) -> tuple[str, ...]:
        """What was set aside, repaired or left unknown."""
        return self._result.notes

    @property
    def overview_png(self) -> bytes | None:
        """The marks and angles on the key pictures."""
        return self._picture() if self._picture else self._result.files.get(OVERVIEW_FILE)

    def save(self, folder: FilePath, *, inputs: tuple[Path, ...] = ()) -> list[str]:
        """Write the files that the command would, and list them. No file of the user's is replaced."""
        return write_files(Path(folder), self._command, self._result.all_files(), inputs=inputs)

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name.startswith("_") or name == "tables":
            raise AttributeError(name)
        if name not in self.tables:
            raise AttributeError(f"This result has no table {name}. It has: {', '.join(self.tables)}.")
        return self.tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        if self._impression:
            texts = [_section_text(self._main), *self._impression]
        else:
            judged = [table for table in self._result.rows if "finding" in table.measures and table.exported]
            texts = [_rows_text(table, rows) for table in judged if (rows := self._result.rows_of(table))]
        return "\n".join([*texts, *self.notes, NOTICE])

    def _repr_html_(self) -> str:
        parts = [pd.DataFrame(self._main.rows).to_html(index=False)]
        if png := self.overview_png:
            address = f"data:image/png;base64,{base64.b64encode(png).decode()}"
            parts.append(f'<img alt="Overview" style="max-width: 100%" src="{address}">')
        parts += [f"<p>{html.escape(note)}</p>" for note in (self._main.note, *self._impression, *self.notes, NOTICE)]
        return "\n".join(parts)


def _section_text(section: Section) -> str:
    """Give a table as a reader sees it."""
    if not section.rows:
        return f"{section.title}: none could be measured."
    reasons = [
        "" if any(isinstance(cell, Term) and cell.finding is Finding.CLEAR for cell in row.values()) else row.get(WHY)
        for row in section.rows
    ]
    return _with_reasons(pd.DataFrame(section.rows).drop(columns=WHY, errors="ignore"), WHY, reasons)


def _rows_text(table: ResultTable, rows: Sequence[Any]) -> str:
    """Give a table's columns as its file has them, as far as the finding."""
    cells = as_frame(table, rows).loc[:, :"finding"].astype(object).map(_cell_text)
    reasons = ["" if row.finding is Finding.CLEAR else getattr(row, "reason", "") for row in rows]
    return _with_reasons(cells, "reason", reasons)


def _with_reasons(cells: pd.DataFrame, heading: str, reasons: Sequence[object]) -> str:
    """Lay a table out with the reasons last, and unpadded, so that a long one wraps no other row."""
    lines = cells.to_string(index=False).splitlines()
    endings = [heading if any(reasons) else "", *reasons]
    return "\n".join(f"{line}  {ending or ''}".rstrip() for line, ending in zip(lines, endings, strict=True))


def _cell_text(cell: object) -> str:
    if pd.isna(cell):
        return ""
    return f"{cell:.1f}" if isinstance(cell, float) else str(cell)
