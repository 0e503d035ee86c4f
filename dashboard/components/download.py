"""Downloads. They must not pass through Streamlit's media addresses, which anyone who knows one can fetch."""

import base64
from collections.abc import Callable, Mapping
from uuid import uuid4

import streamlit as st

from dashboard.components import unseen_component


def private_download(
    label: str, name: str, make: Callable[[], bytes], *, quiet: bool = False, key: str | None = None
) -> None:
    """Offer a button that makes a file, and hands it to this browser alone."""
    # What a click adds lies inside the button's own place, so that no other button moves from under the pointer.
    with st.container(width="content", gap=None):
        if st.button(label, icon=":material/download:", type="tertiary" if quiet else "secondary", key=key):
            _hand_over(name, make)


def private_downloads(label: str, files: Mapping[str, tuple[str, Callable[[], bytes]]]) -> None:
    """Offer a menu of files: by what each is listed as, its name and how to make it."""
    with st.container(width="content", gap=None):
        if chosen := st.menu_button(label, files, icon=":material/download:"):
            _hand_over(*files[chosen])


def _hand_over(name: str, make: Callable[[], bytes]) -> None:
    with st.spinner(""):
        content = base64.b64encode(make()).decode()
    unseen_component("download", {"click": str(uuid4()), "name": name, "content": content})
