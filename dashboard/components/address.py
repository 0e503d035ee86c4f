"""Choices that last from page to page, and that the address keeps, so that a reload or a bookmark shows the same.

Streamlit's own ways each add an entry to the browser's history, and its Back button then loses the choices.
"""

from collections.abc import Sequence

import streamlit as st

from dashboard.components import unseen_component


def remember(name: str, values: Sequence[str]) -> None:
    """Keep what was chosen under a name, in this tab and in its address."""
    st.session_state[f"remembered-{name}"] = list(values)
    unseen_component("address", {"name": name, "values": list(values)})


def remembered(name: str, offered: Sequence[str]) -> list[str] | None:
    """Give what was chosen under a name, as far as it is still on offer, or None if nothing ever was."""
    in_address = st.query_params.get_all(name) or None
    values = st.session_state.get(f"remembered-{name}", in_address)
    return None if values is None else [value for value in dict.fromkeys(values) if value in offered]
