"""What a reader can say of each film, and of the study."""

from dataclasses import replace
from typing import Any

import streamlit as st

from analysis.imaging.film import film_name
from analysis.imaging.image import PIXEL_MM_LIMITS
from analysis.workflows.choices import POSTURES, SIDES, VIEWS
from analysis.workflows.options import FilmOptions, Stated
from dashboard.widgets.questions import ask_criteria, ask_fused

AS_READ = "As it was read"
QUESTIONS = {
    "view": ("View", VIEWS),
    "posture": ("Posture", POSTURES),
    "anterior": ("Faces the picture's", SIDES),
    "left": ("Patient's left is at the", SIDES),
}
BENDING = {AS_READ: None, "At rest": False, "Bending": True}


def ask_film_options(start: FilmOptions, film_count: int, *, key: str) -> FilmOptions:
    """Ask for a row of choices for each film, and for the criteria."""
    changes = {frame: _ask_of_one_film(frame, start.stated_of(frame), f"{key}-{frame}") for frame in range(film_count)}
    left, right = st.columns(2)
    with left:
        criteria = ask_criteria(start.criteria, key=key)
    with right:
        fused = ask_fused(start.fused, key=key)
    return replace(start.restated(film_count, changes), criteria=criteria, fused=fused)


def _ask_of_one_film(frame: int, start: Stated, key: str) -> dict[str, Any]:
    name, *places, bending, size = st.columns([0.5, 1, 1, 1, 1, 1, 1], vertical_alignment="bottom")
    name.markdown(f"**{film_name(frame).capitalize()}**")
    said: dict[str, Any] = {}
    for place, (field, (label, choices)) in zip(places, QUESTIONS.items(), strict=True):
        offered = [AS_READ, *map(str.capitalize, choices)]
        choice = place.selectbox(label, offered, [None, *choices].index(getattr(start, field)), key=f"{key}-{field}")
        said[field] = None if choice == AS_READ else choice.lower()
    first = list(BENDING.values()).index(start.is_bent)
    said["is_bent"] = BENDING[bending.selectbox("The patient was", BENDING, first, key=f"{key}-bent")]
    # A field that starts filled cannot be emptied, unless its value comes from the state.
    st.session_state.setdefault(f"{key}-pixel", start.pixel_mm)
    pixel_mm = size.number_input(
        "Pixel size (mm)", *PIXEL_MM_LIMITS, None, format="%.3f", placeholder=AS_READ, key=f"{key}-pixel"
    )
    return said | ({} if pixel_mm == start.pixel_mm else {"pixel_mm": pixel_mm, "scale": "auto"})
