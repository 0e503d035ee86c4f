"""A cohort's results as small pictures, the least certain first, so that many can be checked at a glance."""

import html
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from analysis.errors import explained
from analysis.measures.findings import OF_STUDIES, Finding
from analysis.workflows.review.contact_sheet import Thumbnail, least_certain_first, thumbnail_of
from dashboard.navigation import link
from dashboard.text import FINDING_COLOURS, plain
from dashboard.widgets.cohort_choice import ask_page, ask_sample, kept
from dashboard.widgets.statistics import load_charts_ahead, offer_values

STUDIES_A_PAGE = 12
# About how many square pictures fill a row.
SIZES = {"Small": 4.5, "Medium": 3.2, "Large": 2.0}
ASPECT_LIMITS = (0.5, 1.5)
# A tile's link is stretched over its picture. The picture's place is kept, so that nothing moves while it is drawn.
STYLE = """<style>
[class*=st-key-tile-] { position: relative; }
[class*=st-key-tile-] :has(a), [class*=st-key-tile-] a { position: static; }
[class*=st-key-tile-] a::after { content: ""; position: absolute; inset: 0; z-index: 1; }
.thumbnail { display: grid; place-items: center; color: #ccc; background: #000; }
.thumbnail img { width: 100%; aspect-ratio: inherit; object-fit: contain; }
</style>"""


def draw_tile(row: Any) -> Any:
    """Draw a study's tile, and give the place for its picture."""
    with st.container(key=f"tile-{row.study}", gap="xxsmall"):
        place = st.html(framed(""))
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


def thumbnail_or_why(row: Any) -> Thumbnail | str:
    """Give a study's picture, or the reason why it has none. One damaged study must not stop the sheet."""
    try:
        return thumbnail_of(sample.store, row.run)
    except Exception as error:
        if (message := explained(error)) is None:
            raise
        return message


def framed(content: Thumbnail | str) -> str:
    """Put a picture or a sentence into a frame of the page's shape."""
    inner = html.escape(content) if isinstance(content, str) else f"<img alt='Its marks' src='{content.url}'>"
    return f"<div class='thumbnail' style='aspect-ratio: {aspect}'>{inner}</div>"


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
# The frames take the first picture's shape: tall for a film of the whole spine, and wide for a clip's two ends.
first = thumbnail_or_why(rows[0])
aspect = 1.0 if isinstance(first, str) else float(np.clip(first.aspect, *ASPECT_LIMITS))
in_a_row = round(SIZES[size] / aspect**0.5)
places = []
for start in range(0, len(rows), in_a_row):
    for column, row in zip(st.columns(in_a_row), rows[start:], strict=False):
        with column:
            places.append(draw_tile(row))
for place, row in zip(places, rows, strict=True):
    place.html(framed(thumbnail_or_why(row)))
load_charts_ahead()
