"""One study's run: its progress while it runs, and then its result, sign-off and history."""

import time

import streamlit as st

from analysis.workflows.jobs.activity import NO_WORKER
from analysis.workflows.jobs.control import cancel, retry
from analysis.workflows.jobs.presence import live_workers
from analysis.workflows.records.stored_run import StoredRun
from analysis.workflows.records.studies import PENDING, get_run, runs_of
from dashboard.access import current_store
from dashboard.components.ticker import again_in
from dashboard.editing import attempt, show_outcome, show_refusals
from dashboard.navigation import go_to, open_study
from dashboard.recovery import fragment
from dashboard.text import show_error
from dashboard.views import view_of
from dashboard.widgets.run_choice import ask_run, offer_going_back, show_newer, show_standing
from dashboard.widgets.sign_off import show_sign_off
from dashboard.widgets.study_heading import show_study_heading

WORKER_START_S = 10
WATCH_S = 0.7
store = current_store()
study = open_study()


@fragment
def show_progress(run_id: int) -> None:
    """Follow a run until it ends."""
    run = get_run(store := current_store(), run_id)
    st.progress(run.progress, f"{run.status.capitalize()}. You can wait, or close this page: the analysis carries on.")
    if st.button("Cancel"):
        attempt(cancel, run_id)
    if time.time() > run.created_at.timestamp() + WORKER_START_S and not live_workers(store):
        st.warning(NO_WORKER, icon=":material/warning:")
    # Watching here sees the end at once, and spares the browser a redraw for each look.
    until = time.monotonic() + WATCH_S
    while time.monotonic() < until:
        if get_run(store, run_id).status not in PENDING:
            st.rerun()
        time.sleep(0.05)
    again_in(0.05, "result")


runs = runs_of(store, study.id)
view = view_of(study.kind)
if not runs or all(run.needs_marks for run in runs):
    go_to("mark", study=study.id)
show_study_heading(study)
show_refusals()
with st.container(horizontal=True, vertical_alignment="center"):
    chosen = ask_run(runs)
    view.offer_another_run(study, chosen, runs)
    offer_going_back(chosen, runs)
    show_standing(chosen)
with st.container():
    show_newer(chosen, runs)
if chosen.status in PENDING:
    show_progress(chosen.id)
elif chosen.status == "done":
    stored = StoredRun(store, study, chosen)
    with view.show_result(stored):
        show_sign_off(stored)
else:
    show_error(chosen.message or "The analysis was cancelled.")
    st.write("Try it again, change how it is analysed with the button above, or choose an earlier run.")
    if st.button("Try again"):
        attempt(retry, chosen.id)
show_outcome()
