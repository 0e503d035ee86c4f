"""A vertebral body collapsed by a known amount."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from analysis.imaging.resampling import grid_points, sample
from analysis.imaging.volume import Volume, to_stored_hu
from analysis.measures.bone import HEIGHT_DEPTHS

# The share of the greatest loss at the body's front, middle and back.
LOSSES_BY_TYPE = {"wedge": (1.0, 0.55, 0.0), "biconcave": (0.15, 1.0, 0.0), "crush": (1.0, 1.0, 1.0)}
MAX_LOSS = 0.85
# In heights of the body: the endplate's own thickness, the disc, and how far away the tissue stays where it was.
PLATE = 0.06
DISC = 0.25
REACH = 3.0
# The collapse fades out between these distances from the body's axis, in half-widths.
FADING = (1.15, 1.7)


@dataclass(frozen=True)
class Collapse:
    """`losses` are the shares of its height that a body loses at its front, middle and back.

    The top endplate takes `top_share` of that, and the bottom one the rest. The neighbours sink by `settling` of the
    loss that is even, and the discs fill what remains. `lean` is how much more the left side loses than the middle.
    """

    losses: tuple[float, ...]
    top_share: float = 0.7
    settling: float = 0.7
    lean: float = 0.0

    @classmethod
    def of_type(cls, kind: str, loss: float) -> "Collapse":
        """Make a wedge, biconcave or crush fracture whose greatest loss is `loss`."""
        return cls(tuple(loss * share for share in LOSSES_BY_TYPE[kind]))

    def sinking(self, left: np.ndarray, back: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the share of the height that is lost, and the part of it that the neighbours follow.

        `left` and `back` are in half-widths and half-depths from the body's middle.
        """
        front_loss, _, back_loss = self.losses
        back_within = back.clip(-1, 1)
        even = np.polyval(np.polyfit(HEIGHT_DEPTHS[::2], (front_loss, back_loss), 1), back_within)
        dish = np.polyval(np.polyfit(HEIGHT_DEPTHS, self.losses, 2), back_within) - even
        even = (even * (1 + self.lean * left.clip(-1, 1))).clip(0, MAX_LOSS)
        # The side walls hold, so a dish is deepest on the midline.
        lost = (even + dish * (1 - 0.7 * left.clip(-1, 1) ** 2)).clip(0, MAX_LOSS)
        fading = np.interp(np.hypot(left, back), FADING, (1, 0))
        return fading * lost, fading * self.settling * np.minimum(even, lost)

    def endplates(self, left: np.ndarray, back: np.ndarray, top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
        """Give the heights of the top and the bottom endplate after the collapse, from those before."""
        drop = self.sinking(left, back)[0] * (top - bottom)
        return np.stack([top - self.top_share * drop, bottom + (1 - self.top_share) * drop])

    def heights_before(
        self, left: np.ndarray, back: np.ndarray, heights: np.ndarray, top: np.ndarray, bottom: np.ndarray
    ) -> np.ndarray:
        """Give the heights from which the tissue at `heights` came. `top` and `bottom` are the sound endplates'."""
        size = top - bottom
        lost, followed = (share * size for share in self.sinking(left, back))
        below, above = (
            [
                (plate - way * PLATE * size, -way * share * lost),
                (plate + way * PLATE * size, -way * share * lost),
                (plate + way * DISC * size, -way * share * followed),
                (plate + way * (1 + DISC) * size, -way * share * followed),
                (plate + way * REACH * size, 0 * size),
            ]
            for plate, way, share in ((bottom, -1, 1 - self.top_share), (top, 1, self.top_share))
        )
        knots = [*below[::-1], *above]
        before = heights.copy()
        for (low, low_shift), (high, high_shift) in pairwise(knots):
            passed = (heights - low - low_shift) / np.maximum(high + high_shift - low - low_shift, 1e-4)
            before -= (high_shift - low_shift) * passed.clip(0, 1)
        return before


def collapse_body(volume: Volume, centre_mm: np.ndarray, half_axes_mm: np.ndarray, collapse: Collapse) -> Volume:
    """Collapse one body of a scan. The rows of `half_axes_mm` run from its centre to its left, back and top."""
    reach = np.array([FADING[1], FADING[1], 1 + 2 * REACH])
    extent = np.abs(reach[:, None] * half_axes_mm @ np.linalg.inv(volume.affine[:3, :3]).T).sum(axis=0)
    middle = volume.to_voxels(centre_mm)
    low, high = (edge.astype(int).clip(0, volume.hu.shape[::-1]) for edge in (middle - extent, middle + extent + 2))
    affine = volume.affine.copy()
    affine[:3, 3] += affine[:3, :3] @ low
    points_mm = grid_points(affine, tuple((high - low)[::-1]))
    left, back, heights = np.moveaxis((points_mm - centre_mm) @ np.linalg.inv(half_axes_mm), -1, 0)
    moved = collapse.heights_before(left, back, heights, np.array(1.0), np.array(-1.0)) - heights
    collapsed = sample(volume, points_mm + moved[..., None] * half_axes_mm[2], outside=None)
    hu = volume.hu.copy()
    hu[low[2] : high[2], low[1] : high[1], low[0] : high[0]] = to_stored_hu(collapsed)
    return replace(volume, hu=hu)
