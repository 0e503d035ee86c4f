"""The network that sees vertebral bodies on an X-ray: three stages of a ResNet-18, and a small decoder."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

from analysis.geometry.levels import USUAL_LEVELS

# C1 has no body.
NAMES = USUAL_LEVELS[1:]
# A lateral picture's class is the way that the patient faces.
VIEWS = ("frontal", "left", "right")
FINE_STRIDE = 4
COARSE_STRIDE = 8
# A picture's sides are multiples of this.
SIDE_STEP = 16
# Steps across the picture are given in these units, so that the network's outputs are near 1.
STEP_PX = 16.0
NUDGE_PX = 4.0


@dataclass(frozen=True)
class Readings:
    """What the network says at points near bodies' centres. Each tensor starts with (pictures, points)."""

    # From the point to its body's corners (4, 2), clockwise from the top left.
    to_corners_px: torch.Tensor
    # From the point to the centres of the bodies above and below it in the picture, (2, 2).
    to_neighbours_px: torch.Tensor
    name_logits: torch.Tensor
    view_logits: torch.Tensor
    dark_bone_logit: torch.Tensor
    head_down_logit: torch.Tensor


@dataclass(frozen=True)
class Maps:
    """The network's outputs, each (pictures, channels, rows, columns). Cell i lies over pixel i × its stride."""

    centre_logits: torch.Tensor
    nudges: torch.Tensor
    bodies: torch.Tensor

    def centre_chances(self, points_px: torch.Tensor) -> torch.Tensor:
        """Give the chance that each of the points (pictures, points, 2) is a body's centre."""
        return _sampled(self.centre_logits.sigmoid(), points_px / FINE_STRIDE)[..., 0]

    def read(self, points_px: torch.Tensor) -> Readings:
        """Read the bodies at points (pictures, points, 2)."""
        values = _sampled(self.bodies, points_px / COARSE_STRIDE)
        corners, neighbours, names, views, dark, down = values.split([8, 4, len(NAMES), len(VIEWS), 1, 1], dim=-1)
        steps_px = [STEP_PX * steps.unflatten(-1, (-1, 2)) for steps in (corners, neighbours)]
        return Readings(steps_px[0], steps_px[1], names, views, dark[..., 0], down[..., 0])

    def nudged(self, corners_px: torch.Tensor) -> torch.Tensor:
        """Move rough corners (pictures, bodies, 4, 2) onto the bone's own."""
        fields = self.nudges.split(2, dim=1)
        steps = [_sampled(field, corners_px[:, :, corner] / FINE_STRIDE) for corner, field in enumerate(fields)]
        return corners_px + NUDGE_PX * torch.stack(steps, dim=2)


def _sampled(maps: torch.Tensor, cells_xy: torch.Tensor) -> torch.Tensor:
    last_cell = cells_xy.new_tensor([maps.shape[3] - 1, maps.shape[2] - 1])
    grid = (2 * cells_xy / last_cell - 1)[:, None]
    return functional.grid_sample(maps, grid, padding_mode="border", align_corners=True)[:, :, 0].transpose(1, 2)


def _convolution(inputs: int, outputs: int, side: int, *, stride: int = 1, dilation: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, side, stride, dilation * (side // 2), dilation, bias=False)


def _unit(inputs: int, outputs: int, side: int, *, dilation: int = 1) -> nn.Sequential:
    convolution = _convolution(inputs, outputs, side, dilation=dilation)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    """ResNet's basic block. Its parts bear the names that the pretrained weights use."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = _convolution(inputs, outputs, 3, stride=stride)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = _convolution(outputs, outputs, 3)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample: nn.Module = nn.Identity()
        if stride > 1:
            self.downsample = nn.Sequential(_convolution(inputs, outputs, 1, stride=stride), nn.BatchNorm2d(outputs))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(features)).relu_()))
        return (change + self.downsample(features)).relu_()


class MarkingNetwork(nn.Module):
    """It takes (pictures, 1, rows, columns) from `local_contrast`, with bodies 16 to 48 pixels apart."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = _convolution(1, 64, 7, stride=2)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(_Residual(64, 64), _Residual(64, 64))
        self.layer2 = nn.Sequential(_Residual(64, 128), _Residual(128, 128))
        self.layer3 = nn.Sequential(_Residual(128, 256), _Residual(256, 256))
        self.narrow = _unit(256, 128, 1)
        # A body's name and the view are told by what lies several bodies away.
        self.context = nn.ModuleList(_unit(128, 128, 3, dilation=dilation) for dilation in (2, 4))
        self.coarse_skip = _unit(128, 128, 1)
        self.coarse = _unit(128, 96, 3)
        self.bodies = nn.Sequential(_unit(96, 128, 1), nn.Conv2d(128, 14 + len(NAMES) + len(VIEWS), 1))
        self.to_fine = _unit(96, 48, 1)
        self.fine_skip = _unit(64, 48, 1)
        self.fine = nn.Sequential(_unit(48, 48, 3), _unit(48, 48, 3), nn.Conv2d(48, 9, 1))

    def forward(self, pictures: torch.Tensor) -> Maps:
        """Compute the maps."""
        stem = self.bn1(self.conv1(pictures.contiguous(memory_format=torch.channels_last)))
        quarter = self.layer1(functional.max_pool2d(stem, 3, 2, 1).relu_())
        eighth = self.layer2(quarter)
        context = self.narrow(self.layer3(eighth))
        for unit in self.context:
            context = context + unit(context)
        coarse = self.coarse(_doubled(context) + self.coarse_skip(eighth))
        fine = self.fine(_doubled(self.to_fine(coarse)) + self.fine_skip(quarter))
        # Few cells hold a centre, so an untrained network should say no.
        return Maps(fine[:, :1] - 4, fine[:, 1:], self.bodies(coarse))

    def fold_norms(self) -> None:
        """Fold each batch norm into the convolution before it. The network is then faster, but cannot be trained."""
        for module in list(self.modules()):
            for (name, layer), (next_name, next_layer) in pairwise(list(module.named_children())):
                if isinstance(layer, nn.Conv2d) and isinstance(next_layer, nn.BatchNorm2d):
                    setattr(module, name, nn.utils.fuse_conv_bn_eval(layer, next_layer))
                    setattr(module, next_name, nn.Identity())


def _doubled(features: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="bilinear")
