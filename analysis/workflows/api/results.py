"""A result as a script or a notebook uses it."""

import base64
import html
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import pandas as pd

from analysis.measures.findings import Finding, Term
from analysis.workflows.api.inputs import FilePath
from analysis.workflows.kinds import Section
from analysis.workflows.out_folder import write_files
from analysis.workflows.results import OVERVIEW_FILE, Result

NOTICE = "For research only: not a certified medical device."


class Results:
    """One analysis. Each table is an attribute, as a DataFrame with the columns of its CSV file.

    A clip has `segments`, `measures`, `trajectory`, `motion`, `marks` and, with a truth, `errors`.
    A scan has `vertebrae`, `angles` and `curve`.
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
        impression: Sequence[tuple[Term, str]] = (),
    ) -> None:
        self._result = result
        self._main = main
        self._command = command
        self._picture = picture
        self._impression = [f"{term}. {sentence}" for term, sentence in impression]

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
            table = pd.DataFrame(self._main.rows).drop(columns="Why", errors="ignore").to_string(index=False)
            return "\n".join([table, *self._impression, *self.notes, NOTICE])
        judged = [table.loc[:, :"finding"] for table in self.tables.values() if "finding" in table and len(table)]
        texts = [table.astype(object).map(_cell_text).to_string(index=False) for table in judged]
        return "\n".join([*texts, *self.notes, NOTICE])

    def _repr_html_(self) -> str:
        parts = [pd.DataFrame(self._main.rows).to_html(index=False)]
        if png := self.overview_png:
            address = f"data:image/png;base64,{base64.b64encode(png).decode()}"
            parts.append(f'<img alt="Overview" style="max-width: 100%" src="{address}">')
        parts += [f"<p>{html.escape(note)}</p>" for note in (self._main.note, *self._impression, *self.notes, NOTICE)]
        return "\n".join(parts)


def _cell_text(cell: object) -> str:
    if pd.isna(cell):
        return ""
    return f"{cell:.1f}" if isinstance(cell, float) else str(cell)
