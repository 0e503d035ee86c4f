"""What a tracked clip shows: a sentence for each segment."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from analysis.measures.catalogue import figure
from analysis.measures.findings import NOT_JUDGED, OF_MOTION, Finding
from analysis.measures.motion.criteria import FUSION, Criteria, criteria_of
from analysis.measures.motion.instability import NOT_COVERED
from analysis.measures.motion.rows import SegmentCurves, SegmentFinding
from analysis.workflows.impression import MEASURED, Line
from analysis.workflows.track.result import MotionResult

NEAR_LIMIT = " That is within its error of a limit."
# No verdict guards the figures of a segment that the criteria do not cover, so they are quoted only from a whole track.
MIN_TRACKED_PCT = 95


class Excess(NamedTuple):
    """A limit that is passed: the curve that shows it, the words for it, and the range over the limit."""

    curve: str
    words: str
    ratio: float


def impression_of(result: MotionResult) -> list[Line]:
    """Give a line for each segment."""
    return segment_lines(result.segments, result.options.criteria, result.curves)


def segment_lines(
    segments: Sequence[SegmentFinding], criteria: str | Mapping[str, Any], curves: Sequence[SegmentCurves] = ()
) -> list[Line]:
    """Say how far each segment moves. The furthest over a limit comes first, and those that have no limit last."""
    curves_by_name = {one.segment: one for one in curves}
    ranked = []
    for segment in segments:
        excesses = _excesses(segment, criteria_of(criteria)) if segment.finding == Finding.FLAGGED else []
        own = curves_by_name.get(segment.segment)
        frame = _furthest_frame(getattr(own, excesses[0].curve if excesses else "angle_deg")) if own else None
        line = _line(segment, excesses, frame)
        worst = max((excess.ratio for excess in excesses), default=0)
        ranked.append(((not line.is_flagged, -worst, segment.reason == NOT_COVERED), line))
    return [line for _, line in sorted(ranked, key=lambda pair: pair[0])]


def _line(segment: SegmentFinding, excesses: Sequence[Excess], frame: int | None) -> Line:
    name = segment.segment
    levels = tuple(name.split("-"))
    term = OF_MOTION[segment.finding]
    if segment.rotation_range_deg is None:
        return Line(term, f"{name}: {segment.reason}", levels, frame)
    slide = figure(segment.translation_range_mm, suffix=" mm")
    if segment.translation_range_mm is None:
        slide = figure(segment.translation_range_pct, 0, "% of its depth")
    subject = f"{name}, fused," if segment.criteria == FUSION else name
    ranges = f"{subject} turns {figure(segment.rotation_range_deg, suffix='°')} and slides {slide}."
    closeness = NEAR_LIMIT if segment.near_limit else ""
    if excesses:
        words = ", and ".join(excess.words for excess in excesses)
        return Line(term, f"{subject} {words}.{closeness}", levels, frame, detail=ranges)
    if segment.finding != Finding.NOT_ASSESSABLE:
        return Line(term, ranges + closeness, levels, frame)
    if segment.reason != NOT_COVERED:
        return Line(term, f"{name}: {segment.reason}", levels, frame, detail=ranges)
    if segment.tracked_pct < MIN_TRACKED_PCT:
        return Line(NOT_JUDGED, f"{name} was not followed throughout.", levels, frame, detail=segment.reason)
    return Line(MEASURED, ranges, levels, frame, detail=segment.reason)


def _excesses(segment: SegmentFinding, criteria: Criteria) -> list[Excess]:
    """List the limits that a flagged segment passes."""
    is_fused = segment.criteria == FUSION
    limit_deg, limit_pct, limit_mm = criteria.limits_of(segment.segment, is_fused=is_fused)
    # Millimetres come after the percentage, and so take its place where both are over.
    measured = (
        ("translation_pct", "slides {:.1f}% of its depth", segment.translation_range_pct, "%", limit_pct),
        ("translation_pct", "slides {:.1f} mm", segment.translation_range_mm, " mm", limit_mm),
        ("angle_deg", "turns {:.1f}°", segment.rotation_range_deg, "°", limit_deg),
    )
    by_curve = {}
    for curve, words, value, unit, limit in measured:
        if value is not None and limit is not None and (value > limit or (is_fused and value == limit)):
            place = "at" if round(value, 1) == limit else "over"
            by_curve[curve] = Excess(curve, f"{words.format(value)}, {place} the {limit:g}{unit} limit", value / limit)
    return list(by_curve.values())


def _furthest_frame(values: np.ndarray) -> int | None:
    """Find the frame in which a curve is furthest from where it began."""
    known = values[np.isfinite(values)]
    return int(np.nanargmax(np.abs(values - known[0]))) if len(known) else None
