"""A tracked clip: findings, the overlay, motion curves and errors."""

from collections.abc import Mapping

import pandas as pd
import streamlit as st

from analysis.workflows.home import open_store
from analysis.workflows.pictures import frame_pictures, playback_frames
from analysis.workflows.studies import Run, Study, get_study, read_table
from dashboard.charts.motion import motion_chart
from dashboard.components.player import play_overlay
from dashboard.tables import badges, figures, show_table, words
from dashboard.text import plain

CHART_CONFIG = {"displaylogo": False}


@st.cache_data(max_entries=4, show_spinner="Preparing the clip…")
def _pictures(study_id: int, digest: str) -> list[str]:
    study = get_study(open_store(), study_id)
    return frame_pictures(open_store(), study, playback_frames(study.pages), max_side_px=1000)


def show_cine_result(study: Study, run: Run, files: Mapping[str, bytes]) -> None:
    segments, motion, trajectory = (read_table(files[f"{name}.csv"]) for name in ("segments", "motion", "trajectory"))
    if len(segments):
        _show_findings(segments, run)
    left, right = st.columns(2, gap="medium")
    with left:
        st.subheader("Overlay", anchor=False)
        play_overlay(
            _pictures(study.id, study.digest),
            playback_frames(study.pages),
            (study.columns, study.rows),
            trajectory,
            key=f"player-{run.id}",
        )
    with right:
        st.subheader("Motion", anchor=False)
        _show_curves(motion, trajectory, run)
    if "errors.csv" in files:
        _show_errors(read_table(files["errors.csv"]))


def _show_findings(segments: pd.DataFrame, run: Run) -> None:
    st.subheader("Segments", anchor=False)
    show_table(
        {
            "Segment": segments["segment"],
            "Rotation range": figures(segments["rotation_range_deg"], unit="°"),
            "Translation range": figures(segments["translation_range_mm"], unit=" mm"),
            "Of body depth": figures(segments["translation_range_pct"], unit="%"),
            "Frames tracked": figures(segments["tracked_pct"], 0, "%"),
            "Finding": badges(segments["finding"]),
            "Why": words(segments["reason"]),
        }
    )
    scale = f"{run.pixel_mm:.3f} mm a pixel, {run.calibration_source}" if run.pixel_mm else "unknown, so no millimetres"
    st.caption(plain(f"Criteria: {segments['criteria'].iloc[0]}. No test of instability is validated. Scale: {scale}."))


def _show_curves(motion: pd.DataFrame, trajectory: pd.DataFrame, run: Run) -> None:
    between, each = st.tabs(["Between vertebrae", "Each vertebra"])
    turn, slide = ("flexion", "forwards") if run.parameters["anterior"] else ("clockwise", "to the right")
    slid, unit = ("translation_mm", "mm") if run.pixel_mm else ("translation_pct", "% of depth")
    if motion["angle_deg"].notna().any():
        titles = {"angle_deg": f"Rotation (°, {turn} positive)", slid: f"Translation ({unit}, {slide} positive)"}
        between.plotly_chart(motion_chart(motion, "segment", titles), config=CHART_CONFIG)
    else:
        between.write(
            "There is no motion between vertebrae to show: it needs two neighbours, tracked with their angles."
        )
    titles = {
        "x_px": "x (px, right positive)",
        "y_px": "y (px, down positive)",
        "angle_deg": "Angle (°, clockwise positive)",
    }
    each.plotly_chart(motion_chart(trajectory, "level", titles), config=CHART_CONFIG)
    st.caption("Each curve shows the change from its first tracked frame. A gap means that a vertebra was lost.")


def _show_errors(errors: pd.DataFrame) -> None:
    st.subheader("Errors against the truth", anchor=False)
    columns = {"Level": errors["level"]}
    for axis, unit, shown in (("x", "px", "px"), ("y", "px", "px"), ("angle", "deg", "°")):
        mean, variance = (figures(errors[f"{axis}_mean_{unit}"], 2), figures(errors[f"{axis}_variance_{unit}2"], 3))
        columns[f"{axis}: mean ± variance"] = mean + " ± " + variance
        columns[f"{axis}: RMS ({shown})"] = figures(errors[f"{axis}_rms_{unit}"], 2)
    show_table(columns | {"Frames lost": figures(errors["frames_lost"], 0)})
