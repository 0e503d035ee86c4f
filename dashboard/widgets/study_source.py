"""Choosing where studies come from, and reading one."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import streamlit as st

from analysis.errors import InputError
from analysis.imaging.image import Image, Rectangle
from analysis.imaging.isolation import read_apart
from analysis.imaging.readers.sources import listed
from analysis.workflows.importing.blanking import text_in
from analysis.workflows.importing.bundles import Bundle, bundles_under
from analysis.workflows.importing.folders import reachable, uploaded_folder
from analysis.workflows.kinds import kind_of
from analysis.workflows.site.network import has_pacs
from dashboard.access import current_store
from dashboard.visit import this_visit

FILES = "Files or a zip"
FOLDER = "A folder"
PATH = "A path on this machine"
PACS = "The PACS"
# What tells one choice from another, and how to get at its files.
Source = tuple[object, Callable[[], AbstractContextManager[Path]]]


@dataclass
class Reading:
    """A study as it was read. Widgets about it take `key`, so that nothing typed for one study reaches the next."""

    identity: object
    study: Any
    key: str = field(default_factory=lambda: f"import-{uuid4()}")

    @cached_property
    def images(self) -> Sequence[Image]:
        """The study's images."""
        return kind_of(self.study).images_of(self.study)

    @cached_property
    def text_areas(self) -> list[list[Rectangle]]:
        """Where text is burned into each of them."""
        return [text_in(image) for image in self.images]


@dataclass
class Drop:
    """The files that were chosen, sorted into studies. `stored` and `refusals` are by a study's place in `bundles`."""

    identity: object
    opened: Callable[[], AbstractContextManager[Path]]
    bundles: Sequence[Bundle]
    stored: set[int] = field(default_factory=set)
    # Each with the patient id that was given.
    refusals: dict[int, tuple[str, InputError]] = field(default_factory=dict)
    key: str = field(default_factory=lambda: f"drop-{uuid4()}")

    @property
    def holds_several(self) -> bool:
        """Whether it holds several studies, or the files of several patients."""
        usable = [bundle for bundle in self.bundles if not bundle.problem]
        return len(usable) > 1 or len({bundle.patient_id for bundle in self.bundles if bundle.patient_id}) > 1


def ask_files() -> Drop | None:
    """Ask for files. They are sorted once, and kept while the choice and its files stay the same."""
    ways = [FILES, FOLDER, PATH, *([PACS] if has_pacs() else [])]
    way = st.radio("From", ways, horizontal=True, label_visibility="collapsed")
    source = _in_the_pacs() if way == PACS else _at_a_path() if way == PATH else _uploaded(whole_folder=way == FOLDER)
    visit = this_visit()
    if "drop" in visit and (source is None or visit["drop"].identity != source[0]):
        del visit["drop"]
        visit.pop("reading", None)
    if source is None:
        return None
    identity, opened = source
    # The PACS gives one study, and would have to send it twice.
    if way == PACS:
        return visit.setdefault("drop", Drop(identity, opened, ()))
    if "drop" not in visit:
        with st.spinner("Sorting the files…"), opened() as path, bundles_under(path) as bundles:
            visit["drop"] = Drop(identity, opened, bundles)
    return visit["drop"]


def read_one(drop: Drop) -> Reading:
    """Read the one study in some files, once, and ask which series to take where it has several."""
    visit = this_visit()
    identity = drop.identity
    series = st.session_state.get(f"series-{identity}", 1)
    if "reading" not in visit or visit["reading"].identity != (identity, series):
        visit.pop("reading", None)
        with st.spinner("Reading the study…"), drop.opened() as path:
            visit["reading"] = Reading((identity, series), read_apart(path, series=series))
    reading: Reading = visit["reading"]
    if len(names := reading.images[0].origin.series) > 1:
        st.selectbox(
            "Series",
            range(1, len(names) + 1),
            format_func=lambda number: f"[{number}] {names[number - 1]}",
            key=f"series-{identity}",
        )
    return reading


def _uploaded(*, whole_folder: bool) -> Source | None:
    files = st.file_uploader(
        "Drop any number of studies: films (DICOM, JPEG, PNG or TIFF), fluoroscopy clips (DICOM, video or numbered "
        "pictures) and CT scans (DICOM, NIfTI, NRRD or MetaImage)",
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
    # Other files may have been put at the same path.
    stamps = [(file, file.stat().st_size, file.stat().st_ctime_ns, file.stat().st_mtime_ns) for file in listed(path)]
    return hash(tuple(stamps)), lambda: nullcontext(path)


def _in_the_pacs() -> Source | None:
    from analysis.workflows.exchange import pacs

    store = current_store()
    visit = this_visit()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        asked: dict[str, Any] = {
            "patient_id": st.text_input("The hospital's patient id"),
            "accession": st.text_input("Accession number"),
            "since": st.date_input("Since", None, format="YYYY-MM-DD"),
        }
        asked["page"] = st.number_input("Page", 1, width=140, key=f"page-{asked}")
        is_asked_again = st.button("Search again", icon=":material/refresh:")
    if is_asked_again or visit.get("searched") != asked:
        visit["found"] = pacs.search(store, **asked)
        visit["searched"] = asked
    if is_asked_again:
        # A study may have had more images since it was fetched.
        visit.pop("reading", None)
    found, more = visit["found"]
    st.caption("There are more on the next page." if more else "" if found else "The PACS has no such study.")
    # Streamlit knows an option by its label, so each ends in the study's UID.
    labels = {
        one.uid: f"{one.patient_id} {one.issuer} · {one.date} · {one.modalities} · {one.accession} · {one.uid}"
        for one in found
    }
    uid = st.selectbox("Study", labels, None, format_func=labels.__getitem__, placeholder=f"Choose one of {len(found)}")
    return (uid, partial(pacs.fetched, store, uid)) if uid else None
