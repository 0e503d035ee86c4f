"""The whole bodies of a spine in the patient's own axes, however they lay in the scanner."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from analysis.geometry.levels import adjacent_pairs
from analysis.measures.curves.tilts import FLOOR_DEG, pooled_tilts

SIDEWAYS = 0
BACKWARDS = 1
UPWARDS = 2
# Vertebrae are turned about this much in a patient who lies straight.
NATURAL_TURN_DEG = 5.0
# How much wedging differs from one body or disc to the next, sideways and backwards.
WEDGES_DEG = (2.0, 4.0)
# How far a real endplate is from square to its spine, at most.
UNEVENNESS_DEG = 3.0


@dataclass(frozen=True)
class Stance:
    """Head to foot. `normals` is (bodies, top and bottom, 3); `sd_deg` (bodies, 2, 2), for their two tilts.

    `floor_deg` is the error of a tilt that no pooling removes.
    """

    levels: tuple[str, ...]
    centres_mm: np.ndarray
    normals: np.ndarray
    sd_deg: np.ndarray
    floor_deg: float = FLOOR_DEG

    @classmethod
    def of(
        cls, levels: Sequence[str], centres_mm: np.ndarray, lefts: np.ndarray, normals: np.ndarray, sd_deg: np.ndarray
    ) -> "Stance":
        """Turn bodies from the scanner's axes into the patient's. `lefts` points to each body's own left.

        A patient rolled to one side would otherwise show their kyphosis and lordosis as a scoliosis.
        """
        # A curve twists its own vertebrae too, so only the turn that nearly all of them share is the patient's.
        roll = np.clip(0, *np.percentile(np.arctan2(lefts[:, 1], lefts[:, 0]), [20, 80]))
        roll *= roll**2 / (roll**2 + np.radians(NATURAL_TURN_DEG) ** 2)
        axes = np.array([[np.cos(roll), np.sin(roll), 0], [-np.sin(roll), np.cos(roll), 0], [0, 0, 1]])
        return cls(tuple(levels), centres_mm @ axes.T, normals @ axes.T, sd_deg)

    def between(self, upper: str, lower: str, column: Sequence[str]) -> "Stance":
        """Pick the bodies from `upper` to `lower`. `column` names all levels, head to foot."""
        chosen = np.array([column.index(upper) <= column.index(level) <= column.index(lower) for level in self.levels])
        levels = tuple(np.array(self.levels)[chosen].tolist())
        return Stance(levels, self.centres_mm[chosen], self.normals[chosen], self.sd_deg[chosen], self.floor_deg)

    def tilts_deg(self, axis: int) -> tuple[np.ndarray, np.ndarray]:
        """Estimate each endplate's lean along SIDEWAYS or BACKWARDS, and the standard errors, as (bodies, 2)."""
        up = -np.diff(self.centres_mm, axis=0)
        plates, chords = (np.degrees(np.arctan2(one[..., axis], one[..., UPWARDS])) for one in (self.normals, up))
        # A plate that faces out of the plane meets it at an angle that any error or unevenness magnifies.
        magnified = 1 / np.hypot(self.normals[..., axis], self.normals[..., UPWARDS])
        sd_deg = self.sd_deg[..., axis] * magnified
        floor_deg = np.hypot(self.floor_deg, UNEVENNESS_DEG * (magnified - 1)).ravel()
        # The underside of S1 and the top of C2 are no endplates, and the centres of those two lie off the column.
        real = np.array([(level != "C2", level != "S1") for level in self.levels])
        linked = [pair in adjacent_pairs(self.levels) for pair in pairwise(self.levels)] & real[:-1, 0] & real[1:, 1]
        chords = np.where(linked, chords, np.nan)
        return pooled_tilts(plates, np.where(real, sd_deg, 1e3), chords, WEDGES_DEG[axis], floor_deg)

    def off_chord_mm(self, axis: int, upper: int = 0, lower: int = -1) -> tuple[np.ndarray, np.ndarray]:
        """Compute each centre's distance down the line between two of them, and its offset from it along `axis`."""
        points = self.centres_mm[:, [axis, UPWARDS]] - self.centres_mm[upper, [axis, UPWARDS]]
        down = points[lower] / np.linalg.norm(points[lower])
        return points @ down, points @ [-down[1], down[0]]
