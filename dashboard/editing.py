"""Making a change from a page: under the reader's name, and only if nobody else has changed the study meanwhile."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from analysis.errors import InputError
from analysis.workflows.studies import last_event_id
from dashboard.access import current_store, has_sign_in, one_line
from dashboard.text import show_error


def ask_reader() -> bool:
    """Whether there is a name to sign with. A typed one outlasts the page, which a widget's own state does not."""
    if has_sign_in():
        return True
    name = st.session_state.get("reader", "")
    name = st.text_input("Your name", name, help="It goes on your signature, and into the log with your changes.")
    st.session_state["reader"] = one_line(name)
    return bool(one_line(name))


def editor(study_id: int, *, drafting: bool = False) -> Callable[..., Any]:
    """A function that calls a workflow with the store and what the user has seen, and shows a refusal.

    A click reruns the page before the workflow is called, so the user has seen what the run before had read.
    While `drafting`, reruns show nothing new, and do not count.
    """
    store, key = current_store(), f"seen-{study_id}"
    newest = last_event_id(store, study_id)
    seen = st.session_state.setdefault(key, newest)
    if refusal := st.session_state.pop("refusal", None):
        show_error(refusal, announce=True)
    if refusal or not drafting:
        st.session_state[key] = newest
    return partial(attempt, seen=seen)


def attempt(workflow: Callable[..., Any], *arguments: Any, rerun: bool = True, **keywords: Any) -> None:
    """A refusal is shown by the next `editor`."""
    try:
        with st.spinner("Saving…"):
            workflow(current_store(), *arguments, **keywords)
    except InputError as error:
        st.session_state["refusal"], rerun = str(error), True
    st.session_state.pop("newest shown", None)
    if rerun:
        st.rerun()
