"""Making changes from a study's page. The run on the screen stays there until its reader moves on."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from analysis.errors import InputError
from analysis.workflows.records.studies import Run
from analysis.workflows.review.decisions import correct
from dashboard.access import current_store
from dashboard.components import component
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

    def latest_of(self, run_id: int) -> int:
        """Follow a run through this tab's own corrections of it."""
        while run_id in self.corrected_to:
            run_id = self.corrected_to[run_id]
        return run_id


def changes() -> Changes:
    """Give this tab's changes to the open study."""
    return this_visit().setdefault("changes", Changes())


def attempt(workflow: Callable[..., int | None], *arguments: Any, **keywords: Any) -> None:
    """Call a workflow with the user's store, and then draw the page with the run that it gives, or its refusal."""
    store = current_store()
    mine = changes()
    with st.spinner("Saving…"), mine.saving:
        try:
            mine.unshown_run_id = workflow(store, *arguments, **keywords)
        except InputError as error:
            mine.refusals.append(str(error))
    show_outcome()
    st.rerun()


def corrections_made_in(viewer: str, data: dict[str, Any], run: Run) -> list[tuple[int, Mapping[str, Any]]]:
    """Draw a viewer of a run, and give the corrections made in it that are new, each with the run it was made on."""
    taken = this_visit().setdefault("edits taken", set())
    data = data | {"run": run.id, "taken": sorted(taken)}
    state = component(viewer)(
        data=data, default={"edits": []}, key=f"viewer-{run.study_id}", on_edits_change=lambda: None
    )
    edits = [edit for edit in state["edits"] if edit["id"] not in taken]
    taken.update(edit["id"] for edit in edits)
    return [(int(edit["run"]), edit["correction"]) for edit in edits]


def correct_in_turn(corrections: list[tuple[int, Mapping[str, Any]]]) -> None:
    """Apply corrections one after another. Each comes with the run that was on the screen as it was made."""
    store = current_store()
    mine = changes()
    with st.spinner("Saving…"), mine.saving:
        for seen_run_id, correction in corrections:
            latest_id = mine.latest_of(seen_run_id)
            try:
                mine.unshown_run_id = correct(store, latest_id, correction, seen_run_id=seen_run_id)
            except InputError as error:
                mine.refusals.append(str(error))
                continue
            if mine.unshown_run_id != latest_id:
                mine.corrected_to[latest_id] = mine.unshown_run_id
    show_outcome()
    st.rerun()


def show_outcome() -> None:
    """Wait for what is being saved, and draw the page again if that left anything to show."""
    mine = changes()
    with mine.saving:
        run_id = mine.unshown_run_id
    if run_id is not None:
        if run_id == this_visit().get("run"):
            st.toast("Nothing was changed, so no run was added.")
        show_run(run_id)
    if mine.refusals:
        st.rerun()


def show_run(run_id: int) -> None:
    """Draw the page again with that run."""
    visit = this_visit()
    visit["run"] = run_id
    # The list of runs starts afresh, whatever was chosen in it.
    visit["moves"] = visit.get("moves", 0) + 1
    changes().unshown_run_id = None
    st.rerun()


def show_refusals() -> None:
    """Say why changes were not saved."""
    refusals = changes().refusals
    with st.container():
        while refusals:
            show_error(refusals[0], announce=True)
            refusals.pop(0)
