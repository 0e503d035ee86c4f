"""Draw a turned box round each vertebra, and start the tracking."""

import streamlit as st

from analysis.workflows.home import open_store
from analysis.workflows.importing import request_analysis
from analysis.workflows.options import IMPORTED, TrackOptions
from analysis.workflows.pictures import frame_pictures
from analysis.workflows.studies import marks_of, runs_of, truth_of
from dashboard.components.box_marker import mark_boxes
from dashboard.navigation import go_to, open_study
from dashboard.text import show_study_heading
from dashboard.tracking_form import ask_track_options

store, study = open_store(), open_study()
if study.kind != "cine":
    go_to("result", study.id)
show_study_heading(study)
last = next((run for run in runs_of(store, study.id) if run.parameters["tracker"] != IMPORTED), None)
start = TrackOptions(**last.parameters) if last else TrackOptions(**study.given)
key = f"mark-{study.id}-{last.id if last else 0}"
earlier = marks_of(store, last.id) if last else []

frame = st.slider("Frame", 0, study.pages - 1, earlier[0].frame if earlier else 0, key=f"{key}-frame")
boxes = mark_boxes(
    frame_pictures(store, study, [frame], max_side_px=2048)[0], (study.columns, study.rows), frame, earlier, key=key
)
options = ask_track_options(start, key=key, own_pixel_mm=study.pixel_mm)
if st.button("Track", type="primary", disabled=not boxes):
    request_analysis(store, study.id, options, boxes=boxes, truth=truth_of(store, last.id) if last else ())
    go_to("result", study.id)
