"""A clip's result as a reader wants it, for pages and reports."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from analysis.measures.catalogue import UNKNOWN, figure, labelled, measures_of, shown
from analysis.measures.motion.criteria import FUSION, FUSION_LIMITS, criteria_of
from analysis.measures.motion.rows import SegmentCurves, SegmentFinding, SegmentMeasures
from analysis.statistics.tracking_errors import LevelErrors
from analysis.workflows.kinds import Section
from analysis.workflows.track.result import MotionResult

MEASURES_NOTE = (
    "Flexion, extension and disc height are from the first tracked frame. Disc height and slip need the bone's own "
    "corners. The centre of rotation is from the lower body's centre, in % of its depth. Laxity is against the highest "
    "marked vertebra, for want of a trunk sensor. Motion sharing is for research only. A dash means that the corners, "
    "facing or scale are unknown, or the turn too small."
)


def findings_section(result: MotionResult) -> Section:
    """Give a row for each segment, and say what judged them."""
    return Section("Findings", [segment_cells(segment) for segment in result.segments], _judged_by(result))


def segment_cells(segment: SegmentFinding) -> dict[str, object]:
    """Give one segment's ranges and finding."""
    return {
        **labelled(segment, "segment", "rotation_range_deg", "translation_range_mm"),
        "Of body depth": shown(segment, "translation_range_pct"),
        **labelled(segment, "tracked_pct", "finding", "reason"),
    }


def measures_section(measures: Sequence[SegmentMeasures], note: str = MEASURES_NOTE) -> Section:
    """Give a row for each measure that some segment has, and a column for each segment."""
    declared = measures_of(SegmentMeasures)
    errors = {measure.error for measure in declared.values()}
    rows = []
    for name in (name for name in declared if name not in ("segment", "corners_marked", *errors)):
        # A run of store format 0001 holds figures for plain boxes that only corners can give.
        cells = {
            one.segment: UNKNOWN if declared[name].needs_corners and not one.corners_marked else shown(one, name)
            for one in measures
        }
        if any(cell != UNKNOWN for cell in cells.values()):
            rows.append({"Measure": declared[name].label, **cells})
    return Section("Measures", rows, note)


def errors_section(errors: Sequence[LevelErrors]) -> Section:
    """Give each level's errors in the form of the tracking paper's table."""
    rows = []
    for one in errors:
        row: dict[str, object] = {"Level": one.level}
        for axis, unit, symbol in (("x", "px", "px"), ("y", "px", "px"), ("angle", "deg", "°")):
            mean = getattr(one, f"{axis}_mean_{unit}")
            variance = getattr(one, f"{axis}_variance_{unit}2")
            row[f"{axis}: mean ± variance"] = figure(mean, 2, error=variance)
            row[f"{axis}: RMS ({symbol})"] = figure(getattr(one, f"{axis}_rms_{unit}"), 2)
        rows.append(row | labelled(one, "frames_lost"))
    return Section("Errors against the truth", rows, "Tracked less true.")


def curve_titles(*, directed: bool, has_scale: bool) -> dict[str, str]:
    """Give the two curves of a segment that are drawn, each by its name, with its title."""
    turn, slide = ("flexion", "forwards") if directed else ("clockwise", "rightwards")
    translation, unit = ("translation_mm", "mm") if has_scale else ("translation_pct", "% of depth")
    declared = measures_of(SegmentCurves)
    return {
        "angle_deg": f"{declared['angle_deg'].label} (°, {turn} positive)",
        translation: f"{declared['translation_mm'].label} ({unit}, {slide} positive)",
    }


def time_axis(result: MotionResult) -> tuple[np.ndarray, str]:
    """Give what curves are drawn against, with its title: each frame's time, or its number where there is no timing."""
    times_s = result.tracked.times_s
    return (times_s, "Time (s)") if np.isfinite(times_s).all() else (np.arange(len(times_s)), "Frame")


def criteria_text(choice: str | Mapping[str, Any], segments: Sequence[SegmentFinding]) -> str:
    """Spell out the limits that hold for those segments."""
    criteria = criteria_of(choice)
    names = {one.segment for one in segments}
    if limits_deg := {name: limit for name, limit in criteria.rotation_deg.items() if name in names}:
        criteria = replace(criteria, rotation_deg=limits_deg)
    fusion = f" {FUSION_LIMITS}." if any(one.criteria == FUSION for one in segments) else ""
    return f"Criteria of {criteria}.{fusion} No test of instability is validated."


def _judged_by(result: MotionResult) -> str:
    scale = result.calibration or "unknown, so no millimetres"
    if result.view == "frontal":
        return f"A frontal clip: rotation is side-bending, and translation is sideways. Scale: {scale}."
    criteria = criteria_text(result.options.criteria, result.segments)
    return f"{criteria} Scale: {scale}. Facing: {result.anterior or 'unknown'}."
