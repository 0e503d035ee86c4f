"""A regular grid of points round a vertebra."""

from dataclasses import dataclass

import numpy as np
import torch

from analysis.imaging.resampling import interpolate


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

    def read(self, values: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Read channels (c, z, y, x) that lie on this grid, at points (..., 3)."""
        voxels = points / np.array(self.steps_xyz, np.float32) + (np.array(self.shape_zyx[::-1], np.float32) - 1) / 2
        return interpolate(torch.from_numpy(values).float(), torch.from_numpy(voxels).float()).numpy()
