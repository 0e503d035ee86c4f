"""Carrying out what a reader does on a study's screen, each thing once and in its order."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from analysis.errors import InputError
from analysis.workflows.records.studies import Study, get_run
from analysis.workflows.records.worklist import next_to_review
from analysis.workflows.review.decisions import go_back_to, run_before, sign
from dashboard.access import Store, current_store, one_line, set_reader
from dashboard.components.study_screen import screen_state
from dashboard.editing import Changes, changes
from dashboard.gate import has_sign_in
from dashboard.navigation import go_to
from dashboard.views import view_of


def take_actions(study: Study) -> None:
    """Carry out the screen's new actions before the page is drawn, and leave the page if one of them leads away."""
    actions = screen_state(study.id).get("actions") or ()
    taken = st.session_state.setdefault("actions taken", set())
    for action in actions:
        if "sign" in action and action["id"] not in taken:
            set_reader(action["sign"]["name"])
    store = current_store()
    mine = changes()
    order = st.session_state.get("worklist", ())
    with mine.saving:
        for action in (action for action in actions if action["id"] not in taken):
            taken.add(action["id"])
            try:
                _carry_out(action, store, study, mine)
            except InputError as error:
                mine.refusals.append(str(error))
    if mine.goes_on:
        following = next_to_review(store, order, after=study.id)
        done = "" if following else " No other study in the list waits for review."
        st.session_state["news"] = f"Signed for patient {study.patient}.{done}"
        go_to("result", study=following) if following else go_to("studies")
    if mine.frame_to_mark is not None:
        go_to("mark", study=study.id, frame=mine.frame_to_mark)


def _carry_out(action: Mapping[str, Any], store: Store, study: Study, mine: Changes) -> None:
    """An action names the run that was on the screen, which this tab's own corrections may have replaced since."""
    seen = get_run(store, int(action["run"]))
    match action:
        case {"correction": correction}:
            latest_id = mine.latest_of(seen.id)
            mine.unshown_run_id = view_of(study.kind).correct(store, latest_id, correction, seen_run_id=seen.id)
            if mine.unshown_run_id != latest_id:
                mine.corrected_to[latest_id] = mine.unshown_run_id
        case {"undo": True} if earlier := run_before(store, seen):
            mine.unshown_run_id = go_back_to(store, earlier.id, seen_run_id=seen.id)
        case {"sign": {"notes": notes, "name": name, "goesOn": goes_on}}:
            if not (has_sign_in() or one_line(name)):
                raise InputError("Give your name to sign with.")
            sign(store, seen.id, notes=notes)
            mine.goes_on = goes_on
        case {"mark": {"frame": frame}}:
            mine.frame_to_mark = int(frame)
