"""A small 3-D U-Net that traces both endplates of the body in the middle of a block."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from analysis.imaging.resampling import sample
from analysis.imaging.volume import Volume
from analysis.networks.frozen_unet import frozen_features
from analysis.networks.unet import UNet
from analysis.scoliosis.grid import Grid

WIDTHS = (8, 24, 32)


# In pitches. An endplate is smooth, so a block needs fine steps only from head to foot.
BLOCK = Grid((40, 20, 16), (0.12, 0.085, 0.04))
LEFTS, BACKS, HEIGHTS = BLOCK.axes
_FINER_POINTS = Grid((40, 40, 32), (0.06, 0.0425, 0.04)).points


class Surfaces(NamedTuple):
    """The top and the bottom endplate over each column of a block."""

    # (top and bottom, y, x), in pitches: the endplates' heights, and how far the network doubts them.
    heights: np.ndarray
    spreads: np.ndarray
    # (y, x): the probability that a column passes through the body.
    footprint: np.ndarray


class EndplateNetwork(UNet):
    """The network that says, for each column of a block, where it leaves the body upwards and downwards."""

    def __init__(self) -> None:
        super().__init__(4, WIDTHS)
        self.plates = nn.Conv3d(WIDTHS[0], 3, 1)
        points = torch.from_numpy(BLOCK.points)
        self.register_buffer("place", torch.stack([2 * points[..., 2], points[..., :2].norm(dim=-1)]), False)

    def forward(self, hu: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Compute the log probability of each height (batch, 2, z, y, x), and the footprint's logits (batch, y, x)."""
        bone = ((hu.clamp(-200, 1200) - 60) / 100).asinh()
        # Against the body's own marrow, a faint endplate stands out as a dense one does.
        middle = bone[:, 10:30, 6:14, 5:11]
        mean, spread = middle.mean(dim=(1, 2, 3), keepdim=True), middle.std(dim=(1, 2, 3), keepdim=True)
        relative = ((bone - mean) / (spread + 0.1)).clamp(-4, 4) / 2
        place = self.get_buffer("place").expand(len(hu), -1, -1, -1, -1)
        channels = torch.stack([bone, relative, *place.unbind(1)], dim=-1).movedim(-1, 1)
        if self.training:
            maps = self.plates(self.features(channels)[0]).float()
        else:
            maps = frozen_features(self, channels, self.plates)[0]
        return maps[:, :2].log_softmax(dim=2), 4 * maps[:, 2].mean(dim=1)


@torch.inference_mode()
def trace_endplates(volume: Volume, centre_mm: np.ndarray, axes_mm: np.ndarray, network: EndplateNetwork) -> Surfaces:
    """Trace a body's endplates. The rows of `axes_mm` point to its left, back and top, and are a pitch long.

    The mirror image is averaged in, so that left and right are alike.
    """
    points_mm = centre_mm.astype(np.float32) + _FINER_POINTS @ axes_mm.astype(np.float32)
    block = functional.avg_pool2d(torch.from_numpy(sample(volume, points_mm, outside=None)), 2)
    log_shares, logits = network(torch.stack([block, block.flip(2)]).to(next(network.parameters()).device))
    shares = ((log_shares[0].exp() + log_shares[1].flip(3).exp()) / 2).movedim(1, -1).cpu().numpy()
    spreads = np.sqrt((shares @ HEIGHTS**2 - (shares @ HEIGHTS) ** 2).clip(min=0))
    # The plain mean would draw a faint, sunken endplate back towards where a sound one lies.
    heights = shares**2 @ HEIGHTS / (shares**2).sum(axis=-1)
    return Surfaces(heights, spreads, ((logits[0] + logits[1].flip(1)) / 2).sigmoid().cpu().numpy())
