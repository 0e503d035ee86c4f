"""What a view of a kind of study does, and how it does it for a kind that has only tables."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from analysis.geometry.boxes import Box
from analysis.workflows.analysing import request_analysis
from analysis.workflows.kinds import StudyKind
from analysis.workflows.records.stored_run import StoredRun
from analysis.workflows.records.studies import Run, Study
from analysis.workflows.review.decisions import correct
from dashboard.access import Store
from dashboard.components.scene import Scene
from dashboard.editing import attempt
from dashboard.navigation import go_to
from dashboard.widgets.questions import ask_position


class View:
    """The parts of the pages that differ from one kind of study to the next."""

    def __init__(self, kind: StudyKind) -> None:
        self.kind = kind

    def ask_filing(self, key: str) -> dict[str, Any] | None:
        """Ask what goes with a study on import, and give it as fields of a Filing. None says that a figure lacks."""
        return {}

    def scene(self, stored: StoredRun) -> Scene:
        """Give what the viewer shows of a finished run."""
        png = self.kind.picture(stored)
        picture = png and f"data:image/png;base64,{base64.b64encode(png).decode()}"
        return Scene("plain", {"picture": picture}, takes_corrections=False)

    def remarks(self, stored: StoredRun) -> list[str]:
        """List what stands in small print under the findings."""
        return []

    def correct(self, store: Store, run_id: int, correction: Mapping[str, Any], *, seen_run_id: int) -> int:
        """Apply a correction that was made in the viewer, and give the new run's id."""
        return correct(store, run_id, correction, seen_run_id=seen_run_id)

    def show_further(self, stored: StoredRun) -> None:
        """Draw what follows a run's tables."""

    def show_settings(self, stored: StoredRun) -> None:
        """Draw what a reader can state of a study to have it measured differently."""

    def offer_another_run(self, study: Study, run: Run, runs: Sequence[Run]) -> None:
        """Draw the way to analyse the study afresh."""
        if st.button("Analyse again", icon=":material/refresh:"):
            attempt(request_analysis, study.id, self.kind.options_of(run), seen_run_id=run.id)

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


class XRayView(View):
    """What the views of clips and films share: their marks can be drawn afresh."""

    def offer_another_run(self, study: Study, run: Run, runs: Sequence[Run]) -> None:
        """Lead to the marking page."""
        if st.button("Mark the vertebrae", icon=":material/edit:"):
            go_to("mark", study=study.id, run=run.id)


def visit_name(study: Study) -> str:
    """Name a study among its patient's."""
    return f"Study {study.id}, {study.visit_date or 'undated'}{' (simulated)' if study.simulated else ''}"
