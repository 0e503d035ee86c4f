"""The choices that a user can make for an analysis. A run records them as its parameters."""

from dataclasses import dataclass
from typing import Literal

from analysis.motion.instability import CRITERIA, DEFAULT_CRITERIA
from analysis.tracking.interface import DEFAULT_TRACKER, available_trackers

IMPORTED = "imported"
DEVICES = ("auto", "cpu", "cuda")
DETECTORS = ("both", "cascade", "network")
OUTLINES = ("network", "drlse")
CRITERIA_NAMES = {key: criteria.name for key, criteria in CRITERIA.items()}


def tracker_names() -> list[str]:
    return list(available_trackers())


@dataclass(frozen=True)
class TrackOptions:
    """`pixel_mm` overrides the clip's own calibration. With the tracker IMPORTED, the boxes are the trajectory."""

    tracker: str = DEFAULT_TRACKER
    pixel_mm: float | None = None
    anterior: Literal["left", "right"] | None = None
    criteria: str = DEFAULT_CRITERIA
    device: str = "auto"


@dataclass(frozen=True)
class CtOptions:
    detector: str = DETECTORS[0]
    outline: str = OUTLINES[0]
    device: str = "auto"
