"""A cohort's results as small pictures, the least certain first, so that many can be checked at a glance."""

import html
from collections.abc import Iterator
from typing import Any

import pandas as pd
import streamlit as st

from analysis.errors import explained
from analysis.measures.findings import OF_STUDIES, Finding
from analysis.workflows.cohorts.contact_sheet import least_certain_first, thumbnail_url
from dashboard.navigation import link
from dashboard.text import FINDING_COLOURS, plain
from dashboard.widgets.cohort_choice import ask_page, ask_sample, kept
from dashboard.widgets.statistics import load_charts_ahead, offer_values

STUDIES_A_PAGE = 12
# How many pictures stand in a row.
SIZES = {"Small": 4, "Medium": 3, "Large": 2}
# A tile's link is stretched over its picture. The picture's place is kept, so that nothing moves while it is drawn.
STYLE = """<style>
[class*=st-key-tile-] { position: relative; }
[class*=st-key-tile-] :has(a), [class*=st-key-tile-] a { position: static; }
[class*=st-key-tile-] a::after { content: ""; position: absolute; inset: 0; z-index: 1; }
.thumbnail { display: grid; place-items: center; aspect-ratio: 1.05; color: #ccc; background: #000; }
.thumbnail img { width: 100%; aspect-ratio: 1.05; object-fit: contain; }
</style>"""


def draw_tile(row: Any) -> Any:
    """Draw a study's tile, and give the place for its picture."""
    with st.container(key=f"tile-{row.study}", gap="xxsmall"):
        place = st.html("<div class='thumbnail'></div>")
        link("result", plain(f"{row.patient}, study {row.study}"), "arrow_forward", study=row.study)
        st.caption(" ".join(words_of(row)))
    return place


def words_of(row: Any) -> Iterator[str]:
    """Say what was found in a study, and what its place in the order goes by."""
    term = OF_STUDIES[Finding(row.finding)]
    if row.signed:
        yield ":green-badge[Signed]"
    # Any other finding is among the doubts.
    if term.finding in (Finding.FLAGGED, Finding.CLEAR):
        yield f":{FINDING_COLOURS[term.finding]}-badge[{term}]"
    if row.doubts:
        yield f":orange[**{row.doubts}**]"
    if term.finding is not Finding.CLEAR and pd.notna(row.headline):
        yield plain(row.headline)
    if pd.notna(row.confidence):
        yield f"Confidence {row.confidence:.2f}."
    if pd.notna(row.error_deg):
        yield f"Standard error up to {row.error_deg:.1f}°."


def picture_html(row: Any) -> str:
    """Give a study's picture, or the reason why it has none. One damaged study must not stop the sheet."""
    try:
        address = thumbnail_url(sample.store, row.run)
    except Exception as error:
        if (message := explained(error)) is None:
            raise
        return html.escape(message)
    return f"<img alt='The marks of study {row.study}' src='{address}'>" if address else "It has no picture."


sample = ask_sample("Contact sheet", all_visits=True)
table = least_certain_first(sample)
st.html(STYLE)
with st.sidebar:
    size = st.radio("Pictures", SIZES, 1, horizontal=True, **kept("size"))
with st.container(horizontal=True, vertical_alignment="center"):
    doubted = (table["doubts"] != "").sum()
    note = f"The least certain come first, and the signed last. {doubted:,} of {len(table):,} have a doubt."
    offer_values("least-certain", table, sample, note=note)
    rows = list(table.iloc[ask_page(len(table), STUDIES_A_PAGE, key="sheet")].itertuples())
places = []
for start in range(0, len(rows), SIZES[size]):
    for column, row in zip(st.columns(SIZES[size]), rows[start:], strict=False):
        with column:
            places.append(draw_tile(row))
for place, row in zip(places, rows, strict=True):
    place.html(f"<div class='thumbnail'>{picture_html(row)}</div>")
load_charts_ahead()
