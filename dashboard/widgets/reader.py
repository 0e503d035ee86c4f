"""The name under which changes are made where there is no sign-in."""

import streamlit as st

from dashboard.access import current_store, set_reader
from dashboard.gate import has_sign_in


def ask_name() -> None:
    """Draw a field for the name, which outlasts the page."""
    if has_sign_in():
        return
    key = "reader-name"
    st.session_state[key] = current_store().user.name
    st.text_input(
        "Your name",
        help="It goes on your signature, and into the log with your changes.",
        key=key,
        on_change=lambda: set_reader(st.session_state[key]),
    )
