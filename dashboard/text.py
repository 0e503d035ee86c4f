"""Words for the pages. Streamlit reads most text as Markdown, so users' text is escaped here."""

import re
from collections.abc import Sequence

import pandas as pd
import streamlit as st

from analysis.workflows.studies import Study

# Streamlit rewrites emoji codes, addresses and arrows even when escaped. An unseen word joiner breaks them up.
REWRITTEN = re.compile(r":(?=\S+:|/)|@|www|[-<>~](?=[-=>])")
KINDS = {"cine": "Fluoroscopy", "ct": "CT"}
# The word carries the meaning; the colour only helps to find it.
BADGE_COLOURS = {
    **dict.fromkeys(
        ("Within limits", "Normal", "No progression", "Nothing flagged", "Signed", "In the range"), "green"
    ),
    **dict.fromkeys(("Exceeds", "Abnormal", "Progression", "Flagged", "Failed"), "red"),
    **dict.fromkeys(("To review", "Needs boxes", "Partly assessed", "Above the range", "Below the range"), "orange"),
}


def plain(text: object) -> str:
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", REWRITTEN.sub("\\g<0>\u2060", str(text)))


def show_error(error: object, *, announce: bool = False) -> None:
    st.error(plain(error), icon=":material/error:")
    if announce:
        # The message itself may lie off the screen.
        st.toast("That could not be done. The red message on the page says why.", icon=":material/error:")


def kind_of(study: Study) -> str:
    return KINDS[study.kind] + " (simulated)" * study.simulated


def badge(word: str) -> str:
    return f":{BADGE_COLOURS.get(word, 'gray')}-badge[{plain(word)}]"


def show_table(table: pd.DataFrame) -> None:
    cells = {plain(name): column.map(badge if name == "Finding" else plain) for name, column in table.items()}
    st.table(pd.DataFrame(cells), border="horizontal", hide_index=True)


def show_rows(rows: Sequence[Sequence[object]], columns: Sequence[str]) -> None:
    show_table(pd.DataFrame(list(rows), columns=list(columns)))


def lazy_tabs(names: Sequence[str], *, key: str) -> str:
    """The open one's name. Only its content is then made."""
    tabs = st.tabs(list(names), key=f"tabs-{key}", on_change="rerun")
    return next((name for name, tab in zip(names, tabs, strict=True) if tab.open), names[0])
