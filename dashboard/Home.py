"""The dashboard's entry point: `streamlit run dashboard/Home.py`."""

from pathlib import Path

import streamlit as st

from analysis.errors import InputError
from analysis.workflows.companion import ensure_worker
from analysis.workflows.home import open_store
from dashboard.navigation import PAGES, page
from dashboard.text import show_error

# Streamlit would fetch a named icon from the internet.
st.set_page_config(page_title="Spinetrace", page_icon=Path(__file__).with_name("icon.svg"), layout="wide")
st.html("<style>.stMainBlockContainer { padding-top: 4rem; }</style>")
current = st.navigation([page(name) for name in PAGES], position="top")
st.caption("Spinetrace is for research only. It is not a certified medical device.")
try:
    open_store()
    ensure_worker()
    current.run()
except InputError as error:
    show_error(error, announce=True)
