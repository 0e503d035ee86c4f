"""The tracking choices, which the import page and the marking page share."""

from typing import Literal

import streamlit as st

from analysis.imaging.cine import PIXEL_MM_LIMITS
from analysis.workflows.options import CRITERIA_NAMES, TrackOptions, tracker_names

FACING: dict[Literal["left", "right"] | None, str] = {None: "Not stated", "left": "Left", "right": "Right"}


def ask_track_options(start: TrackOptions, *, key: str, own_pixel_mm: float | None = None) -> TrackOptions:
    trackers = tracker_names()
    pixel, facing, tracker, criteria = st.columns(4)
    pixel_mm = pixel.number_input(
        "Pixel size at the spine (mm)",
        *PIXEL_MM_LIMITS,
        value=start.pixel_mm,
        format="%.3f",
        placeholder=f"{own_pixel_mm:.3f}, from the file" if own_pixel_mm else "From the file, if it says",
        help="Without it, translation is given as a percentage of the body's depth, and not in millimetres.",
        key=f"{key}-pixel",
    )
    anterior = facing.selectbox(
        "The patient faces",
        list(FACING.values()),
        list(FACING).index(start.anterior),
        help="The side of the picture. It tells flexion from extension; ranges and findings do not need it.",
        key=f"{key}-facing",
    )
    first = trackers.index(start.tracker) if start.tracker in trackers else 0
    return TrackOptions(
        tracker.selectbox("Tracker", trackers, first, key=f"{key}-tracker"),
        pixel_mm,
        next(side for side, name in FACING.items() if name == anterior),
        criteria.selectbox(
            "Instability criteria",
            CRITERIA_NAMES,
            list(CRITERIA_NAMES).index(start.criteria),
            CRITERIA_NAMES.__getitem__,
            key=f"{key}-criteria",
        ),
    )
