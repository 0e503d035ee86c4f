"""The only way from a page to the store: as the person who has signed in, or else as the dashboard's owner."""

import hashlib
import time
from functools import partial
from typing import Any, NoReturn

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from analysis.errors import InputError
from analysis.workflows.home import Store, User, open_store
from analysis.workflows.records.runs import MAX_NAME_LENGTH
from analysis.workflows.site.roles import CLINICIAN, has_signed_out, log_access, may, role_of, sign_out, signed_in
from dashboard.gate import has_sign_in, upload_checks
from dashboard.text import plain

SIGNED_IN_FOR_S = 12 * 3600
MIN_SECRET_LENGTH = 32
# Together these tell one sign-in from every other.
SIGN_IN_CLAIMS = ("iss", "sub", "iat", "nonce", "at_hash")


def current_store() -> Store:
    """Give the store as this user may use it, or stop the page. A fragment reruns alone, and so must ask again."""
    if not has_sign_in():
        # The gate lets in only the account that started the dashboard, so its name is the reader's until they type one.
        return open_store().acting_as(User(st.session_state.get("reader") or open_store().user.name))
    if len(str(st.secrets["auth"].get("cookie_secret", ""))) < MIN_SECRET_LENGTH:
        raise InputError(f"The sign-in's cookie_secret must be {MIN_SECRET_LENGTH} random characters or more.")
    claims: dict[str, Any] = st.user.to_dict()
    if not claims.get("is_logged_in") or time.time() > float(claims.get("iat") or 0) + SIGNED_IN_FOR_S:
        _ask_to_sign_in()
    store = _store_of(claims)
    if role_of(store) is None:
        if has_signed_out(store):
            _ask_to_sign_in()
        st.info(f"You are signed in as {plain(store.user.name)}, and have no role yet. Ask an administrator for one.")
        offer_sign_out(store)
        st.stop()
    return store


def offer_sign_out(store: Store) -> None:
    """Draw the button that ends the user's sign-ins on the server, and then drops the cookie."""
    if st.button("Sign out", type="tertiary"):
        sign_out(store)
        st.logout()
        st.stop()


def one_line(name: str) -> str:
    """Make a typed name fit the log."""
    return "".join(filter(str.isprintable, name)).strip()[:MAX_NAME_LENGTH]


def set_reader(name: str) -> None:
    """Keep the name under which this tab's changes are made where there is no sign-in."""
    st.session_state["reader"] = one_line(name)


def log_view(store: Store, what: str, study_id: int | None = None) -> None:
    """Log each thing that is opened once, and not at each click on it."""
    if st.session_state.get("viewing") != (what, study_id):
        log_access(store, f"Viewed {what}", study_id)
        st.session_state["viewing"] = (what, study_id)


def _store_of(claims: dict[str, Any]) -> Store:
    account = claims.get("email") or claims.get("preferred_username")
    store = signed_in(
        open_store(),
        f"{claims.get('iss')} {claims['sub']}",
        one_line(str(claims.get("name") or account or "Unnamed")),
        account=one_line(str(account)) if account else None,
        sign_in=hashlib.sha256(repr([claims.get(name) for name in SIGN_IN_CLAIMS]).encode()).hexdigest(),
    )
    if context := get_script_run_ctx():
        # The gate holds the check weakly, so it goes with the tab's state.
        upload_checks[context.session_id] = st.session_state["may upload"] = partial(may, store, CLINICIAN)
    return store


def _ask_to_sign_in() -> NoReturn:
    context = get_script_run_ctx()
    # A fragment alone would leave the patient on the screen around it.
    if context and context.fragment_ids_this_run:
        st.rerun()
    st.subheader("Sign in to Spinetrace", anchor=False)
    st.button("Sign in", type="primary", on_click=st.login)
    st.stop()
