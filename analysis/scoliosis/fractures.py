"""Genant's grade and type, from a body's three heights."""

from collections.abc import Mapping

import numpy as np

from analysis.geometry.levels import LEVELS, adjacent_pairs

GRADED_LEVELS = LEVELS[LEVELS.index("T4") : LEVELS.index("L4") + 1]
GRADE_FROM_LOSS = (0.2, 0.25, 0.4)


def genant(level: str, heights_mm: Mapping[str, np.ndarray]) -> tuple[int | None, str | None]:
    """`heights_mm` holds the front, middle and back heights of each whole body. Grade 0 has no type."""
    if level not in GRADED_LEVELS or level not in heights_mm:
        return None, None
    front, middle, back = heights_mm[level]
    neighbours = [heights_mm[other][2] for pair in adjacent_pairs(heights_mm) if level in pair for other in pair if other != level]
    losses = {"wedge": 1 - front / back, "biconcave": 1 - middle / back, "crush": 1 - back / np.mean(neighbours or [back])}
    kind = max(losses, key=losses.__getitem__)
    grade = int(np.searchsorted(GRADE_FROM_LOSS, losses[kind], side="right"))
    return grade, kind if grade else None
