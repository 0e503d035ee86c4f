"""Counting a chain of bodies from the landmarks that they bear, as a radiologist does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analysis.geometry.levels import LEVELS, USUAL_LEVELS, USUAL_POSITIONS, head_to_foot
from analysis.scoliosis.naming.landmark_network import Landmark

# What lies above C2 and below S1 is no level of ours.
ABOVE, BELOW = "above", "below"
# How often a level bears each landmark. A level that is not listed bears that of its region.
BORNE = {
    ABOVE: {Landmark.ABOVE_AXIS: 1.0},
    "C2": {Landmark.AXIS: 1.0},
    "C": {Landmark.NECK: 1.0},
    "T1": {Landmark.FIRST_RIB: 1.0},
    "T": {Landmark.RIB: 1.0},
    "T12": {Landmark.RIB: 1.0, Landmark.STUB_RIB: 0.3, Landmark.LOIN: 0.01},
    "T13": {Landmark.RIB: 1.0, Landmark.STUB_RIB: 0.5},
    "L1": {Landmark.LOIN: 1.0, Landmark.STUB_RIB: 0.15},
    "L": {Landmark.LOIN: 1.0},
    "S1": {Landmark.SACRUM: 1.0},
    BELOW: {Landmark.LOWER_SACRUM: 1.0},
}
# How often the network is sure and wrong: of a whole body, and of one that the scan cuts.
MISREAD = 0.01
MISREAD_IF_CUT = 0.06
# What a column with a rare level must gain, in log odds, over the usual one.
RARITIES = {(): 0.0, ("T13",): 4.0, ("L6",): 3.5}
LEVEL_SPREAD = 2.0
# The rough level decides only between counts that the landmarks leave open.
LEVEL_WEIGHT = 1.0
CERTAIN_LOG_ODDS = 2.5


@dataclass(frozen=True)
class Count:
    """A name for each body, which may be ABOVE or BELOW. `margin` is its lead over the next best count, in log odds."""

    names: tuple[str, ...]
    margin: float


def count_levels(landmarks: np.ndarray, whole: np.ndarray, rough_positions: np.ndarray) -> Count:
    """Find the run of names that fits the landmarks best.

    `landmarks` is (bodies, sides, landmarks). `rough_positions` are in the usual column, from 0 at C1.
    """
    misread = np.where(whole, MISREAD, MISREAD_IF_CUT)
    seen = landmarks.mean(axis=1)
    costs: dict[tuple[str, ...], float] = {}
    for extra, rarity in RARITIES.items():
        for first in range(-2, len(USUAL_LEVELS) - 1):
            names = run_of_names(first, len(seen), extra)
            if set(names) - {ABOVE, BELOW}:
                chances = (seen * [_borne_by(name) for name in names]).sum(axis=1)
                costs[names] = min(rarity - np.log(chances + misread).sum(), costs.get(names, np.inf))
    best = min(costs, key=lambda names: costs[names] + LEVEL_WEIGHT * _misfit(names, rough_positions))
    rivals = [cost for names, cost in costs.items() if _disagree(names, best, whole)]
    return Count(best, min(rivals) - costs[best])


def run_of_names(first: int, count: int, extra: Sequence[str] = ()) -> tuple[str, ...]:
    """Name `count` bodies, of which the first lies `first` levels below C2."""
    column = column_from_the_axis(extra)
    return tuple(ABOVE if at < 0 else column[at] if at < len(column) else BELOW for at in range(first, first + count))


def column_from_the_axis(extra: Sequence[str] = ()) -> tuple[str, ...]:
    """List the levels from C2 to S1, with any rare ones that are named."""
    return head_to_foot([*USUAL_LEVELS, *extra])[1:]


def _borne_by(name: str) -> list[float]:
    borne = BORNE.get(name) or BORNE[name[0]]
    return [borne.get(landmark, 0.0) for landmark in Landmark]


def _misfit(names: Sequence[str], rough_positions: np.ndarray) -> float:
    off = [USUAL_POSITIONS[name] - rough for name, rough in zip(names, rough_positions, strict=True) if name in LEVELS]
    return float(np.log1p((np.array(off) / LEVEL_SPREAD) ** 2).mean())


def _disagree(names: Sequence[str], others: Sequence[str], whole: np.ndarray) -> bool:
    return bool((np.not_equal(names, others) & whole).any())
