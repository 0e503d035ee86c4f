"""A tracked clip: findings, the player, measures, curves and errors, and a patient's clips over time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from analysis.geometry.boxes import Box
from analysis.imaging.box_table import parse_boxes
from analysis.measures.catalogue import measures_of
from analysis.measures.motion.rows import SegmentCurves
from analysis.workflows.options import IMPORTED, TrackOptions
from analysis.workflows.records.stored_run import StoredRun
from analysis.workflows.records.studies import Run, Study
from analysis.workflows.review.remeasuring import remeasure
from analysis.workflows.tables import ERRORS
from analysis.workflows.track import sections
from analysis.workflows.track.kind import CLIPS
from analysis.workflows.track.remarks import warnings_of, who_marked
from analysis.workflows.track.result import MotionResult
from analysis.workflows.track.stored import load_motion, tracked_boxes
from dashboard.access import current_store
from dashboard.charts import show_chart
from dashboard.charts.motion import motion_chart
from dashboard.charts.visits import overlaid_chart
from dashboard.components.player import play_overlay
from dashboard.editing import attempt
from dashboard.navigation import go_to
from dashboard.recovery import fragment
from dashboard.text import plain, show_section, show_table
from dashboard.views.plain import SIGN_OFF_TAB, View, visit_name
from dashboard.widgets.tracking_form import ask_track_options

POSE_TITLES = ("x (px, right positive)", "y (px, down positive)", "Angle (°, clockwise positive)")
BETWEEN = "Between vertebrae"
OF_DISCS = "Disc height and slip"
OF_VERTEBRAE = "Each vertebra"
VIEW_TITLES = {"lateral": "Flexion and extension", "frontal": "Side-bending"}


class ClipView(View):
    """The pages' parts for fluoroscopy."""

    analysing_verb = "Track"

    def ask_filing(self, key: str) -> dict[str, Any] | None:
        """Ask for the scale, facing, criteria and tracker, and for any tables of boxes."""
        options = ask_track_options(CLIPS.usual_options(current_store()), key=key)
        with st.expander("Tables of boxes or truth (optional)"):
            left, right = st.columns(2)
            boxes = left.file_uploader("Boxes. Without them, the vertebrae are found for you", key=f"{key}-boxes")
            is_trajectory = left.checkbox(
                "This table is another program's trajectory: measure it, and do not track", key=f"{key}-trajectory"
            )
            truth = right.file_uploader("Truth, to measure the errors", key=f"{key}-truth")
        if options is None:
            return None
        table = boxes.getvalue() if boxes else b""
        return {
            "options": replace(options, tracker=IMPORTED) if is_trajectory else options,
            "boxes": (parse_boxes(table, name="trajectory") if is_trajectory else table) if boxes else (),
            "truth": truth.getvalue() if truth else (),
        }

    def show_result(self, stored: StoredRun) -> DeltaGenerator:
        """Draw the findings above tabs for the rest."""
        result = load_motion(stored)
        run = stored.run
        with st.container():
            for warning in warnings_of(result.tracked, result.options):
                st.warning(plain(warning), icon=":material/warning:")
            no_segment = "No two marked vertebrae are neighbours. Mark a neighbour to measure a segment."
            show_section(sections.findings_section(result), if_empty=no_segment)
            if marks_note := who_marked(result.tracked.marks):
                st.caption(marks_note)
        clip, measures, curves, judging, sign_off = st.tabs(
            ["Clip", "Measures", "Curves", "Criteria and scale", SIGN_OFF_TAB]
        )
        with clip:
            play_overlay(stored.study, run, result)
        with measures:
            show_section(sections.measures_section(result.measures), if_empty="Nothing more could be measured.")
            if errors := result.rows_of(ERRORS):
                st.markdown("**Errors against the truth**")
                show_table(sections.errors_section(errors).rows)
        with curves:
            _show_curves(result)
        with judging:
            options = ask_track_options(result.options, key=f"judge-{run.id}", tracking=False)
            if st.button("Judge again", disabled=options is None, help="It makes a new run from the same track."):
                attempt(remeasure, run.id, options)
        return sign_off

    def offer_another_run(self, study: Study, run: Run, runs: Sequence[Run]) -> None:
        """Lead to the marking page."""
        if st.button("Boxes and tracker", icon=":material/edit:"):
            go_to("mark", study=study.id, run=run.id)

    def followed_boxes(self, run: Run, frame: int) -> list[Box]:
        """Give the track on a frame."""
        return tracked_boxes(current_store(), run.id, frame)

    def ask_marking_options(self, start: TrackOptions, *, key: str, ruler_px: float | None) -> TrackOptions | None:
        """Ask for the scale, facing, criteria and tracker."""
        return ask_track_options(start, key=key, ruler_px=ruler_px)

    def show_visits(self, visits: Sequence[StoredRun]) -> None:
        """Overlay one segment's curves from each visit, for each view apart."""
        for view, title in VIEW_TITLES.items():
            if results := {visit_name(one.study): load_motion(one) for one in visits if one.run.view == view}:
                st.markdown(f"#### {title}")
                _show_one_segment(results, view)


@fragment
def _show_curves(result: MotionResult) -> None:
    current_store()
    choice = st.radio("Curves", [BETWEEN, OF_DISCS, OF_VERTEBRAE], horizontal=True, label_visibility="collapsed")
    panels = {
        title: lines for title, lines in _panels(result, choice).items() if np.isfinite(list(lines.values())).any()
    }
    if not panels:
        st.write(
            "These curves need two tracked neighbours. Disc height and slip also need their corners and the facing."
        )
        return
    from_start = choice != OF_DISCS
    show_chart(motion_chart(panels, result.tracked.times_s, from_start=from_start))
    lead = "The change from the first tracked frame. " if from_start else ""
    st.caption(f"{lead}A gap means that a vertebra was lost.")


def _panels(result: MotionResult, choice: str) -> dict[str, dict[str, np.ndarray]]:
    """Give each panel's title, and its lines by their level or segment."""
    if choice == OF_VERTEBRAE:
        track = result.trajectory
        return {
            title: {level: track.poses_of(level)[:, axis] for level in track.levels}
            for axis, title in enumerate(POSE_TITLES)
        }
    if choice == BETWEEN:
        titles = sections.curve_titles(directed=result.directed, has_scale=bool(result.calibration))
    else:
        titles = {
            name: measures_of(SegmentCurves)[name].title for name in ("disc_front_mm", "disc_back_mm", "slip_pct")
        }
    return {title: {one.segment: getattr(one, name) for one in result.curves} for name, title in titles.items()}


def _show_one_segment(results: dict[str, MotionResult], view: str) -> None:
    names = list(dict.fromkeys(segment.segment for result in results.values() for segment in result.segments))
    if not names:
        st.write("No visit has two neighbouring vertebrae marked.")
        return
    name = st.radio("Segment", names, horizontal=True, key=f"segment-{view}")
    rows = [
        {"Visit": visit} | sections.segment_cells(segment) | {"Criteria": segment.criteria}
        for visit, result in results.items()
        for segment in result.segments
        if segment.segment == name
    ]
    show_table([{heading: cell for heading, cell in row.items() if heading != "Segment"} for row in rows])
    curves = {visit: one for visit, result in results.items() for one in result.curves if one.segment == name}
    directed = all(result.directed for result in results.values())
    # Visits may differ in scale or have none, so their translation is drawn as a percentage.
    show_chart(overlaid_chart(curves, sections.curve_titles(directed=directed, has_scale=False)))
    if not directed and view == "lateral":
        st.caption(
            "Where a visit's facing is not stated, its curves may be upside down. State it under Criteria and scale."
        )
