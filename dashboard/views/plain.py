"""What a view of a kind of study does, and how it does it for a kind that has only tables."""

from collections.abc import Sequence
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from analysis.geometry.boxes import Box
from analysis.workflows.analysing import request_analysis
from analysis.workflows.kinds import kind_named
from analysis.workflows.records.stored_run import StoredRun
from analysis.workflows.records.studies import Run, Study
from dashboard.editing import attempt
from dashboard.text import show_section
from dashboard.widgets.questions import ask_position

SIGN_OFF_TAB = "Sign and download"


class View:
    """The parts of the pages that differ from one kind of study to the next."""

    # What the marking page's button says.
    analysing_verb = "Measure"

    def ask_filing(self, key: str) -> dict[str, Any] | None:
        """Ask what goes with a study on import, and give it as fields of a Filing. None says that a figure lacks."""
        return {}

    def show_result(self, stored: StoredRun) -> DeltaGenerator:
        """Draw a finished run, and give the place that is left for the sign-off."""
        for section in stored.kind.sections(stored.result):
            show_section(section, if_empty=f"{section.title}: none could be measured.")
        return st.container()

    def offer_another_run(self, study: Study, run: Run, runs: Sequence[Run]) -> None:
        """Draw the way to analyse the study afresh."""
        if st.button("Analyse again", icon=":material/refresh:"):
            attempt(request_analysis, study.id, kind_named(study.kind).options_of(run), seen_run_id=run.id)

    def ask_frame(self, count: int, start: int, *, key: str) -> int:
        """Ask which of a study's pictures to mark."""
        return ask_position("Frame", count, key=key, start=start)

    def followed_boxes(self, run: Run, frame: int) -> list[Box]:
        """Give where a run has followed the vertebrae to on a frame, for a reader to correct."""
        return []

    def ask_marking_options(self, start: Any, *, key: str, ruler_px: float | None) -> Any:
        """Ask for the options that go with a reader's marks. None says that a figure lacks."""
        return start

    def show_visits(self, visits: Sequence[StoredRun]) -> None:
        """Set a patient's studies of this kind side by side."""


def visit_name(study: Study) -> str:
    """Name a study among its patient's."""
    return f"Study {study.id}, {study.visit_date or 'undated'}{' (simulated)' if study.simulated else ''}"
