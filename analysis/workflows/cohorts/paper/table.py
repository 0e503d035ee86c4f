"""A table of statistics: as a reader sees it, and as numbers for a file."""

import math
from dataclasses import dataclass
from decimal import Decimal

import pandas as pd

from analysis.imaging.tables.writing import csv_bytes

FILE_DIGITS = 6
# Beyond a measure's own decimals. Values that all agree have a spread of rounding errors, which is not worth showing.
MAX_FURTHER_DECIMALS = 2


@dataclass(frozen=True)
class Table:
    """`shown` holds rounded text, and `values` the same as numbers, one to a cell. `name` is that of its file."""

    name: str
    shown: pd.DataFrame
    values: pd.DataFrame
    note: str = ""


def decimals_for(table: pd.DataFrame, usual: int) -> int:
    """Choose the decimals for estimates in one unit, which are at least the `usual` ones.

    The typical `sd` gets two significant digits, and the typical interval from `low` to `high` has ends that differ.
    """
    spreads = [((table["high"] - table["low"]) / 2, 1), *([(table["sd"], 2)] if "sd" in table else [])]
    needed = [
        digits - 1 - math.floor(math.log10(typical))
        for spread, digits in spreads
        if (typical := spread.astype(float).dropna().quantile()) > 0
    ]
    return min(max([usual, *needed]), usual + MAX_FURTHER_DECIMALS)


def table_csv(values: pd.DataFrame, *, simulated: bool) -> bytes:
    """Write numbers with six significant digits whatever their scale, so that a small p does not become 0."""
    rounded = {
        name: column.map(lambda value: Decimal(f"{value + 0:.{FILE_DIGITS}g}"), na_action="ignore")
        for name, column in values.select_dtypes(float).items()
    }
    return csv_bytes(values.assign(**rounded, simulated=simulated))
