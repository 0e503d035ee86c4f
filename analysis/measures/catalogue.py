"""How a measure is declared.

Each is declared once, on the field of the dataclass that holds it. The store's columns, the files, the data
dictionary, the pages, the report and DICOM all follow from that declaration.
"""

from dataclasses import dataclass, fields, replace
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from analysis.measures.findings import Wording

UNKNOWN = "–"


@dataclass(frozen=True)
class Unit:
    """A unit by its name, by what follows a figure, and by its code in UCUM, which DICOM uses."""

    name: str
    suffix: str = ""
    ucum: str = "1"


NO_UNIT = Unit("")
DEGREES = Unit("degrees", "°", "deg")
MM = Unit("mm", " mm", "mm")
PX = Unit("px", " px")
HU = Unit("HU", " HU", "[hnsf'U]")
SECONDS = Unit("s", " s", "s")


def percent_of(whole: str) -> Unit:
    """Make the unit of a share of something."""
    return Unit(f"% of {whole}", "%", "%")


@dataclass(frozen=True)
class Measure:
    """One column of a table of results.

    `error` names the column that holds its standard error, and `wording` spells it if it is a finding. Cohorts are
    `compared` by some measures, and some go `in_dicom`, under their `snomed` code or else under their own name.
    `name`, `value_type` and `optional` are taken from the field.
    """

    label: str
    meaning: str = ""
    unit: Unit = NO_UNIT
    decimals: int = 1
    error: str | None = None
    wording: Wording | None = None
    compared: bool = False
    in_dicom: bool = False
    snomed: str | None = None
    needs_corners: bool = False
    needs_movement: bool = False
    name: str = ""
    value_type: type = float
    optional: bool = True

    @property
    def title(self) -> str:
        """The label with its unit, as for the axis of a chart."""
        return f"{self.label} ({self.unit.suffix.strip()})" if self.unit.suffix else self.label


def measures_of(row_type: type) -> dict[str, Measure]:
    """Give the measures that a dataclass declares, by name and in its order."""
    return _measures_of(row_type)


@cache
def _measures_of(row_type: type) -> dict[str, Measure]:
    hints = get_type_hints(row_type, include_extras=True)
    return {field.name: _declared(field.name, hints[field.name]) for field in fields(row_type)}


def figure(value: float | None, decimals: int = 1, suffix: str = "", *, error: float | None = None) -> str:
    """Write a figure for a reader, with its error if it has one. An unknown one is a dash."""
    if value is None or np.isnan(value):
        return UNKNOWN
    # Adding zero turns a rounded −0 into 0.
    text = f"{round(value, decimals) + 0:.{decimals}f}{suffix}"
    return text if error is None or np.isnan(error) else f"{text} ± {figure(error, decimals)}"


def counted(count: int, one: str, several: str) -> str:
    """Write a count with the word that suits it."""
    return f"{count:,} {one if count == 1 else several}"


def shown(row: Any, name: str) -> object:
    """Give one field of a row as a reader sees it: a text, or the Term of a finding."""
    measure = measures_of(type(row))[name]
    value = getattr(row, name)
    if measure.wording:
        return measure.wording[value]
    if measure.value_type not in (int, float):
        return UNKNOWN if value is None else str(value)
    error = getattr(row, measure.error) if measure.error else None
    decimals = 0 if measure.value_type is int else measure.decimals
    return figure(value, decimals, measure.unit.suffix, error=error)


def labelled(row: Any, *names: str) -> dict[str, object]:
    """Give some fields of a row as a reader sees them, each under its label."""
    return {measures_of(type(row))[name].label: shown(row, name) for name in names}


def _declared(name: str, hint: Any) -> Measure:
    hint, measure = get_args(hint) if get_origin(hint) is Annotated else (hint, Measure(name))
    choices = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    value_type = str if get_origin(choices[0]) is Literal else choices[0]
    return replace(measure, name=name, value_type=value_type, optional=NoneType in choices)
