"""The dashboard's entry point: `streamlit run dashboard/Home.py`."""

from pathlib import Path

import streamlit as st

from analysis.errors import explained
from analysis.workflows.companion import ensure_worker
from analysis.workflows.roles import role_of
from dashboard.access import current_store, has_sign_in
from dashboard.navigation import MENU, page
from dashboard.text import plain, show_error

# Streamlit would fetch a named icon from the internet.
st.set_page_config(page_title="Spinetrace", page_icon=Path(__file__).with_name("icon.svg"), layout="wide")
# A grid's own toolbar is hidden, because exports go through the workflows, which log them.
st.html("<style>.stMainBlockContainer { padding-top: 4rem; } .stDataFrame .stElementToolbar { display: none; }</style>")
current = st.navigation({section: [page(name) for name in names] for section, names in MENU.items()}, position="top")
try:
    store = current_store()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Spinetrace is for research only. It is not a certified medical device.")
        if has_sign_in():
            st.caption(plain(f"{store.user.name}, {role_of(store)}"), width="content")
            st.button("Sign out", type="tertiary", on_click=st.logout)
    try:
        current.run()
    finally:
        # Last, so that loading it does not hold the first page up.
        ensure_worker()
except Exception as error:
    if (message := explained(error)) is None:
        raise
    show_error(message, announce=True)
