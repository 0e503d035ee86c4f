"""One study: its progress while it is analysed, and then its result on one screen."""

import time
from collections.abc import Sequence

import streamlit as st

from analysis.workflows.jobs.activity import NO_WORKER
from analysis.workflows.jobs.control import cancel, retry
from analysis.workflows.jobs.presence import live_workers
from analysis.workflows.records.stored_run import StoredRun
from analysis.workflows.records.studies import PENDING, Run, get_run, runs_of
from analysis.workflows.site.roles import CLINICIAN, may
from dashboard.access import current_store
from dashboard.actions import take_actions
from dashboard.components.study_screen import send_pictures, show_screen
from dashboard.components.ticker import again_in
from dashboard.editing import attempt, run_on_screen, show_refusals, show_run
from dashboard.navigation import go_to, open_study
from dashboard.recovery import fragment
from dashboard.text import show_error
from dashboard.views import view_of
from dashboard.widgets.run_choice import newest_of, show_newer
from dashboard.widgets.study_heading import show_study_heading

WORKER_START_S = 10
WATCH_S = 0.7
study = open_study()
view = view_of(study.kind)


@fragment
def show_progress(run_id: int) -> None:
    """Follow a run until it ends."""
    run = get_run(store := current_store(), run_id)
    st.progress(run.progress, f"{run.status.capitalize()}. You can wait, or close this page: the analysis carries on.")
    if may(store, CLINICIAN) and st.button("Cancel"):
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


def show_failure(run: Run, earlier: Run | None, runs: Sequence[Run]) -> None:
    """Say why a run has no result, and offer the ways on."""
    show_error(run.message or "The analysis was cancelled.")
    with st.container(horizontal=True):
        if earlier and st.button("Show the last result", type="primary"):
            show_run(earlier.id)
        if may(store, CLINICIAN):
            if st.button("Try again"):
                attempt(retry, run.id)
            view.offer_another_run(study, run, runs)


take_actions(study)
store = current_store()
runs = runs_of(store, study.id)
if view.kind.takes_marks and all(run.needs_marks for run in runs) and may(store, CLINICIAN):
    go_to("mark", study=study.id)
if not runs:
    show_study_heading(study)
    st.info("The study has not been analysed yet.")
    st.stop()
chosen_id = run_on_screen(newest_of(runs).id)
chosen = next(run for run in runs if run.id == chosen_id)
finished = next((run for run in runs if run.status == "done" and run.id <= chosen_id), None)
is_busy = chosen.status in PENDING
if finished is chosen or (finished and is_busy):
    stored = StoredRun(store, study, finished)
    scene = view.scene(stored)
    show_study_heading(study, stored)
    with st.container():
        show_newer(chosen, runs)
    show_screen(stored, scene, remarks=view.remarks(stored), is_newest=newest_of(runs) is chosen, is_busy=is_busy)
    send_pictures(study.id, scene)
    if is_busy:
        # The page's style lays this over the signature, so that the picture stays as it is.
        with st.container(key="progress"):
            show_progress(chosen.id)
else:
    show_study_heading(study)
    show_refusals()
    if is_busy:
        show_progress(chosen.id)
    else:
        show_failure(chosen, finished, runs)
