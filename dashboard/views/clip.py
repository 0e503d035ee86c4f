"""A tracked clip: its scene, settings and errors, and a patient's clips over time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from analysis.errors import InputError
from analysis.geometry.boxes import Box
from analysis.imaging.box_table import parse_boxes
from analysis.measures.motion.criteria import criteria_of
from analysis.workflows.options import IMPORTED, TrackOptions
from analysis.workflows.records.stored_run import StoredRun
from analysis.workflows.records.studies import Run
from analysis.workflows.review.remeasuring import correct_clip, remeasure
from analysis.workflows.tables import ERRORS
from analysis.workflows.track import sections
from analysis.workflows.track.kind import CLIPS
from analysis.workflows.track.remarks import who_marked
from analysis.workflows.track.result import MotionResult
from analysis.workflows.track.stored import load_motion, tracked_boxes
from dashboard.access import Store, current_store
from dashboard.components.clip_scene import clip_scene
from dashboard.components.scene import Scene
from dashboard.editing import attempt
from dashboard.text import show_table
from dashboard.views.plain import XRayView, visit_name
from dashboard.widgets.tracking_form import NO_SCALE_FIGURE, ask_track_options

VIEW_TITLES = {"lateral": "Flexion and extension", "frontal": "Side-bending"}


class ClipView(XRayView):
    """The pages' parts for fluoroscopy."""

    def ask_filing(self, key: str) -> dict[str, Any] | None:
        """Ask for the scale, facing, criteria and tracker, and for any tables of boxes."""
        options = ask_track_options(CLIPS.usual_options(current_store()), key=key)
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

    def scene(self, stored: StoredRun) -> Scene:
        """Give the clip with its curves. Another program's trajectory is shown as it came, and is not corrected."""
        return replace(clip_scene(stored, _motion(stored)), takes_corrections=stored.run.method != IMPORTED)

    def remarks(self, stored: StoredRun) -> list[str]:
        """Say who marked the vertebrae, and by which criteria they are judged."""
        result = _motion(stored)
        limits = (
            f"The limits are those of {criteria_of(result.options.criteria).name}." if result.view != "frontal" else ""
        )
        return list(filter(None, (limits, who_marked(result.tracked.marks))))

    def correct(self, store: Store, run_id: int, correction: Mapping[str, Any], *, seen_run_id: int) -> int:
        """Change the marks or the scale."""
        return correct_clip(store, run_id, correction)

    def show_further(self, stored: StoredRun) -> None:
        """Draw the errors, where the clip has a truth."""
        if errors := stored.result.rows_of(ERRORS):
            st.markdown("**Errors against the truth**")
            show_table(sections.errors_section(errors).rows)

    def show_settings(self, stored: StoredRun) -> None:
        """Ask for the view, facing, scale and criteria."""
        options = ask_track_options(stored.options, key=f"settings-{stored.run.id}", tracking=False)
        if st.button("Apply", type="primary"):
            if options is None:
                raise InputError(NO_SCALE_FIGURE)
            attempt(remeasure, stored.run.id, options)

    def followed_boxes(self, run: Run, frame: int) -> list[Box]:
        """Give the track on a frame."""
        return tracked_boxes(current_store(), run.id, frame)

    def ask_marking_options(self, start: TrackOptions, *, key: str, ruler_px: float | None) -> TrackOptions | None:
        """Ask for the scale, facing, criteria and tracker."""
        return ask_track_options(start, key=key, ruler_px=ruler_px, columns=2)

    def show_visits(self, visits: Sequence[StoredRun]) -> None:
        """Overlay one segment's curves from each visit, for each view apart."""
        for view, title in VIEW_TITLES.items():
            if results := {visit_name(one.study): load_motion(one) for one in visits if one.run.view == view}:
                st.markdown(f"#### {title}")
                _show_one_segment(results, view)


def _motion(stored: StoredRun) -> MotionResult:
    assert isinstance(stored.result, MotionResult)
    return stored.result


def _show_one_segment(results: dict[str, MotionResult], view: str) -> None:
    # Plotly is slow to load, and a study's own page does not need it.
    from dashboard.charts import show_chart
    from dashboard.charts.visits import overlaid_chart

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
        st.caption("Where a visit's facing is not stated, its curves may be upside down. State it under its Settings.")
