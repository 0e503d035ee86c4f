"""Genant's grade and type, from a body's three heights."""

from collections.abc import Mapping
from itertools import takewhile

import numpy as np

from analysis.geometry.levels import LEVELS, USUAL_LEVELS, head_to_foot

GRADED_LEVELS = LEVELS[LEVELS.index("T4") : LEVELS.index("L4") + 1]
GRADE_FROM_LOSS = (0.2, 0.25, 0.4)


def genant(level: str, heights_mm: Mapping[str, np.ndarray]) -> tuple[int | None, str | None]:
    """`heights_mm` holds the front, middle and back heights of each whole body. Grade 0 has no type."""
    if level not in GRADED_LEVELS or level not in heights_mm:
        return None, None
    front, middle, back = heights_mm[level]
    # The taller of two neighbours on each side, because fractures come in runs.
    column = head_to_foot([*USUAL_LEVELS, *heights_mm])
    index = column.index(level)
    above, below = (
        [heights_mm[other][2] for other in takewhile(heights_mm.__contains__, side[:2])]
        for side in (column[index - 1 :: -1], column[index + 1 :])
    )
    expected = (max(above) + max(below)) / 2 if above and below else next(iter(above + below), back)
    losses = {"wedge": 1 - front / back, "biconcave": 1 - middle / back, "crush": 1 - back / expected}
    kind = max(losses, key=losses.__getitem__)
    grade = int(np.searchsorted(GRADE_FROM_LOSS, losses[kind], side="right"))
    return grade, kind if grade else None
