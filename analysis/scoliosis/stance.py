"""The whole bodies of a spine in the patient's own axes, however they lay in the scanner."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analysis.scoliosis.shape import Shape

SIDEWAYS, BACKWARDS, UPWARDS = 0, 1, 2


@dataclass(frozen=True)
class Stance:
    """Head to foot. `normals` is (bodies, top and bottom, 3), and `sd_deg` their standard errors."""

    levels: tuple[str, ...]
    centres_mm: np.ndarray
    normals: np.ndarray
    sd_deg: np.ndarray

    @classmethod
    def of(cls, levels: Sequence[str], centres_mm: np.ndarray, shapes: Sequence[Shape]) -> "Stance":
        """A patient rolled to one side would otherwise show their kyphosis and lordosis as a scoliosis."""
        lefts = np.array([shape.left for shape in shapes])
        # A curve twists its own vertebrae too, so only the turn that nearly all of them share is the patient's.
        roll = np.clip(0, *np.percentile(np.arctan2(lefts[:, 1], lefts[:, 0]), [20, 80]))
        axes = np.array([[np.cos(roll), np.sin(roll), 0], [-np.sin(roll), np.cos(roll), 0], [0, 0, 1]])
        normals = np.array([(shape.top.normal, shape.bottom.normal) for shape in shapes])
        sd_deg = np.array([(shape.top.sd_deg, shape.bottom.sd_deg) for shape in shapes])
        return cls(tuple(levels), centres_mm @ axes.T, normals @ axes.T, sd_deg)

    def between(self, upper: str, lower: str, column: Sequence[str]) -> "Stance":
        chosen = np.array(
            [column.index(upper) <= column.index(level) <= column.index(lower) for level in self.levels]
        )
        levels = tuple(np.array(self.levels)[chosen].tolist())
        return Stance(levels, self.centres_mm[chosen], self.normals[chosen], self.sd_deg[chosen])

    def tilts_deg(self, axis: int) -> np.ndarray:
        """How far each endplate's normal leans along SIDEWAYS or BACKWARDS, (bodies, 2)."""
        return np.degrees(np.arctan2(self.normals[..., axis], self.normals[..., UPWARDS]))

    def off_chord_mm(self, axis: int, upper: int = 0, lower: int = -1) -> tuple[np.ndarray, np.ndarray]:
        """Each centre's distance down the line between two of them, and its offset from that line along `axis`."""
        points = self.centres_mm[:, [axis, UPWARDS]] - self.centres_mm[upper, [axis, UPWARDS]]
        down = points[lower] / np.linalg.norm(points[lower])
        return points @ down, points @ [-down[1], down[0]]
