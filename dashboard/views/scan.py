"""A measured CT: angles, the views with their corrections, the fitted curve and each body, and a patient's curves."""

import json
from collections.abc import Sequence
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from analysis.geometry.levels import LEVELS
from analysis.measures.bone import Vertebra
from analysis.workflows.analysing import request_analysis
from analysis.workflows.choices import CT_CRITERIA, DETECTORS, OUTLINES
from analysis.workflows.ct import sections
from analysis.workflows.ct.kind import SCANS
from analysis.workflows.ct.result import VIEWER_FILE
from analysis.workflows.options import CtOptions
from analysis.workflows.records.curve_history import cobb_histories
from analysis.workflows.records.stored_run import StoredRun
from analysis.workflows.records.studies import Run, Study
from dashboard.charts import show_chart
from dashboard.charts.bodies import bodies_chart
from dashboard.charts.spine_curve import spine_curve_chart
from dashboard.editing import attempt, correct_in_turn, corrections_made_in
from dashboard.text import show_section
from dashboard.views.plain import SIGN_OFF_TAB, View
from dashboard.widgets.curve_history import show_curve_history

EXTRA_LEVELS = ("T13", "L6")
NO_ANGLE = "Too few whole vertebrae are in view for an angle. You can add a missed body, or draw an angle."
UNCERTAIN = "The level names are uncertain. Check them, and confirm or shift them under the views."


class ScanView(View):
    """The pages' parts for CT."""

    def ask_filing(self, key: str) -> dict[str, Any]:
        """Ask for a table of true centres."""
        with st.expander("True centres (optional)"):
            truth = st.file_uploader("Truth, to measure the errors", key=f"{key}-truth")
        return {"truth": truth.getvalue() if truth else ()}

    def show_result(self, stored: StoredRun) -> DeltaGenerator:
        """Draw the angles above tabs for the rest."""
        result = SCANS.load(stored)
        run = stored.run
        viewer = json.loads(stored.files[VIEWER_FILE])
        surfaces = viewer.pop("surfaces")
        # The tabs keep their place, and so their state, whatever is drawn above them.
        with st.container():
            show_section(sections.angles_section(result), if_empty=NO_ANGLE)
            if not result.names_are_certain:
                st.warning(UNCERTAIN, icon=":material/help:")
        views, bodies, shape, sign_off = st.tabs(["Views", "Heights and density", "Curve and 3-D", SIGN_OFF_TAB])
        with views:
            corrections = corrections_made_in("ct_viewer", viewer, run)
            asked = _ask_correction(result.vertebrae, run) or _ask_angle_to_remove(viewer.get("readerAngles", []), run)
            if asked:
                corrections.append((run.id, asked))
            if corrections:
                correct_in_turn(corrections)
        with bodies:
            show_section(sections.bodies_section(result.vertebrae), if_empty="No body was found.")
        left, right = shape.columns(2)
        with left:
            show_chart(spine_curve_chart(result.vertebrae, result.curve_mm))
        with right:
            show_chart(bodies_chart(surfaces))
        return sign_off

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
                options = CtOptions(detector, outline, before.device, criteria)
                attempt(request_analysis, study.id, options, seen_run_id=run.id, drop_corrections=drop)

    def show_visits(self, visits: Sequence[StoredRun]) -> None:
        """Follow each coronal curve from scan to scan."""
        for history in cobb_histories(visits[0].store, visits[0].study.patient_id, kind=SCANS.name).values():
            show_curve_history(history, "Each coronal curve on CT")


def _ask_angle_to_remove(names: list[str], run: Run) -> dict[str, Any] | None:
    with st.container(horizontal=True):
        clicks = [
            st.button(f"Remove the reader's {name}", icon=":material/close:", key=f"remove-{run.id}-{index}")
            for index, name in enumerate(names)
        ]
    return {"remove_angle": clicks.index(True)} if any(clicks) else None


def _ask_correction(vertebrae: Sequence[Vertebra], run: Run) -> dict[str, Any] | None:
    levels = [vertebra.level for vertebra in vertebrae]
    whole = [vertebra.level for vertebra in vertebrae if vertebra.whole]
    left, right = st.columns(2, gap="medium")
    with left.form(f"names-{run.id}"), st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox(f"The body named {levels[-1]} is", LEVELS, LEVELS.index(levels[-1]))
        present = [level for level in levels if level in EXTRA_LEVELS]
        extra = st.multiselect("The patient has", EXTRA_LEVELS, present, placeholder="No extra level")
        is_renamed = st.form_submit_button("Set the names")
    with right.form(f"ends-{run.id}"), st.container(horizontal=True, vertical_alignment="bottom"):
        ends = [st.selectbox(f"{end} end vertebra", whole, None) for end in ("Upper", "Lower")]
        are_chosen = st.form_submit_button("Measure Cobb")
    if is_renamed:
        return {"rename": levels[-1], "to": name, "extra": extra}
    if are_chosen and None in ends:
        right.info("Choose both end vertebrae first.")
        return None
    return {"ends": ends} if are_chosen else None
