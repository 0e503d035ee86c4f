"""Measured films: their scene and settings, and a patient's films over time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from analysis.imaging.film import film_name
from analysis.imaging.image import PIXEL_MM_LIMITS
from analysis.workflows.choices import POSTURES
from analysis.workflows.films.kind import RADIOGRAPHS
from analysis.workflows.films.overview import film_thumbnails
from analysis.workflows.films.result import FilmsResult
from analysis.workflows.films.sections import films_section
from analysis.workflows.films.stored import load_films
from analysis.workflows.records.curve_history import cobb_histories
from analysis.workflows.records.stored_run import StoredRun
from analysis.workflows.report.pictures import grey_frames
from analysis.workflows.review.decisions import correct
from analysis.workflows.track.remarks import who_marked
from dashboard.access import current_store
from dashboard.components.films_scene import films_scene
from dashboard.components.scene import Scene
from dashboard.editing import attempt
from dashboard.text import plain, show_section
from dashboard.views.plain import XRayView, visit_name
from dashboard.widgets.curve_history import show_curve_history
from dashboard.widgets.films_form import ask_film_options
from dashboard.widgets.questions import ask_fused

VISITS_SIDE_BY_SIDE = 4


class FilmsView(XRayView):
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
        boxes = st.file_uploader("Boxes. Without them, the vertebrae are found for you", key=f"{key}-boxes")
        options = replace(RADIOGRAPHS.usual_options(current_store()), **stated, fused=fused)
        return {"options": options, "boxes": boxes.getvalue() if boxes else ()}

    def scene(self, stored: StoredRun) -> Scene:
        """Give the films with their marks and drawings."""
        return films_scene(stored, _films(stored))

    def remarks(self, stored: StoredRun) -> list[str]:
        """Say who marked the vertebrae."""
        return list(filter(None, [who_marked(_films(stored).marks)]))

    def show_settings(self, stored: StoredRun) -> None:
        """Show how each film was read, and ask for what the reader knows better."""
        result = _films(stored)
        show_section(films_section(result), if_empty="")
        options = ask_film_options(result.options, len(result.marked), key=f"films-{stored.run.id}")
        if st.button("Apply", type="primary"):
            attempt(correct, stored.run.id, options)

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


def _films(stored: StoredRun) -> FilmsResult:
    assert isinstance(stored.result, FilmsResult)
    return stored.result
