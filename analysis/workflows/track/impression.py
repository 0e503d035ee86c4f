"""What a tracked clip shows: a sentence for each segment."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from analysis.measures.catalogue import figure
from analysis.measures.findings import OF_MOTION, Finding
from analysis.measures.motion.criteria import FUSED_ROTATION_DEG, FUSED_TRANSLATION_MM, FUSION, Criteria, criteria_of
from analysis.measures.motion.instability import NOT_COVERED
from analysis.measures.motion.rows import SegmentCurves, SegmentFinding
from analysis.workflows.impression import MEASURED, Line, flagged_first
from analysis.workflows.track.result import MotionResult

NEAR_LIMIT = " That is within its error of a limit."


def impression_of(result: MotionResult) -> list[Line]:
    """Give a line for each segment, head to foot, with the flagged ones first."""
    curves = {one.segment: one for one in result.curves}
    criteria = result.options.criteria
    return flagged_first(
        segment_line(one, criteria, frame=_telling_frame(curves[one.segment], one, criteria_of(criteria)))
        for one in result.segments
    )


def segment_line(segment: SegmentFinding, criteria: str | Mapping[str, Any], *, frame: int | None) -> Line:
    """Say how far a segment moves, and which limit that passes or why it was not judged."""
    name = segment.segment
    levels = tuple(name.split("-"))
    term = OF_MOTION[segment.finding]
    if segment.rotation_range_deg is None:
        return Line(term, f"{name}: {segment.reason}", levels, frame)
    turn = f"turns {figure(segment.rotation_range_deg, suffix='°')}"
    slide = figure(segment.translation_range_mm, suffix=" mm")
    if segment.translation_range_mm is None:
        slide = figure(segment.translation_range_pct, 0, "% of its depth")
    subject = f"{name}, fused," if segment.criteria == FUSION else name
    ranges = f"{subject} {turn} and slides {slide}."
    closeness = NEAR_LIMIT if segment.near_limit else ""
    if segment.finding == Finding.FLAGGED:
        excesses = ", and ".join(_excesses(segment, criteria_of(criteria)).values())
        return Line(term, (f"{subject} {excesses}." if excesses else ranges) + closeness, levels, frame, detail=ranges)
    if segment.finding == Finding.CLEAR:
        return Line(term, ranges + closeness, levels, frame)
    if segment.reason == NOT_COVERED:
        return Line(MEASURED, ranges, levels, frame, detail=segment.reason)
    return Line(term, f"{name}: {segment.reason}", levels, frame, detail=ranges)


def _excesses(segment: SegmentFinding, criteria: Criteria) -> dict[str, str]:
    """Say which limits a flagged segment passes, by the name of the curve that shows it."""
    is_fused = segment.criteria == FUSION
    limits: tuple[float | None, ...] = (None, FUSED_TRANSLATION_MM, FUSED_ROTATION_DEG)
    if not is_fused:
        limits = (*criteria.translation_limits(segment.segment), criteria.rotation_deg[segment.segment])
    # Millimetres come after the percentage, and so take its place where both are over.
    measured = (
        ("translation_pct", "slides {:.1f}% of its depth", segment.translation_range_pct, "%"),
        ("translation_pct", "slides {:.1f} mm", segment.translation_range_mm, " mm"),
        ("angle_deg", "turns {:.1f}°", segment.rotation_range_deg, "°"),
    )
    excesses = {}
    for (curve, words, value, unit), limit in zip(measured, limits, strict=True):
        if value is not None and limit is not None and (value > limit or (is_fused and value == limit)):
            place = "at" if round(value, 1) == limit and is_fused else "over"
            excesses[curve] = f"{words.format(value)}, {place} the {limit:g}{unit} limit"
    return excesses


def _telling_frame(curves: SegmentCurves, segment: SegmentFinding, criteria: Criteria) -> int | None:
    """Find the frame in which a segment is furthest from where it began, on the curve that flags it if one does."""
    excesses = _excesses(segment, criteria) if segment.finding == Finding.FLAGGED else {}
    values = getattr(curves, next(iter(excesses), "angle_deg"))
    known = values[np.isfinite(values)]
    return int(np.nanargmax(np.abs(values - known[0]))) if len(known) else None
