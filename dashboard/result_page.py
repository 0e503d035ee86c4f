"""One study's analysis: its progress while it runs, and then its result."""

import streamlit as st

from analysis.workflows.home import open_store
from analysis.workflows.importing import request_analysis
from analysis.workflows.jobs import cancel, retry
from analysis.workflows.options import DETECTORS, OUTLINES, CtOptions
from analysis.workflows.studies import PENDING, Run, files_of, get_run, runs_of
from dashboard.cine_result import show_cine_result
from dashboard.ct_result import show_ct_result
from dashboard.navigation import go_to, open_study
from dashboard.text import plain, show_error, show_study_heading, status_of

store, study = open_store(), open_study()


def described(run: Run) -> str:
    method = (
        run.parameters.get("tracker") or f"detector {run.parameters['detector']}, outline {run.parameters['outline']}"
    )
    return f"Run {run.id} · {method} · {run.created_at.astimezone():%Y-%m-%d %H:%M}"


@st.fragment(run_every=0.7)
def show_progress(run_id: int) -> None:
    run = get_run(store, run_id)
    if run.status not in PENDING:
        st.rerun()
    st.progress(run.progress, f"{status_of(run)}. You can close this page: the analysis carries on.")
    st.button("Cancel", on_click=cancel, args=(store, run_id))


def offer_another_run() -> None:
    if study.kind == "cine":
        if st.button("Change the boxes or the tracker", icon=":material/edit:"):
            go_to("mark", study.id)
        return
    with st.popover("Analyse again", icon=":material/refresh:"):
        options = CtOptions(st.selectbox("Detector", DETECTORS), st.selectbox("Outline", OUTLINES))
        if st.button("Analyse"):
            request_analysis(store, study.id, options)
            st.rerun()


def show_result(run: Run) -> None:
    files = files_of(store, run.id)
    if study.kind == "cine":
        show_cine_result(study, run, files)
    else:
        show_ct_result(files)
    st.subheader("Notes and files", anchor=False)
    st.markdown("\n".join(f"- {plain(note)}" for note in run.notes))
    with st.container(horizontal=True):
        # Downloads are served without an access check, so the picture of the patient is not among them.
        for name in (name for name in files if name != "overview.png"):
            st.download_button(name, files[name], f"run-{run.id}-{name}", on_click="ignore", icon=":material/download:")
    st.caption(plain(f"Run {run.id}, by {run.author}. Model {run.model_version}. Input {run.input_digest[:12]}."))


runs = {run.id: run for run in runs_of(store, study.id)}
if not runs:
    go_to("mark", study.id)
show_study_heading(study)
with st.container(horizontal=True, vertical_alignment="bottom"):
    chosen = runs[
        st.selectbox(
            "Analysis",
            runs,
            format_func=lambda number: described(runs[number]),
            label_visibility="collapsed",
            width=480,
            key=f"run-{max(runs)}",
        )
    ]
    offer_another_run()
if chosen.status in PENDING:
    show_progress(chosen.id)
elif chosen.status == "done":
    show_result(chosen)
else:
    show_error(chosen.message or "The analysis was cancelled.")
    st.button("Try again", on_click=retry, args=(store, chosen.id))
