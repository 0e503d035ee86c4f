"""Vertebral level names, head to foot."""

from collections.abc import Iterable
from itertools import pairwise

from analysis.errors import InputError

LEVELS = (*(f"C{n}" for n in range(1, 8)), *(f"T{n}" for n in range(1, 14)), *(f"L{n}" for n in range(1, 7)), "S1")
USUAL_LEVELS = tuple(level for level in LEVELS if level not in ("T13", "L6"))
# The numbers of a label map, as in the VerSe data set.
LABELS = {level: number for number, level in enumerate(USUAL_LEVELS, 1)} | {"L6": 25, "S1": 26, "T13": 28}
LUMBAR_TO_SACRUM = ("L1", "L2", "L3", "L4", "L5", "S1")


def parse_level(text: str) -> str:
    level = text.strip().upper()
    if level not in LEVELS:
        raise InputError(f"'{text[:20]}' is not a vertebral level. Use C1-C7, T1-T13, L1-L6 or S1.")
    return level


def head_to_foot(levels: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(levels), key=LEVELS.index))


def adjacent_pairs(levels: Iterable[str]) -> list[tuple[str, str]]:
    """The (upper, lower) pairs that share a disc. T13 and L6 exist only where they are named."""
    named = set(levels)
    column = head_to_foot([*USUAL_LEVELS, *named])
    return [pair for pair in pairwise(column) if named.issuperset(pair)]
