"""The names of a scan's bodies, whether they are certain, and what is unusual for them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analysis.errors import InputError
from analysis.geometry.levels import LEVELS, USUAL_POSITIONS
from analysis.scoliosis.naming.counting import (
    BELOW,
    CERTAIN_LOG_ODDS,
    column_from_the_axis,
    count_levels,
    run_of_names,
)
from analysis.scoliosis.naming.landmark_network import Landmark
from analysis.scoliosis.outlines.bodies import Bodies
from analysis.scoliosis.outlines.flat_bodies import WIDE_GAP

NO_LANDMARK = "neither the dens, the first or last ribs nor the sacrum shows plainly enough to fix them"
OPEN_COUNT = "the ribs and the sacrum allow more than one count"
ODD_GAP = "the bodies are spaced so unevenly that one may have been missed or doubled"
EXTRA_LEVELS = {"T13": "a thirteenth thoracic vertebra", "L6": "a sixth lumbar vertebra"}
# A side bears a landmark when the network gives it this probability.
SEEN = 0.5
# A body is part loin and part sacrum when each has this much.
PARTLY = 0.3
# Neighbours that are nearer than this share of the usual distance may be one body, found twice.
NARROW_GAP = 0.62


@dataclass(frozen=True)
class Naming:
    """A level is None above C2 and below S1. `doubt` says why the names are uncertain, if they are."""

    levels: tuple[str | None, ...]
    doubt: str = ""


def name_levels(
    bodies: Bodies, landmarks: np.ndarray, rough_positions: np.ndarray, lowest: str | None = None
) -> Naming:
    """Name the bodies from their landmarks, or from the user's name for the `lowest` whole one.

    The user's name wins, unless the landmarks plainly put that body two levels or more away.
    """
    count = count_levels(landmarks, bodies.whole, rough_positions)
    doubt = ""
    is_counted = np.isin(count.names, LEVELS)
    gap_ratios = bodies.gap_ratios[is_counted[:-1] & is_counted[1:]]
    if ((gap_ratios > WIDE_GAP) | (gap_ratios < NARROW_GAP)).any():
        doubt = ODD_GAP
    elif count.margin < CERTAIN_LOG_ODDS:
        doubt = OPEN_COUNT if any(map(_variants_of, count.names, landmarks)) else NO_LANDMARK
    names = count.names
    if lowest:
        names, doubt = _from_the_lowest(names, bodies.whole, lowest, doubt)
    return Naming(tuple(name if name in LEVELS else None for name in names), doubt)


def variant_of(level: str, sides: np.ndarray) -> str | None:
    """Say what is unusual for a body of that name, from the landmarks (sides, landmarks) that it bears."""
    return "; ".join(_variants_of(level, sides)) or None


def _variants_of(level: str, sides: np.ndarray) -> list[str]:
    found = [EXTRA_LEVELS[level]] if level in EXTRA_LEVELS else []
    if level in ("T12", "T13", "L1") and (stubs := sides[:, Landmark.STUB_RIB] > SEEN).any():
        found.append("stub ribs" if stubs.all() else f"a stub rib on the {'left' if stubs[0] else 'right'}")
    elif level == "T12" and (sides[:, Landmark.LOIN] > SEEN).all():
        found.append("no ribs")
    elif level in ("C7", "L1") and (sides[:, [Landmark.FIRST_RIB, Landmark.RIB]].sum(axis=1) > SEEN).any():
        found.append("a rib")
    loin, sacrum = sides[:, [Landmark.LOIN, Landmark.SACRUM]].mean(axis=0)
    if (level == "S1" and loin > PARTLY) or (level in ("L5", "L6") and sacrum > PARTLY):
        found.append("transitional between the loins and the sacrum")
    return found


def _from_the_lowest(names: Sequence[str], whole: np.ndarray, lowest: str, doubt: str) -> tuple[tuple[str, ...], str]:
    """The sacrum is passed over, unless it is what the user names."""
    passed_over = (BELOW,) if lowest == "S1" else (BELOW, "S1")
    counted = [at for at, name in enumerate(names) if name not in passed_over]
    at = max((one for one in counted if whole[one]), default=max(counted, default=0))
    # The user may have meant the body that the scan cuts.
    if not doubt and lowest in names[at : at + 2] and (names[at] == lowest or not whole[at + 1]):
        return tuple(names), ""
    is_plain = not doubt and names[at] in LEVELS
    contradiction = f"the scan's landmarks make the lowest whole body {names[at]}, and not {lowest} as given"
    if is_plain and abs(USUAL_POSITIONS[names[at]] - USUAL_POSITIONS[lowest]) > 1:
        raise InputError(f"{contradiction[0].upper()}{contradiction[1:]}. Give the right level, or none.")
    extra = [level for level in EXTRA_LEVELS if level == lowest or (level == "T13" and level in names)]
    first = column_from_the_axis(extra).index(lowest) - at
    if first < -1:
        raise InputError(f"The scan shows too many bodies above the lowest one for that to be {lowest}.")
    # An L6 is the user's to say, because the sacrum alone cannot tell it from L5.
    if is_plain and USUAL_POSITIONS[names[at]] != USUAL_POSITIONS[lowest]:
        return run_of_names(first, len(names), extra), contradiction
    return run_of_names(first, len(names), extra), doubt if doubt == ODD_GAP else ""
