"""The choices of scale, facing, tracker and criteria, which several pages share."""

from itertools import chain
from typing import Literal

import streamlit as st

from analysis.imaging.image import PIXEL_MM_LIMITS
from analysis.workflows.options import TrackOptions, tracker_names
from dashboard.widgets.questions import ask_criteria, ask_fused

FACING: dict[str, Literal["left", "right"] | None] = {"Not stated": None, "Left": "left", "Right": "right"}
VIEWS: dict[str, Literal["lateral", "frontal"] | None] = {
    "From the picture or file": None,
    "Lateral": "lateral",
    "Frontal: side-bending": "frontal",
}
FROM_FILE = "From the file, if it says"
GIVEN = "A known pixel size"
RULER = "The ruler"
NONE = "None: no millimetres"
NO_SCALE_FIGURE = "Give the scale's figure, or choose another scale."


def ask_track_options(
    start: TrackOptions, *, key: str, ruler_px: float | None = None, tracking: bool = True, columns: int = 6
) -> TrackOptions | None:
    """Ask for a clip's options.

    They are None while the scale lacks its figure. Without `tracking`, the tracker is not asked for.
    The questions stand in so many `columns`.
    """
    rows = [st.columns(columns) for _ in range(0, 6, columns)]
    view, facing, scale, size, criteria, fusion = chain.from_iterable(rows)
    seen_from = VIEWS[view.selectbox("View", VIEWS, list(VIEWS.values()).index(start.view), key=f"{key}-view")]
    upside_down = (
        view.checkbox("Head at the bottom", start.upside_down, key=f"{key}-head") if tracking else start.upside_down
    )
    side = facing.selectbox(
        "The patient faces",
        FACING,
        list(FACING.values()).index(start.anterior),
        help="The side of the picture. Flexion, extension and slip need it; ranges and findings do not.",
        key=f"{key}-facing",
        disabled=seen_from == "frontal",
    )
    sources = [FROM_FILE, GIVEN, NONE, *([RULER] if ruler_px else [])]
    usual = RULER if ruler_px else NONE if start.scale == "none" else GIVEN if start.pixel_mm else FROM_FILE
    source = scale.selectbox("Scale", sources, sources.index(usual), key=f"{key}-scale-{bool(ruler_px)}")
    pixel_mm = None
    if source == RULER and ruler_px:
        length_mm = size.number_input(
            "The ruler's true length (mm)",
            1.0,
            500.0,
            None,
            help="Of an object at the spine's depth.",
            key=f"{key}-length",
        )
        pixel_mm = length_mm and length_mm / ruler_px
    elif source == GIVEN:
        pixel_mm = size.number_input(
            "Pixel size at the spine (mm)", *PIXEL_MM_LIMITS, start.pixel_mm, format="%.3f", key=f"{key}-pixel"
        )
    with criteria:
        chosen_criteria = ask_criteria(start.criteria, key=key)
    with fusion:
        fused = ask_fused(start.fused, key=key)
    trackers = tracker_names()
    first = trackers.index(start.tracker) if start.tracker in trackers else 0
    chosen = start.tracker
    if tracking:
        with st.popover("Method", type="tertiary"):
            chosen = st.selectbox("Tracker", trackers, first, help="The first is the usual one.", key=f"{key}-tracker")
    if source in (GIVEN, RULER) and not pixel_mm:
        return None
    by_ruler = source == RULER or (start.scale == "ruler" and pixel_mm == start.pixel_mm)
    return TrackOptions(
        chosen,
        pixel_mm,
        FACING[side],
        chosen_criteria,
        scale="none" if source == NONE else "ruler" if by_ruler else "auto",
        view=seen_from,
        upside_down=upside_down,
        fused=fused,
    )
