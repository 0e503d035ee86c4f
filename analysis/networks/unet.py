"""The small 3-D U-Net under both of the CT networks."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional


def conv_layer(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    """Make a 3-D convolution with its normalisation and rectifier."""
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm3d(outputs), nn.ReLU(inplace=True)
    )


class UNet(nn.Module):
    """Each of `widths` after the first works at half the resolution of the one before."""

    def __init__(self, inputs: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        pairs = list(pairwise(widths))
        self.first = conv_layer(inputs, widths[0])
        self.down = nn.ModuleList(nn.Sequential(conv_layer(a, b, 2), conv_layer(b, b)) for a, b in pairs)
        self.bottom = conv_layer(widths[-1], widths[-1])
        self.narrow = nn.ModuleList(nn.Conv3d(b, a, 1) for a, b in pairs)
        self.up = nn.ModuleList(conv_layer(a, a) for a, _ in pairs)

    def features(self, channels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Compute the features of (batch, channels, z, y, x), at full and at half resolution."""
        skips = [self.first(channels.contiguous(memory_format=torch.channels_last_3d))]
        for down in self.down:
            skips.append(down(skips[-1]))
        fine = self.bottom(skips.pop())
        for depth in reversed(range(len(self.up))):
            coarse = fine
            raised = functional.interpolate(self.narrow[depth](coarse), scale_factor=2)
            fine = self.up[depth](skips[depth] + raised)
        return fine, coarse
