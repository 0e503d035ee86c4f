"""What surrounds every page: the menu, the notice and the way to sign out."""

from pathlib import Path

import streamlit as st

from analysis.workflows.jobs.companion import ensure_worker
from analysis.workflows.site.roles import ADMINISTRATOR, VIEWER, role_of
from dashboard.access import current_store, offer_sign_out
from dashboard.gate import has_sign_in
from dashboard.navigation import MENU, page
from dashboard.recovery import explaining_errors
from dashboard.text import plain
from dashboard.visit import arrive_at

STYLE = Path(__file__).with_name("page.css")


def show_current_page() -> None:
    """Draw the page that the address names."""
    # Streamlit would fetch a named icon from the internet.
    st.set_page_config(page_title="Spinetrace", page_icon=Path(__file__).with_name("icon.svg"), layout="wide")
    st.html(STYLE)
    # The menu comes before the sign-in, so it is that of the role that the user was last seen to have.
    menu_role = st.session_state.get("menu role", VIEWER if has_sign_in() else ADMINISTRATOR)
    menu = {section: [page(name, menu_role) for name in names] for section, names in MENU.items()}
    current = st.navigation(menu, position="top")
    arrive_at(current.url_path, st.query_params.get("study"))
    with explaining_errors("page"):
        store = current_store()
        if (role := role_of(store)) != menu_role:
            st.session_state["menu role"] = role
            st.rerun()
        with st.container(horizontal=True, vertical_alignment="center", key="notice"):
            st.caption("Spinetrace is for research only. It is not a certified medical device.", width="content")
            if has_sign_in():
                st.caption(plain(f"{store.user.name}, {role}"), width="content")
                offer_sign_out(store)
        if news := st.session_state.pop("news", None):
            st.toast(plain(news), icon=":material/check:")
        try:
            current.run()
        finally:
            # Last, so that loading it does not hold the first page up.
            ensure_worker()
