"""Words for the pages. Streamlit reads most text as Markdown, so users' text is escaped here."""

import re

import streamlit as st

from analysis.workflows.studies import Run, Study

KINDS = {"cine": "Fluoroscopy", "ct": "CT"}
FINDINGS = {
    "within": "Within limits",
    "exceeds": "Exceeds",
    "normal": "Normal",
    "abnormal": "Abnormal",
    "not_assessable": "Not assessable",
}


def plain(text: object) -> str:
    # Streamlit also rewrites links, emoji codes and arrows after parsing. A word joiner breaks those up unseen.
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", str(text))
    return re.sub(r"(\\[:@<-]|www)(?=\S)", "\\1\u2060", escaped)


def show_error(error: object) -> None:
    st.error(plain(error), icon=":material/error:")


def kind_of(study: Study) -> str:
    return KINDS[study.kind] + " (simulated)" * study.simulated


def status_of(run: Run | None) -> str:
    return run.status.capitalize() if run else "Needs boxes"


def show_study_heading(study: Study) -> None:
    st.header(f"Patient {plain(study.patient.code)}", anchor=False)
    size = f"{study.pages} {'frames' if study.kind == 'cine' else 'slices'} of {study.columns} × {study.rows} px"
    cohorts = ", ".join(plain(cohort.name) for cohort in study.cohorts)
    st.caption(f"Study {study.id} · {kind_of(study)} · {size} · {cohorts}")
    if study.simulated:
        st.info("This study is simulated. It shows no real patient.", icon=":material/science:")
