"""Words for the pages. Streamlit reads most text as Markdown, so users' text is escaped here."""

import re
from collections.abc import Mapping, Sequence
from html import escape

import pandas as pd
import streamlit as st

from analysis.measures.findings import Finding, Term
from analysis.workflows.kinds import Section, kind_named
from analysis.workflows.records.studies import Study

# Streamlit rewrites emoji codes, addresses and arrows even when escaped. An unseen word joiner breaks them up.
REWRITTEN = re.compile(r":(?=\S+:|/)|@|www|[-<>~](?=[-=>])")
# The word carries the meaning; the colour only helps to find it.
FINDING_COLOURS = {
    Finding.FLAGGED: "red",
    Finding.PARTLY_ASSESSED: "orange",
    Finding.NOT_ASSESSABLE: "gray",
    Finding.CLEAR: "green",
}


def plain(text: object) -> str:
    """Escape text so that Markdown shows it as it is."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", REWRITTEN.sub("\\g<0>\u2060", str(text)))


def show_error(error: object, *, announce: bool = False) -> None:
    """Show an error. With `announce`, a toast points to it too."""
    st.error(plain(error), icon=":material/error:")
    if announce:
        # The message itself may lie off the screen.
        st.toast("That could not be done. The red message on the page says why.", icon=":material/error:")


def show_table(table: pd.DataFrame | Sequence[Mapping[str, object]]) -> None:
    """Draw a table, which may be rows of cells by their heading. A finding is a coloured badge."""
    # Streamlit's own table parses each cell as Markdown, which takes the browser seconds for a long one.
    frame = pd.DataFrame(table, dtype=object)
    head = "".join(f"<th>{escape(str(name))}</th>" for name in frame.columns)
    body = "".join(f"<tr>{''.join(map(_cell_html, row))}</tr>" for row in frame.to_numpy())
    st.html(f'<div class="rows"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>')


def _cell_html(cell: object) -> str:
    text = escape(str(cell))
    if isinstance(cell, Term):
        return f'<td><span class="{FINDING_COLOURS[cell.finding]}">{text}</span></td>'
    return f"<td>{text}</td>"


def show_section(section: Section, *, if_empty: str) -> None:
    """Draw a result's table with its note, or else say why it has no rows."""
    if not section.rows:
        st.info(if_empty)
        return
    show_table(section.rows)
    st.caption(plain(section.note))


def show_rows(rows: Sequence[Sequence[object]], columns: Sequence[str]) -> None:
    """Show rows of values as a table."""
    show_table(pd.DataFrame(list(rows), columns=list(columns)))


def lazy_tabs(names: Sequence[str], *, key: str) -> str:
    """Show tabs, and name the open one, so that only its content need be made."""
    tabs = st.tabs(list(names), key=f"tabs-{key}", on_change="rerun")
    return next((name for name, tab in zip(names, tabs, strict=True) if tab.open), names[0])


def kind_text(study: Study) -> str:
    """Name a study's kind, and say so if it is simulated."""
    title = kind_named(study.kind).title
    return f"{title} (simulated)" if study.simulated else title
