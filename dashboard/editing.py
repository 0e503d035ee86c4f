"""Making changes from a study's page. The run on the screen stays there until its reader moves on."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NoReturn

import streamlit as st

from analysis.errors import InputError
from dashboard.access import current_store
from dashboard.text import show_error
from dashboard.visit import this_visit


@dataclass
class Changes:
    """What one tab has changed on the open study.

    A click that comes while another is being saved starts the page again in a second thread. The first can then no
    longer reach Streamlit's state, so it leaves its outcome here.
    """

    saving: threading.Lock = field(default_factory=threading.Lock)
    corrected_to: dict[int, int] = field(default_factory=dict)
    unshown_run_id: int | None = None
    refusals: list[str] = field(default_factory=list)
    # Where the reader has asked to go: on to the next study, or to the marking page.
    goes_on: bool = False
    frame_to_mark: int | None = None

    def latest_of(self, run_id: int) -> int:
        """Follow a run through this tab's own corrections of it."""
        while run_id in self.corrected_to:
            run_id = self.corrected_to[run_id]
        return run_id


def changes() -> Changes:
    """Give this tab's changes to the open study."""
    return this_visit().setdefault("changes", Changes())


def attempt(workflow: Callable[..., int | None], *arguments: Any, **keywords: Any) -> NoReturn:
    """Call a workflow with the user's store, and then draw the page with the run that it gives, or its refusal."""
    store = current_store()
    mine = changes()
    with st.spinner("Saving…"), mine.saving:
        try:
            mine.unshown_run_id = workflow(store, *arguments, **keywords)
        except InputError as error:
            mine.refusals.append(str(error))
    st.rerun()


def show_run(run_id: int) -> NoReturn:
    """Draw the page again with that run."""
    # A correction of a run that was picked on purpose is not meant for a later one.
    changes().corrected_to.clear()
    this_visit()["run"] = run_id
    st.rerun()


def run_on_screen(newest_id: int) -> int:
    """Give the run to show: the newest on arrival, and after that whichever the reader has made or moved to."""
    visit = this_visit()
    mine = changes()
    if mine.unshown_run_id is not None:
        if mine.unshown_run_id == visit.get("run"):
            st.toast("Nothing was changed.")
        visit["run"] = mine.unshown_run_id
        mine.unshown_run_id = None
    return visit.setdefault("run", newest_id)


def take_refusals() -> list[str]:
    """Give the reasons why changes were not saved, each once."""
    mine = changes()
    refusals, mine.refusals = mine.refusals, []
    return refusals


def show_refusals() -> None:
    """Say why changes were not saved."""
    with st.container():
        for refusal in take_refusals():
            show_error(refusal, announce=True)
