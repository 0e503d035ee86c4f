"""The worklist's rows as one element, since a widget for each cell would make every click slow."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from analysis.measures.findings import OF_STUDIES, Finding
from analysis.workflows.records.studies import PENDING, Run, Study
from dashboard.components import component
from dashboard.text import FINDING_COLOURS, kind_text

KEY = "rows"
STATUS_COLOURS = {"signed": "green", "failed": "red", "to review": "orange", "needs boxes": "orange"}


def show_studies(entries: Sequence[tuple[Study, Run | None, str]]) -> None:
    """Draw studies, each with its newest run and its status."""
    component("worklist")(data={"rows": [_row(*entry) for entry in entries]}, key=KEY, on_opened_change=lambda: None)


def clicked_study() -> int | None:
    """Give the study that the user has clicked on, once."""
    opened = (st.session_state.get(KEY) or {}).get("opened")
    if not opened or opened == st.session_state.get("last opened"):
        return None
    st.session_state["last opened"] = opened
    return int(opened["study"])


def _row(study: Study, run: Run | None, status: str) -> dict[str, Any]:
    cohorts = ", ".join(cohort.name for cohort in study.cohorts)
    progress = f" {run.progress:.0%}" if run and status in PENDING and run.progress else ""
    finding = Finding(run.finding) if run and run.finding else None
    return {
        "study": study.id,
        "texts": [str(study.patient), str(study.visit_date or "–"), cohorts, kind_text(study)],
        "badges": [
            {"text": status.capitalize() + progress, "colour": STATUS_COLOURS.get(status, "gray")},
            {"text": OF_STUDIES[finding].label, "colour": FINDING_COLOURS[finding]} if finding else None,
        ],
        "why": _why(run, status) or "",
    }


def _why(run: Run | None, status: str) -> str | None:
    """Say why a study failed, is flagged or could not be assessed."""
    if run is None or run.finding == Finding.CLEAR:
        return None
    return run.message if status == "failed" else run.headline
