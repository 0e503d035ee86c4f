"""The tracking paper's network (its Table 1) and crops (its equation 1)."""

import cv2
import numpy as np
import torch
from torch import nn

from analysis.geometry.poses import patch_to_image

TARGET_PX = 127
SEARCH_PX = 255
SCORE_PX = 17
STRIDE = 8
FINE_STRIDE = 4
# Output channels, kernel, stride, and whether a 3 × 3 max pool follows.
LAYERS = ((96, 11, 2, True), (256, 5, 1, True), (192, 3, 1, False), (192, 3, 1, False), (128, 3, 1, False))
SCORE_GAIN = 1e-3


class SiamFcNetwork(nn.Module):
    """Five unpadded convolutions. Batch normalisation serves training only, and is folded into them after."""

    def __init__(self, *, batch_norm: bool = False) -> None:
        super().__init__()
        self.features = nn.Sequential()
        inputs = 1
        for number, (outputs, kernel, stride, pooled) in enumerate(LAYERS, 1):
            self.features.add_module(f"conv{number}", nn.Conv2d(inputs, outputs, kernel, stride))
            if batch_norm:
                self.features.add_module(f"norm{number}", nn.BatchNorm2d(outputs))
            if pooled:
                self.features.add_module(f"pool{number}", nn.MaxPool2d(3, 2))
            if number < len(LAYERS):
                self.features.add_module(f"relu{number}", nn.ReLU(inplace=True))
            inputs = outputs
        self._fine_depth = list(dict(self.features.named_children())).index("pool2")
        self.bias = nn.Parameter(torch.tensor(-3.0))

    def embed(self, crops: torch.Tensor) -> torch.Tensor:
        """Embed (n, side, side) crops, each scaled to zero mean and unit spread, as (n, 128, h, w) features."""
        return self.finish(self.begin(crops))

    def begin(self, crops: torch.Tensor) -> torch.Tensor:
        """Embed crops as far as the second layer, whose cells are FINE_STRIDE apart."""
        spread, mean = torch.std_mean(crops, dim=(1, 2), keepdim=True)
        scaled = ((crops - mean) / (spread + 1e-6))[:, None].to(memory_format=torch.channels_last)
        # The second layer's own ReLU follows its pooling, and comes to the same here.
        return self.features[: self._fine_depth](scaled).relu()

    def finish(self, fine: torch.Tensor) -> torch.Tensor:
        """Take what `begin` gave through the other layers."""
        return self.features[self._fine_depth :](fine)


def target_side_px(width_px: float, height_px: float) -> float:
    """Compute the paper's A: the side of a square with the area of the box padded by (w + h) / 2."""
    padding = (width_px + height_px) / 2
    return float(np.sqrt((width_px + padding) * (height_px + padding)))


def crop(frame: np.ndarray, pose: np.ndarray, step_px: float, side: int) -> np.ndarray:
    """Cut a bicubic crop of a float frame, centred on `pose` and turned with it."""
    return cv2.warpAffine(
        frame,
        patch_to_image(pose, (side, side), step_px),
        (side, side),
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
