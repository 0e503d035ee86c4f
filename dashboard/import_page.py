"""Import one study: see what was found in its files, then store it."""

from dataclasses import replace
from datetime import date

import streamlit as st

from analysis.errors import InputError
from analysis.imaging.box_table import parse_boxes
from analysis.imaging.burned_text import find_text
from analysis.imaging.cine import Cine, Rectangle
from analysis.workflows.importing import Filing, import_study, parse_truth
from analysis.workflows.options import IMPORTED, TrackOptions
from analysis.workflows.pictures import preview_picture
from analysis.workflows.readable import what_was_read
from analysis.workflows.roles import CLINICIAN, require
from analysis.workflows.site_criteria import find_criteria
from dashboard.access import current_store
from dashboard.navigation import go_to
from dashboard.study_source import ask_study
from dashboard.text import plain
from dashboard.tracking_form import ask_track_options


def ask_masks(cine: Cine) -> list[Rectangle]:
    if st.session_state.get("text found", (None,))[0] != st.session_state["read"][0]:
        st.session_state["text found"] = st.session_state["read"][0], find_text(cine.frames)
    masks, (rows, columns) = st.session_state["text found"][1], cine.frames.shape_yx
    if not masks:
        st.caption("No burned-in text was found. If you see any, blank its edge of the picture.")
    elif not st.checkbox("Blank the burned-in text, outlined in the picture, before storing", True):
        masks = []
    with st.popover("Blank an edge too"):
        top, bottom, left, right = (
            st.slider(edge, 0, side // 3, 0, format="%d px")
            for edge, side in (("Top", rows), ("Bottom", rows), ("Left", columns), ("Right", columns))
        )
    edges = [
        (0, 0, columns, top),
        (0, rows - bottom, columns, bottom),
        (0, 0, left, rows),
        (columns - right, 0, right, rows),
    ]
    return masks + [edge for edge in edges if edge[2] and edge[3]]


store = current_store()
st.subheader("Import a study", anchor=False)
require(store, CLINICIAN)
if (study := ask_study()) is None:
    st.stop()
found, picture = st.columns([2, 1], gap="medium")
with found:
    lines = [f"**{name}:** {plain(text)}" for name, text in what_was_read(study).items()]
    st.markdown("\n".join(f"- {line}" for line in (*lines, *map(plain, study.notes))))
    masks = ask_masks(study) if isinstance(study, Cine) else []
    left, middle, right = st.columns(3)
    patient = left.text_input(
        "Patient id",
        study.origin.patient_id,
        help="The hospital's, or a code of your own. Names in the files are not stored.",
    )
    cohort = middle.text_input("Cohort", "Default", help="Any name. Results are compared and exported by cohort.")
    visit_date = right.date_input(
        "Date of the visit", None, date(1970, 1, 1), format="YYYY-MM-DD", help="If empty, the header's."
    )
    simulated = st.checkbox("This study is simulated")
picture.image(preview_picture(study, masks), width="stretch")
options: TrackOptions | None = TrackOptions(criteria=find_criteria(store))
boxes, is_trajectory = None, False
if isinstance(study, Cine) and options:
    options = ask_track_options(options, key="import")
with st.expander("Tables of boxes or truth (optional)" if isinstance(study, Cine) else "True centres (optional)"):
    left, right = st.columns(2)
    if isinstance(study, Cine):
        boxes = left.file_uploader("Boxes. Without them, you draw them on the next page", key="boxes")
        is_trajectory = left.checkbox("This table is another program's trajectory: measure it, and do not track")
    truth = (right if isinstance(study, Cine) else left).file_uploader("Truth, to measure the errors", key="truth")

if st.button("Import", type="primary"):
    if options is None:
        raise InputError("Give the pixel size, or choose another scale.")
    filing = Filing(
        patient,
        cohort,
        parse_boxes(boxes.getvalue()) if boxes else (),
        parse_truth(truth.getvalue(), for_clip=isinstance(study, Cine)) if truth else (),
        replace(options, tracker=IMPORTED) if is_trajectory else options,
        simulated,
        visit_date,
    )
    with st.spinner("Storing the study…"):
        imported = import_study(store, study, filing, masks=masks)
    del st.session_state["read"]
    if imported.already_stored:
        st.toast("This study was already stored.")
    go_to("result" if imported.run_id else "mark", study=imported.study_id)
