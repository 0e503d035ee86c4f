"""Mark vertebrae by hand, or add and rename some, and start the analysis."""

from typing import Any, NoReturn
from uuid import uuid4

import streamlit as st

from analysis.errors import InputError
from analysis.geometry.boxes import Box
from analysis.workflows.analysing import request_analysis
from analysis.workflows.records.runs import Superseded
from analysis.workflows.report.pictures import frame_pictures
from analysis.workflows.review.marking import Marking, drop_marking, keep_marking, start_marking
from analysis.workflows.review.offers import offered_bodies
from analysis.workflows.site.roles import CLINICIAN, may
from dashboard.access import current_store
from dashboard.components.marking_scene import mark_boxes
from dashboard.editing import changes, show_refusals
from dashboard.navigation import go_to, link, number_in_address, open_study
from dashboard.text import plain, show_error
from dashboard.views import view_of
from dashboard.visit import this_visit
from dashboard.widgets.study_heading import show_study_heading
from dashboard.widgets.tracking_form import NO_SCALE_FIGURE

store = current_store()
study = open_study()
visit = this_visit()
view = view_of(study.kind)


def start_again() -> NoReturn:
    """Draw the page anew, from the study's newest run and the reader's draft."""
    del visit["marking"]
    st.rerun()


def show_origin(marking: Marking, asked_run_id: int | None) -> None:
    """Say so where the boxes are not simply those of the run that the reader came from."""
    if (source := marking.source) and asked_run_id and source.id > asked_run_id:
        words = f"These are the boxes of the newest run, run {source.id}, by {source.author}: {source.change}."
        st.info(plain(words), icon=":material/history:")
    if source and source.needs_marks:
        st.warning("No spine could be seen surely in this study. If it shows one, mark the vertebrae.")
    if marking.has_draft:
        st.info("Your changes that are not analysed yet are shown too.", icon=":material/edit_note:")
        if st.button("Discard my changes"):
            drop_marking(store, marking)
            start_again()


def analyse(marking: Marking, boxes: list[Box], options: Any) -> None:
    """Queue the analysis. If another reader was quicker, show both readers' changes together instead."""
    try:
        request_analysis(store, study.id, options, boxes=boxes, seen_run_id=marking.seen_run_id)
    except Superseded as error:
        keep_marking(store, marking, boxes, options)
        changes().refusals.append(f"{error} Its boxes are now shown, with your changes on top. Check them, and go on.")
        start_again()
    except InputError as error:
        return show_error(error, announce=True)
    drop_marking(store, marking)
    go_to("result", study=study.id)


if not (view.kind.takes_marks and may(store, CLINICIAN)):
    go_to("result", study=study.id)
show_study_heading(study)
if "marking" not in visit:
    visit["marking"] = start_marking(store, study, asked_run_id=number_in_address("run"))
    visit["key"] = f"mark-{uuid4()}"
    visit["kept"] = (visit["marking"].boxes, visit["marking"].options)
marking = visit["marking"]
key = visit["key"]
picture_place, form = st.columns([7, 3])
with form, st.container():
    show_origin(marking, number_in_address("run"))

asked_frame = number_in_address("frame")
if asked_frame is None:
    asked_frame = marking.boxes[0].frame if marking.boxes else 0
places = [(image, page) for image in study.images for page in range(image.pages)]
with form:
    frame = view.ask_frame(len(places), min(asked_frame, len(places) - 1), key=f"mark-{study.id}-frame")
image, page = places[frame]
picture = frame_pictures(store, image, [page], max_side_px=2048)[0]
tracked = view.followed_boxes(marking.source, frame) if marking.source else []
# A box that the reader removes must not come back as the track.
marked_here = {box.level for box in marking.boxes if box.frame == frame}
tracked = [box for box in tracked if box.level not in marked_here]
with picture_place:
    with st.container(), st.spinner("Looking for the vertebrae…"):
        offers = offered_bodies(store, image, page, frame)
    boxes, ruler_px = mark_boxes(
        picture,
        (image.columns, image.rows),
        frame,
        marking.boxes,
        tracked=tracked,
        offers=offers,
        study_id=study.id,
        is_clip=image.pages > 1,
        key=key,
    )
with form:
    options = view.ask_marking_options(marking.options, key=key, ruler_px=ruler_px)
    work = (boxes, options or marking.options)
    if work != visit["kept"]:
        keep_marking(store, marking, *work)
        visit["kept"] = work
    with st.container(horizontal=True, vertical_alignment="center"):
        is_clicked = st.button("Measure", type="primary")
        if marking.source and marking.source.status == "done":
            link("result", "Back to the result", "undo", study=study.id)
    if not boxes and offers.named:
        st.caption("With no boxes, the vertebrae are found for you.")
    show_refusals()
    if is_clicked and not (boxes or offers.named):
        show_error("Mark a vertebra first.")
    elif is_clicked and options is None:
        show_error(NO_SCALE_FIGURE)
    elif is_clicked:
        analyse(marking, boxes, options)
