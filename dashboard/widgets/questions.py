"""Questions that both importing a study and correcting a stored one ask."""

from collections.abc import Sequence

import streamlit as st

from analysis.imaging.image import Rectangle
from analysis.measures.motion.criteria import SEGMENTS
from analysis.workflows.site.criteria import Choice, all_criteria
from dashboard.access import current_store
from dashboard.text import plain

SAME_PATIENT_ANSWERS = {"Yes, the same person": True, "No, another person": False}


def ask_edges(rows: int, columns: int, *, key: str) -> list[Rectangle]:
    """Ask how much of each edge of a picture to blank."""
    sides = {"Top": rows, "Bottom": rows, "Left": columns, "Right": columns}
    top, bottom, left, right = (
        st.slider(edge, 0, side // 2, 0, format="%d px", key=f"{key}-{edge}") for edge, side in sides.items()
    )
    edges = [
        (0, 0, columns, top),
        (0, rows - bottom, columns, bottom),
        (0, 0, left, rows),
        (columns - right, 0, right, rows),
    ]
    return [edge for edge in edges if edge[2] and edge[3]]


def ask_same_patient(finding: str, *, key: str) -> bool | None:
    """Ask whether a stored patient with the same id is this one. None is no answer yet."""
    st.warning(plain(finding), icon=":material/help:")
    answer = st.radio("Is this the same person?", SAME_PATIENT_ANSWERS, None, horizontal=True, key=key)
    return SAME_PATIENT_ANSWERS.get(answer or "")


def ask_cohort() -> str:
    """Ask which cohort imported studies go into."""
    return st.text_input("Cohort", "Default", help="Any name. Results are compared and exported by cohort.")


def ask_position(label: str, count: int, *, key: str, start: int = 0) -> int:
    """Ask for one of several pages or images, counted from 0. Of a single one, nothing is asked."""
    return st.slider(label, 0, count - 1, start, key=key) if count > 1 else 0


def ask_criteria(start: Choice, *, key: str) -> Choice:
    """Ask which criteria are to judge the movement."""
    known = all_criteria(current_store())
    first = list(known.values()).index(start) if start in known.values() else 0
    return known[st.selectbox("Instability criteria", known, first, key=f"{key}-criteria")]


def ask_fused(start: Sequence[str], *, key: str) -> tuple[str, ...]:
    """Ask which levels a surgeon has fused."""
    about = "These are judged as a fusion: 5° or 3 mm is too much."
    return tuple(st.multiselect("Fused levels", SEGMENTS, start, placeholder="None", help=about, key=f"{key}-fused"))
