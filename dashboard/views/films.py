"""Measured films: the viewer beside the findings, every measure, and a patient's films over time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from analysis.imaging.film import film_name
from analysis.imaging.image import PIXEL_MM_LIMITS
from analysis.workflows.choices import POSTURES
from analysis.workflows.films.impression import impression_of
from analysis.workflows.films.kind import RADIOGRAPHS
from analysis.workflows.films.overview import film_thumbnails
from analysis.workflows.films.sections import all_sections
from analysis.workflows.films.stored import load_films
from analysis.workflows.kinds import Section
from analysis.workflows.records.curve_history import cobb_histories
from analysis.workflows.records.stored_run import StoredRun
from analysis.workflows.records.studies import Run, Study
from analysis.workflows.report.pictures import grey_frames
from analysis.workflows.review.decisions import correct
from analysis.workflows.site.roles import CLINICIAN, may
from dashboard.access import current_store
from dashboard.components.film_viewer import show_films
from dashboard.editing import attempt, correct_in_turn
from dashboard.navigation import go_to
from dashboard.text import plain, show_section
from dashboard.views.plain import SIGN_OFF_TAB, View, visit_name
from dashboard.widgets.curve_history import show_curve_history
from dashboard.widgets.films_form import ask_film_options
from dashboard.widgets.questions import ask_fused

VISITS_SIDE_BY_SIDE = 4


class FilmsView(View):
    """The pages' parts for radiographs."""

    def ask_filing(self, key: str) -> dict[str, Any]:
        """Ask for the posture, the scale and any fusion, and for a table of boxes."""
        posture, size, fusion = st.columns(3)
        stated = {
            "posture": posture.selectbox(
                "Posture", POSTURES, None, format_func=str.capitalize, placeholder="The header's", key=f"{key}-posture"
            ),
            "pixel_mm": size.number_input(
                "The first film's pixel size at the spine (mm)",
                *PIXEL_MM_LIMITS,
                None,
                format="%.3f",
                placeholder="The header's",
                key=f"{key}-pixel",
            ),
        }
        with fusion:
            fused = ask_fused((), key=key)
        with st.expander("A table of boxes (optional)"):
            boxes = st.file_uploader("Boxes. Without them, the vertebrae are found for you", key=f"{key}-boxes")
        options = replace(RADIOGRAPHS.usual_options(current_store()), **stated, fused=fused)
        return {"options": options, "boxes": boxes.getvalue() if boxes else ()}

    def show_result(self, stored: StoredRun) -> DeltaGenerator:
        """Draw the films beside what they show, above tabs for the rest."""
        result = load_films(stored)
        may_edit = may(stored.store, CLINICIAN)
        pictures, words = st.columns([3, 2], gap="medium")
        with pictures:
            corrections = show_films(stored, result, may_edit=may_edit)
        with words:
            for term, sentence in impression_of(result):
                st.markdown(plain(f"{term}. {sentence}"))
            for warning in result.warnings:
                st.warning(plain(warning), icon=":material/warning:")
        measures, stating, sign_off = st.tabs(["Measures", "Posture, sides and scale", SIGN_OFF_TAB])
        *measured, as_read = all_sections(result)
        with measures:
            for section in measured:
                _show_titled(section)
        with stating:
            show_section(as_read, if_empty="")
            if may_edit:
                options = ask_film_options(result.options, len(result.marked), key=f"films-{stored.run.id}")
                if st.button("Apply"):
                    attempt(correct, stored.run.id, options)
        if corrections:
            correct_in_turn(corrections)
        return sign_off

    def offer_another_run(self, study: Study, run: Run, runs: Sequence[Run]) -> None:
        """Lead to the marking page."""
        if st.button("Add or rename bodies", icon=":material/edit:"):
            go_to("mark", study=study.id, run=run.id)

    def ask_frame(self, count: int, start: int, *, key: str) -> int:
        """Ask which film to mark."""
        if count == 1:
            return 0
        names = [film_name(frame).capitalize() for frame in range(count)]
        return names.index(st.radio("Film", names, start, horizontal=True, label_visibility="collapsed", key=key))

    def show_visits(self, visits: Sequence[StoredRun]) -> None:
        """Set the newest visits' films side by side, and follow each curve through the films of each posture."""
        st.markdown("#### Radiographs")
        newest = visits[-VISITS_SIDE_BY_SIDE:]
        with st.container(horizontal=True):
            for stored in newest:
                greys = (
                    next(grey_frames(stored.store, image, [0], max_side_px=max(image.rows, image.columns)))
                    for image in stored.study.images
                )
                for picture in film_thumbnails(greys, load_films(stored)):
                    st.image(picture, plain(visit_name(stored.study)), width="content")
        if len(visits) > len(newest):
            st.caption(f"These are the last {len(newest)} visits. The links above lead to the earlier ones.")
        for title, history in cobb_histories(
            visits[0].store, visits[0].study.patient_id, kind=RADIOGRAPHS.name
        ).items():
            show_curve_history(history, f"Each coronal curve. {title}")


def _show_titled(section: Section) -> None:
    st.markdown(f"**{section.title}**")
    show_section(section, if_empty="")
