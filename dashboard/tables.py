"""Result tables as a reader wants them: named columns, rounded figures, and a dash for what is unknown."""

from collections.abc import Mapping

import pandas as pd
import streamlit as st

from dashboard.text import FINDINGS, plain

COLOURS = {"within": "green", "normal": "green", "exceeds": "red", "abnormal": "red", "not_assessable": "gray"}
UNKNOWN = "–"


def figures(values: pd.Series, decimals: int = 1, unit: str = "") -> pd.Series:
    return values.map(lambda value: UNKNOWN if pd.isna(value) else f"{round(value, decimals) + 0:.{decimals}f}{unit}")


def words(values: pd.Series) -> pd.Series:
    return values.map(lambda value: UNKNOWN if pd.isna(value) else plain(value))


def badges(findings: pd.Series) -> pd.Series:
    return findings.map(lambda finding: f":{COLOURS[finding]}-badge[{FINDINGS[finding]}]")


def show_table(columns: Mapping[str, pd.Series]) -> None:
    st.table(pd.DataFrame(columns), border="horizontal", hide_index=True)
