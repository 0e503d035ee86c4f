"""A regular grid of points round a vertebra."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Grid:
    """Points round a body's centre along its own axes."""

    shape_zyx: tuple[int, int, int]
    steps_xyz: tuple[float, float, float]

    @property
    def axes(self) -> list[np.ndarray]:
        """The places of the points to the left, to the back and upwards."""
        counts = self.shape_zyx[::-1]
        return [(np.arange(count) - (count - 1) / 2) * step for count, step in zip(counts, self.steps_xyz, strict=True)]

    @property
    def points(self) -> np.ndarray:
        """Each point's (x, y, z), as (z, y, x, 3)."""
        return np.stack(np.meshgrid(*self.axes[::-1], indexing="ij")[::-1], axis=-1).astype(np.float32)
