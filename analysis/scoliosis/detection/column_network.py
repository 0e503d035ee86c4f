"""A small 3-D U-Net that marks the column of vertebral bodies, on 3 mm voxels."""

from typing import NamedTuple

import torch
from torch import nn

from analysis.networks.frozen_unet import frozen_features, pointwise
from analysis.networks.unet import UNet

SPACING_MM = 3.0
REGIONS = "CTLS"
WIDTHS = (16, 32, 48, 64)
SIZE_MULTIPLE = 2 ** (len(WIDTHS) - 1)


class ColumnMaps(NamedTuple):
    """Each (batch, channels, z, y, x)."""

    line: torch.Tensor  # logit of lying on the line through the bodies' centres
    centre: torch.Tensor  # logit of lying at a body's centre
    region: torch.Tensor  # logits of REGIONS, which serve only to teach the level
    level: torch.Tensor  # position in the usual column: 0 at C1, 24 at S1


class ColumnNetwork(UNet):
    """The network that marks the spine's line, the bodies' centres and their region."""

    def __init__(self) -> None:
        super().__init__(2, WIDTHS)
        self.places = nn.Conv3d(WIDTHS[0], 2, 1)
        self.names = nn.Conv3d(WIDTHS[1], len(REGIONS) + 1, 1)
        self.places.bias = nn.Parameter(torch.full((2,), -5.0))

    def forward(self, hu: torch.Tensor) -> ColumnMaps:
        """Compute the maps of a batch of scans.

        `hu` is (batch, z, y, x), in multiples of SIZE_MULTIPLE. Names come at half the resolution.
        """
        bone = (hu.clamp(-150, 900) - 50) / 250
        air = (hu.clamp(-1000, -150) + 150) / 600
        channels = torch.stack([bone, air], dim=-1).movedim(-1, 1)
        if self.training:
            fine, coarse = self.features(channels)
            places = self.places(fine).float()
            names = self.names(coarse).float()
        else:
            places, coarse = frozen_features(self, channels, self.places)
            names = pointwise(self.names, coarse)
        return ColumnMaps(places[:, :1], places[:, 1:], names[:, :-1], 13 + 5 * names[:, -1:])
