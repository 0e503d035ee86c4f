"""Each segment's ranges, judged against a named criterion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from analysis.motion.segments import Segment

LUMBAR_SEGMENTS = ("L1-L2", "L2-L3", "L3-L4", "L4-L5", "L5-S1")
MIN_MEAN_TURN_DEG = 4.0
# A gap in the track hides the end of the movement if the angle beside it is this near its extreme.
NEAR_EXTREME_SHARE = 0.15
MAX_HARMLESS_GAP_SHARE = 0.025
MIN_TRACKED_SHARE = 0.6


@dataclass(frozen=True)
class Criteria:
    name: str
    rotation_deg: Mapping[str, float]
    translation_pct: float
    translation_mm: float | None = None


CRITERIA = {
    "white-panjabi": Criteria(
        "White and Panjabi", dict(zip(LUMBAR_SEGMENTS, (15, 15, 15, 20, 25), strict=True)), 15, 4.5
    ),
    "surgical": Criteria("Surgical studies", dict.fromkeys(LUMBAR_SEGMENTS, 10), 8),
}
DEFAULT_CRITERIA = "white-panjabi"


@dataclass(frozen=True)
class SegmentFinding:
    segment: str
    rotation_range_deg: float | None
    translation_range_mm: float | None
    translation_range_pct: float | None
    finding: Literal["within", "exceeds", "not_assessable"]
    criteria: str
    reason: str
    tracked_pct: float


def judge_segments(segments: Sequence[Segment], pixel_mm: float | None, criteria: Criteria) -> list[SegmentFinding]:
    turns = [turn for segment in segments if (turn := _range(segment.angle_deg)) is not None]
    barely_moved = bool(turns) and bool(np.mean(turns) < MIN_MEAN_TURN_DEG)
    return [_judge(segment, pixel_mm, criteria, barely_moved=barely_moved) for segment in segments]


def _judge(segment: Segment, pixel_mm: float | None, criteria: Criteria, *, barely_moved: bool) -> SegmentFinding:
    rotation, percent = _range(segment.angle_deg), _range(segment.translation_pct)
    millimetres = _range(segment.translation_px * pixel_mm) if pixel_mm else None
    checks = (
        ("Rotation", rotation, criteria.rotation_deg.get(segment.name), "°"),
        ("Translation", millimetres, criteria.translation_mm, " mm"),
        ("Translation", percent, criteria.translation_pct, "%"),
    )
    excesses = [
        f"{measure} of {value:.1f}{unit} is {value - limit:.1f}{unit} over the limit of {limit:g}{unit}."
        for measure, value, limit, unit in checks
        if value is not None and limit is not None and value > limit
    ]
    finding: Literal["within", "exceeds", "not_assessable"] = "not_assessable"
    if rotation is None:
        reason = "The two vertebrae were not tracked together with their angles."
    elif segment.name not in criteria.rotation_deg:
        reason = "The criteria do not cover this level."
    elif excesses:
        finding, reason = "exceeds", " ".join(excesses)
    elif _missed_an_end(segment.angle_deg):
        reason = "Tracking may have missed the end of the movement, so the ranges are lower bounds."
    elif barely_moved:
        reason = f"The patient barely moved: under {MIN_MEAN_TURN_DEG:g}° a segment on average."
    else:
        finding, reason = "within", "No limit is exceeded."
    tracked_pct = 100 * float(np.isfinite(segment.angle_deg).mean())
    return SegmentFinding(segment.name, rotation, millimetres, percent, finding, criteria.name, reason, tracked_pct)


def _range(values: np.ndarray) -> float | None:
    known = values[np.isfinite(values)]
    return float(np.ptp(known)) if len(known) > 1 else None


def _missed_an_end(angle_deg: np.ndarray) -> bool:
    frames = np.flatnonzero(np.isfinite(angle_deg))
    known = angle_deg[frames]
    near_extreme = np.minimum(known - known.min(), known.max() - known) <= NEAR_EXTREME_SHARE * np.ptp(known)
    missing = np.diff(frames, prepend=-1, append=len(angle_deg)) - 1
    gap = missing > MAX_HARMLESS_GAP_SHARE * len(angle_deg)
    # After the track ends, or before it starts, the patient may have gone anywhere.
    open_ended = max(missing[0], missing[-1]) > NEAR_EXTREME_SHARE * len(angle_deg)
    return bool(
        open_ended or len(frames) < MIN_TRACKED_SHARE * len(angle_deg) or (near_extreme & (gap[:-1] | gap[1:])).any()
    )
