"""What a reader changed between two runs of a clip: in words, and carried over onto another reader's run."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from analysis.geometry.boxes import Box
from analysis.geometry.levels import head_to_foot
from analysis.measures.motion.criteria import criteria_of
from analysis.workflows.options import TrackOptions

MAX_NAMED_CHANGES = 6


def describe_marks_change(
    before: Sequence[Box], after: Sequence[Box], *, picture_name: Callable[[int], str] = "frame {}".format
) -> str:
    """Say which boxes were added, moved or removed, as in "moved L4 on frame 48". Nothing changed gives ""."""
    old = _by_place(before)
    new = _by_place(after)
    levels: dict[tuple[int, str], list[str]] = defaultdict(list)
    for frame, level in old.keys() | new.keys():
        was = old.get((frame, level))
        now = new.get((frame, level))
        if was != now:
            levels[frame, "removed" if now is None else "marked" if was is None else "moved"].append(level)
    phrases = [
        f"{verb} {', '.join(head_to_foot(some))} on {picture_name(frame)}"
        for (frame, verb), some in sorted(levels.items())
    ]
    more = [f"{len(phrases) - MAX_NAMED_CHANGES} more changes"] if len(phrases) > MAX_NAMED_CHANGES else []
    return "; ".join(phrases[:MAX_NAMED_CHANGES] + more)


def describe_options_change(before: TrackOptions, after: TrackOptions) -> str:
    """Say which options differ, as in "facing left". Nothing changed gives ""."""

    def phrases(options: TrackOptions) -> list[str]:
        stated = options.calibration(None)
        unstated = "no scale" if options.scale == "none" else "the file's own scale"
        return [
            f"tracker {options.tracker}",
            f"criteria of {criteria_of(options.criteria).name}",
            f"fused at {', '.join(options.fused) or 'no level'}",
            str(stated or unstated),
            f"facing {options.anterior or 'not stated'}",
            f"view {options.view or 'not stated'}",
            "head at the bottom" if options.upside_down else "head at the top",
        ]

    return "; ".join(new for old, new in zip(phrases(before), phrases(after), strict=True) if old != new)


def carried_over(base: Sequence[Box], mine: Sequence[Box], theirs: Sequence[Box]) -> list[Box]:
    """Give another reader's boxes with my changes on top. We both started from `base`."""
    old = _by_place(base)
    new = _by_place(mine)
    touched = {place for place in old.keys() | new.keys() if old.get(place) != new.get(place)}
    own = [box for box in mine if (box.frame, box.level) in touched]
    redrawn = {box.level for box in own if box.is_outline}
    kept = [box for box in theirs if (box.frame, box.level) not in touched]
    return [replace(box, is_outline=False) if box.level in redrawn else box for box in kept] + own


def options_carried_over(base: Any, mine: Any, theirs: Any) -> Any:
    """Give another reader's options with my changes on top. We both started from `base`."""
    return replace(theirs, **{name: value for name, value in vars(mine).items() if value != getattr(base, name)})


def _by_place(boxes: Sequence[Box]) -> dict[tuple[int, str], Box]:
    return {(box.frame, box.level): replace(box, is_outline=False) for box in boxes}
