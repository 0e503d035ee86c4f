"""Making a change from a page: under the reader's name, and only if nobody else has changed the study meanwhile."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from analysis.errors import InputError
from analysis.workflows.home import Store, open_store
from analysis.workflows.studies import last_event_id
from dashboard.text import show_error


def reader() -> str | None:
    return st.session_state.get("reader") or None


def ask_reader() -> None:
    """The name outlasts the page, which a widget's own state does not."""
    st.session_state["reader"] = st.text_input(
        "Your name", reader() or "", help="It goes on your signature, and into the log with your changes."
    ).strip()


def editor(study_id: int, *, drafting: bool = False) -> Callable[..., Any]:
    """A function that calls a workflow with the store, the author and what the user has seen, and shows a refusal.

    A click reruns the page before the workflow is called, so the user has seen what the run before had read.
    While `drafting`, reruns show nothing new, and do not count.
    """
    store, key = open_store(), f"seen-{study_id}"
    newest = last_event_id(store, study_id)
    seen = st.session_state.setdefault(key, newest)
    if refusal := st.session_state.pop("refusal", None):
        show_error(refusal, announce=True)
    if refusal or not drafting:
        st.session_state[key] = newest
    return partial(_edit, store, seen)


def _edit(
    store: Store, seen: int, workflow: Callable[..., Any], *arguments: Any, rerun: bool = True, **keywords: Any
) -> None:
    try:
        with st.spinner("Saving…"):
            workflow(store, *arguments, **{"author": reader(), "seen": seen} | keywords)
    except InputError as error:
        st.session_state["refusal"], rerun = str(error), True
    st.session_state.pop("newest shown", None)
    if rerun:
        st.rerun()
