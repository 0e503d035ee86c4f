"""Which of a study's runs is on the screen, and the ways to an earlier or a newer one."""

from collections.abc import Sequence

import streamlit as st

from analysis.workflows.records.studies import PENDING, Run
from analysis.workflows.review.decisions import go_back_to
from analysis.workflows.site.roles import CLINICIAN, may
from dashboard.access import current_store
from dashboard.editing import attempt, show_run
from dashboard.text import plain


def newest_of(runs: Sequence[Run]) -> Run:
    """Give the newest run. One that failed or was cancelled is passed over, unless there are no others."""
    return next((run for run in runs if run.status in ("done", *PENDING)), runs[0])


def offer_other_runs(shown: Run, runs: Sequence[Run]) -> None:
    """Draw the list of a study's runs, from which another can be put on the screen."""
    names = {run.id: f"Run {run.id}: {run.change}" for run in runs}
    chosen_id = st.selectbox("Run", names, list(names).index(shown.id), format_func=names.__getitem__)
    if chosen_id != shown.id:
        show_run(chosen_id)


def show_newer(run: Run, runs: Sequence[Run]) -> None:
    """Say whose and what the newest run is, if it is not the one on the screen."""
    newest = newest_of(runs)
    if newest.id <= run.id:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        words = f"This run is superseded by run {newest.id}, by {newest.author}: {newest.change}."
        st.warning(plain(words), icon=":material/history:")
        if st.button("Show the newest run", type="primary"):
            show_run(newest.id)
        # The key drops a click that was made before a yet newer run had shown.
        if may(current_store(), CLINICIAN) and st.button("Go back to this run", key=f"back-{run.id}-{newest.id}"):
            attempt(go_back_to, run.id, seen_run_id=newest.id)
