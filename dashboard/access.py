"""The only way from a page to the store: as the person who has signed in, or else on this machine alone."""

import time

import streamlit as st

from analysis.errors import InputError
from analysis.workflows.exposure import NEEDS_SIGN_IN, is_loopback
from analysis.workflows.home import Store, User, open_store
from analysis.workflows.roles import log_access, role_of, signed_in
from analysis.workflows.runs import MAX_NAME_LENGTH
from dashboard.text import plain

SIGNED_IN_FOR_S = 12 * 3600
MIN_SECRET_LENGTH = 32
PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-Ip")


def has_sign_in() -> bool:
    return st.secrets.load_if_toml_exists() and "auth" in st.secrets


def current_store() -> Store:
    """It stops the page for anyone who may see nothing. A fragment reruns alone, and so must ask again."""
    if not has_sign_in():
        headers = st.context.headers
        # Streamlit's own test runner is the only caller with neither headers nor a server.
        served = headers or st.get_option("server.enableAgentApi")
        if served and (not is_loopback(st.get_option("server.address")) or any(map(headers.get, PROXY_HEADERS))):
            raise InputError(NEEDS_SIGN_IN)
        name = st.session_state.get("reader")
        return open_store().acting_as(User(name)) if name else open_store()
    if len(str(st.secrets["auth"].get("cookie_secret", ""))) < MIN_SECRET_LENGTH:
        raise InputError(f"The sign-in's cookie_secret must be {MIN_SECRET_LENGTH} random characters or more.")
    claims: dict = st.user.to_dict()
    if not claims.get("is_logged_in") or time.time() > float(claims.get("iat") or 0) + SIGNED_IN_FOR_S:
        st.subheader("Sign in to Spinetrace", anchor=False)
        st.button("Sign in", type="primary", on_click=st.login)
        st.stop()
    name = claims.get("name") or claims.get("preferred_username") or claims.get("email") or "Unnamed"
    store = signed_in(open_store(), f"{claims.get('iss')} {claims['sub']}", one_line(str(name)))
    if role_of(store) is None:
        st.info(f"You are signed in as {plain(store.user.name)}, and have no role yet. Ask an administrator for one.")
        st.button("Sign out", on_click=st.logout)
        st.stop()
    return store


def one_line(name: str) -> str:
    return "".join(filter(str.isprintable, name)).strip()[:MAX_NAME_LENGTH]


def log_view(store: Store, what: str, study_id: int | None = None) -> None:
    """Once for each thing that is opened, and not for each click on it."""
    if st.session_state.get("viewing") != (what, study_id):
        log_access(store, f"Viewed {what}", study_id)
        st.session_state["viewing"] = (what, study_id)
