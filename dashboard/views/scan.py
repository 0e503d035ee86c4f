"""A measured CT: its scene and settings, the fitted curve and each body, and a patient's curves."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from analysis.geometry.levels import LEVELS
from analysis.workflows.analysing import request_analysis
from analysis.workflows.choices import CT_CRITERIA, DETECTORS, OUTLINES
from analysis.workflows.ct.kind import SCANS
from analysis.workflows.ct.result import VIEWER_FILE, SpineResult
from analysis.workflows.records.curve_history import cobb_histories
from analysis.workflows.records.stored_run import StoredRun
from analysis.workflows.records.studies import Run, Study
from analysis.workflows.review.decisions import correct
from dashboard.components.scan_scene import EXTRA_LEVELS, scan_scene
from dashboard.components.scene import Scene
from dashboard.editing import attempt
from dashboard.views.plain import View
from dashboard.widgets.curve_history import show_curve_history

NO_ANGLE = "Too few whole vertebrae are in view for an angle. You can add a missed body, or draw an angle."


class ScanView(View):
    """The pages' parts for CT."""

    def ask_filing(self, key: str) -> dict[str, Any]:
        """Ask for a table of true centres."""
        truth = st.file_uploader("True centres, to measure the errors", key=f"{key}-truth")
        return {"truth": truth.getvalue() if truth else ()}

    def scene(self, stored: StoredRun) -> Scene:
        """Give the three views."""
        return scan_scene(stored, _spine(stored))

    def remarks(self, stored: StoredRun) -> list[str]:
        """Say so where there is no angle."""
        return [] if _spine(stored).angles else [NO_ANGLE]

    def show_further(self, stored: StoredRun) -> None:
        """Draw the fitted curve and the bodies in three dimensions, for whoever asks."""
        if not st.toggle("Show the fitted curve, and the bodies in 3-D"):
            return
        # Plotly is slow to load.
        from dashboard.charts import show_chart
        from dashboard.charts.bodies import bodies_chart
        from dashboard.charts.spine_curve import spine_curve_chart

        result = _spine(stored)
        left, right = st.columns(2)
        with left:
            show_chart(spine_curve_chart(result.vertebrae, result.curve_mm))
        with right:
            show_chart(bodies_chart(json.loads(stored.files[VIEWER_FILE])["surfaces"]))

    def show_settings(self, stored: StoredRun) -> None:
        """Ask for the lowest body's name, and whether the patient has an extra level."""
        levels = [vertebra.level for vertebra in _spine(stored).vertebrae]
        with st.form("names"), st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.selectbox(f"The body named {levels[-1]} is", LEVELS, LEVELS.index(levels[-1]))
            present = [level for level in levels if level in EXTRA_LEVELS]
            extra = st.multiselect("The patient has", EXTRA_LEVELS, present, placeholder="No extra level")
            if st.form_submit_button("Set the names"):
                attempt(correct, stored.run.id, {"rename": levels[-1], "to": name, "extra": extra})

    def offer_another_run(self, study: Study, run: Run, runs: Sequence[Run]) -> None:
        """Ask for the detector, the outline and the criteria."""
        before = SCANS.options_of(run)
        with st.popover("Analyse again", icon=":material/refresh:"):
            detector = st.selectbox("Detector", DETECTORS, DETECTORS.index(before.detector))
            outline = st.selectbox("Outline", OUTLINES, OUTLINES.index(before.outline))
            criteria = st.selectbox(
                "Criteria", CT_CRITERIA, CT_CRITERIA.index(before.criteria), format_func=str.capitalize
            )
            is_corrected = any(other.by_hand for other in runs)
            drop = is_corrected and st.checkbox("Start without the corrections made by hand. Their runs are kept.")
            if st.button("Analyse"):
                options = replace(before, detector=detector, outline=outline, criteria=criteria)
                attempt(request_analysis, study.id, options, seen_run_id=run.id, drop_corrections=drop)

    def show_visits(self, visits: Sequence[StoredRun]) -> None:
        """Follow each coronal curve from scan to scan."""
        for history in cobb_histories(visits[0].store, visits[0].study.patient_id, kind=SCANS.name).values():
            show_curve_history(history, "Each coronal curve on CT")


def _spine(stored: StoredRun) -> SpineResult:
    assert isinstance(stored.result, SpineResult)
    return stored.result
