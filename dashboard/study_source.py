"""Choosing where a study comes from, and reading it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path

import pandas as pd
import streamlit as st

from analysis.imaging.cine import Cine
from analysis.imaging.isolation import read_apart
from analysis.imaging.volume import Volume
from analysis.workflows.exposure import has_pacs
from analysis.workflows.folders import reachable
from analysis.workflows.importing import uploaded_folder
from dashboard.access import current_store

FILES, FOLDER, PATH, PACS = "Files or a zip", "A folder", "A path on this machine", "The PACS"
# What tells one choice from another, and how to get at its files.
Source = tuple[object, Callable[[], AbstractContextManager[Path]]]


def ask_study() -> Cine | Volume | None:
    """It is read once, and kept while the choice stays the same."""
    way = st.radio("From", [FILES, FOLDER, PATH, *[PACS] * has_pacs()], horizontal=True, label_visibility="collapsed")
    source = _in_the_pacs() if way == PACS else _at_a_path() if way == PATH else _uploaded(whole_folder=way == FOLDER)
    if source is None:
        st.session_state.pop("read", None)
        return None
    identity, opened = source
    series = st.session_state.get(f"series-{identity}", 1)
    if st.session_state.get("read", (None,))[0] != (identity, series):
        st.session_state.pop("read", None)
        with st.spinner("Reading the study…"), opened() as path:
            st.session_state["read"] = (identity, series), read_apart(path, series=series)
    study = st.session_state["read"][1]
    if len(names := study.origin.series) > 1:
        st.selectbox(
            "Series",
            range(1, len(names) + 1),
            format_func=lambda number: f"[{number}] {names[number - 1]}",
            key=f"series-{identity}",
        )
    return study


def _uploaded(*, whole_folder: bool) -> Source | None:
    files = st.file_uploader(
        "A fluoroscopy clip (DICOM, video or numbered pictures) or a CT scan (DICOM or NIfTI)",
        accept_multiple_files="directory" if whole_folder else True,
        key=f"study-{whole_folder}",
    )
    if not files:
        return None
    return hash(tuple(file.file_id for file in files)), lambda: uploaded_folder(
        (file.name, file.getbuffer()) for file in files
    )


def _at_a_path() -> Source | None:
    text = st.text_input(
        "A file, folder or zip", help="On the machine that runs Spinetrace, so that a large study need not be uploaded."
    )
    if not (text := text.strip().strip('"')):
        return None
    path = reachable(current_store(), Path(text))
    return text, lambda: nullcontext(path)


def _in_the_pacs() -> Source | None:
    from analysis.workflows import pacs

    store = current_store()
    with st.container(horizontal=True):
        asked = (
            st.text_input("The hospital's patient id"),
            st.text_input("Accession number"),
            st.date_input("Since", None, format="YYYY-MM-DD"),
        )
        number = st.number_input("Page", 1, width=140, key=f"page-{asked}")
    if st.session_state.get("found", (None,))[0] != (asked, number):
        st.session_state["found"] = (
            (asked, number),
            pacs.search(store, patient_id=asked[0], accession=asked[1], since=asked[2], page=number),
        )
    found, more = st.session_state["found"][1]
    st.caption("There are more on the next page." if more else "" if found else "The PACS has no such study.")
    names = pd.Series(
        {one.uid: f"{one.patient_id} {one.issuer} · {one.date} · {one.modalities} · {one.accession}" for one in found}
    )
    uid = st.selectbox(
        "Study", names.index, None, format_func=names.__getitem__, placeholder=f"Choose one of {len(found)}"
    )
    return (uid, partial(pacs.fetched, store, uid)) if uid else None
