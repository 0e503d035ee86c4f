"""Vertebral level names, head to foot."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from analysis.errors import InputError

LEVELS = (*(f"C{n}" for n in range(1, 8)), *(f"T{n}" for n in range(1, 14)), *(f"L{n}" for n in range(1, 7)), "S1")
USUAL_LEVELS = tuple(level for level in LEVELS if level not in ("T13", "L6"))
# The numbers of a label map, as in the VerSe data set.
LABELS = {level: number for number, level in enumerate(USUAL_LEVELS, 1)} | {"L6": 25, "S1": 26, "T13": 28}
LUMBAR_TO_SACRUM = ("L1", "L2", "L3", "L4", "L5", "S1")
# From a body's centre to the next one's, by position in the usual column (0 at C1, 24 at S1).
# From C3 to L4 these follow the medians of the VID data set (Bürgin, Prevost and Stollenga).
USUAL_PITCH_MM = {1: 19.0, 4: 16.5, 7: 20.5, 10: 21.5, 14: 24.0, 18: 32.0, 21: 36.0, 23: 33.0, 24: 28.0}
# T13 counts as T12, and L6 as L5.
USUAL_POSITIONS = {
    level: sum(one in USUAL_LEVELS for one in LEVELS[:index]) - (level not in USUAL_LEVELS)
    for index, level in enumerate(LEVELS)
}


def usual_pitch_mm(position: np.ndarray) -> np.ndarray:
    """Give an adult's distance from a body's centre to the next one's, at positions in the usual column."""
    return np.interp(position, list(USUAL_PITCH_MM), list(USUAL_PITCH_MM.values()))


def levels_from(upper: str, lower: str, named: Iterable[str]) -> tuple[str, ...]:
    """List the levels from `upper` down to the one above `lower`. T13 and L6 exist only where they are `named`."""
    column = head_to_foot([*USUAL_LEVELS, *named])
    return column[column.index(upper) : column.index(lower)]


def parse_level(text: str) -> str:
    """Read a level's name as a user types it, or refuse it."""
    level = text.strip().upper()
    if level not in LEVELS:
        raise InputError(f"'{text[:20]}' is not a vertebral level. Use C1-C7, T1-T13, L1-L6 or S1.")
    return level


def head_to_foot(levels: Iterable[str]) -> tuple[str, ...]:
    """Sort levels from the head down, each once."""
    return tuple(sorted(set(levels), key=LEVELS.index))


def shifted_levels(levels: Sequence[str], shift: int, *, also: Iterable[str] = ()) -> list[str | None]:
    """Give each name the one `shift` levels further down, or None past the spine's ends.

    T13 and L6 are counted only where they are among the levels, or `also` named.
    """
    column = head_to_foot([*USUAL_LEVELS, *levels, *also])
    places = (column.index(level) + shift for level in levels)
    return [column[place] if 0 <= place < len(column) else None for place in places]


def adjacent_pairs(levels: Iterable[str]) -> list[tuple[str, str]]:
    """List the (upper, lower) pairs that share a disc. T13 and L6 exist only where they are named."""
    named = set(levels)
    column = head_to_foot([*USUAL_LEVELS, *named])
    return [pair for pair in pairwise(column) if named.issuperset(pair)]
