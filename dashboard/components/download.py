"""A download that shows the patient, and so must not pass through Streamlit's media addresses."""

import base64
from collections.abc import Callable

import streamlit as st

from dashboard.components import component


def private_download(label: str, name: str, make: Callable[[], bytes]) -> None:
    if st.button(label, icon=":material/download:"):
        with st.spinner("Preparing it…"):
            component("download")(data={"name": name, "content": base64.b64encode(make()).decode()}, width="content")
