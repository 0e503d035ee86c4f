"""Named limits for a segment's ranges."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from analysis.errors import InputError
from analysis.geometry.levels import LEVELS, adjacent_pairs, head_to_foot, levels_from

LUMBAR_SEGMENTS = ("L1-L2", "L2-L3", "L3-L4", "L4-L5", "L5-S1")
NECK_SEGMENTS = ("C2-C3", "C3-C4", "C4-C5", "C5-C6", "C6-C7", "C7-T1")
SEGMENTS = tuple(
    dict.fromkeys(f"{a}-{b}" for levels in (set(LEVELS) - {"T13", "L6"}, LEVELS) for a, b in adjacent_pairs(levels))
)


@dataclass(frozen=True)
class Criteria:
    """They cover the segments in `rotation_deg`. A percentage is always needed, since a clip may have no scale.

    `translation_at` holds the percentage and the millimetres of segments whose limits differ from the rest.
    """

    name: str
    rotation_deg: Mapping[str, float]
    translation_pct: float
    translation_mm: float | None = None
    translation_at: Mapping[str, tuple[float, float | None]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        limits = [
            *self.rotation_deg.values(),
            self.translation_pct,
            1 if self.translation_mm is None else self.translation_mm,
        ]
        if not self.rotation_deg or not set(self.rotation_deg) <= set(SEGMENTS):
            raise InputError("Criteria need a rotation limit for at least one segment, named like L4-L5.")
        if not all(0 < limit <= 100 for limit in limits):
            raise InputError("Each limit must be above 0 and at most 100.")

    def translation_limits(self, segment: str) -> tuple[float, float | None]:
        """Give a segment's limits, in percent of the body's depth and in mm."""
        return self.translation_at.get(segment, (self.translation_pct, self.translation_mm))

    def limits_of(self, segment: str, *, is_fused: bool) -> tuple[float, float | None, float | None]:
        """Give a segment's limits in degrees, in percent and in mm. A fused level has its own, by any criteria."""
        if is_fused:
            return FUSED_ROTATION_DEG, None, FUSED_TRANSLATION_MM
        return self.rotation_deg[segment], *self.translation_limits(segment)

    def __str__(self) -> str:
        groups: dict[tuple, list[str]] = {}
        for segment, limit in self.rotation_deg.items():
            groups.setdefault(tuple(self.translation_limits(segment)), []).append(f"{limit:g}° at {segment}")
        sentences = [
            f"translation over {f'{mm:g} mm or ' if mm else ''}{percent:g}%; rotation over {', '.join(rotations)}"
            for (percent, mm), rotations in groups.items()
        ]
        return f"{self.name}: {'. Elsewhere, '.join(sentences)}"


CRITERIA = {
    "white-panjabi": Criteria(
        "White and Panjabi",
        rotation_deg=dict(zip(LUMBAR_SEGMENTS, (15, 15, 15, 20, 25), strict=True)) | dict.fromkeys(NECK_SEGMENTS, 20),
        translation_pct=15,
        translation_mm=4.5,
        translation_at=dict.fromkeys(NECK_SEGMENTS, (20, 3.5)),
    ),
    "surgical": Criteria("Surgical studies", dict.fromkeys(LUMBAR_SEGMENTS, 10), 8),
}
DEFAULT_CRITERIA = "white-panjabi"
# A fused level is judged as device trials judge it, whichever criteria hold for the other levels.
FUSION = "Fused level"
FUSED_ROTATION_DEG = 5.0
FUSED_TRANSLATION_MM = 3.0
FUSION_LIMITS = (
    f"{FUSION}: rotation of {FUSED_ROTATION_DEG:g}° or more, or translation of {FUSED_TRANSLATION_MM:g} mm or more"
)


def criteria_of(choice: str | Mapping[str, Any]) -> Criteria:
    """Look up or build the criteria that were chosen. `choice` is a key of CRITERIA, or the fields of a site's own."""
    if not isinstance(choice, str):
        return Criteria(**choice)
    if choice not in CRITERIA:
        raise InputError(f"There are no criteria '{choice[:40]}'. Choose {' or '.join(CRITERIA)}.")
    return CRITERIA[choice]


def fused_segments(stated: str | Iterable[str]) -> tuple[str, ...]:
    """Read fused stretches as a user types them, such as "L4-S1" or "C5/6, C6/7", and list their segments."""
    text = (stated if isinstance(stated, str) else ",".join(stated)).upper()
    segments = set()
    for stretch in filter(None, re.split(r"[\s,;]+", re.sub(r"\s*[-/–]\s*", "-", text))):
        upper, _, lower = stretch.partition("-")
        lower = upper[:1] + lower if lower.isdecimal() else lower
        if not {upper, lower} <= set(LEVELS) or head_to_foot([upper, lower]) != (upper, lower):
            raise InputError(
                f"'{stretch[:20]}' is no stretch of the spine. Name a fusion from top to bottom, as L4-S1."
            )
        segments |= set(adjacent_pairs([*levels_from(upper, lower, [upper, lower]), lower]))
    return tuple(f"{upper}-{lower}" for upper, lower in sorted(segments, key=lambda pair: LEVELS.index(pair[0])))
