"""A small 3-D U-Net that marks the column of vertebral bodies, on 3 mm voxels."""

from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

SPACING_MM = 3.0
REGIONS = "CTLS"
WIDTHS = (16, 32, 48, 64)
SIZE_MULTIPLE = 2 ** (len(WIDTHS) - 1)


class ColumnMaps(NamedTuple):
    """Each (batch, channels, z, y, x)."""

    line: torch.Tensor  # logit of lying on the line through the bodies' centres
    centre: torch.Tensor  # logit of lying at a body's centre
    region: torch.Tensor  # logits of REGIONS
    level: torch.Tensor  # position in the usual column: 0 at C1, 24 at S1


def _layer(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm3d(outputs), nn.ReLU(inplace=True)
    )


class ColumnNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        pairs = list(zip(WIDTHS, WIDTHS[1:], strict=False))
        self.first = _layer(2, WIDTHS[0])
        self.down = nn.ModuleList(nn.Sequential(_layer(a, b, 2), _layer(b, b)) for a, b in pairs)
        self.bottom = _layer(WIDTHS[-1], WIDTHS[-1])
        self.narrow = nn.ModuleList(nn.Conv3d(b, a, 1) for a, b in pairs)
        self.up = nn.ModuleList(_layer(a, a) for a, _ in pairs)
        self.places = nn.Conv3d(WIDTHS[0], 2, 1)
        self.names = nn.Conv3d(WIDTHS[1], len(REGIONS) + 1, 1)
        self.places.bias = nn.Parameter(torch.full((2,), -5.0))

    def forward(self, hu: torch.Tensor) -> ColumnMaps:
        """`hu` is (batch, z, y, x), each side a multiple of SIZE_MULTIPLE. Names come at half the resolution."""
        bone, air = (hu.clamp(-150, 900) - 50) / 250, (hu.clamp(-1000, -150) + 150) / 600
        skips = [self.first(torch.stack([bone, air], dim=1).contiguous(memory_format=torch.channels_last_3d))]
        for down in self.down:
            skips.append(down(skips[-1]))
        features = self.bottom(skips.pop())
        for depth in reversed(range(len(self.up))):
            coarse = features
            features = self.up[depth](
                skips[depth] + functional.interpolate(self.narrow[depth](coarse), scale_factor=2)
            )
        places, names = self.places(features).float(), self.names(coarse).float()
        return ColumnMaps(places[:, :1], places[:, 1:], names[:, :-1], 13 + 5 * names[:, -1:])
