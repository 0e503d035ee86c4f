"""A small 3-D network that looks at one side of a vertebra, and says what it bears there."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from analysis.imaging.resampling import sample
from analysis.imaging.volume import Volume
from analysis.networks.unet import conv_layer
from analysis.scoliosis.grid import Grid
from analysis.scoliosis.outlines.bodies import Bodies
from analysis.scoliosis.outlines.symmetry import symmetric_axes


class Landmark(IntEnum):
    """What one side of a vertebra can show, head to foot."""

    # The dens, or the atlas round it, was taken for a body.
    ABOVE_AXIS = 0
    AXIS = 1
    NECK = 2
    FIRST_RIB = 3
    RIB = 4
    STUB_RIB = 5
    LOIN = 6
    SACRUM = 7
    LOWER_SACRUM = 8


# Sideways and backwards in mm, and upwards in pitches, so that the neighbours always lie in the same place.
SIDE_POINTS = Grid((24, 32, 32), (2.5, 2.5, 0.1)).points + np.array([31, 14, 0.1], np.float32)
# Each side is looked at from these offsets too, in the same units.
SHIFTS = np.array([[0, 0, 0], [1.2, 1.2, 0.05], [-1.2, -1.2, -0.05]], np.float32)


class Sightings(NamedTuple):
    """What the network sees beside each body."""

    # (bodies, left and right, landmarks) probabilities.
    landmarks: np.ndarray
    # (bodies,) log odds that the vertebra stands on its head.
    upside_down: np.ndarray


class LandmarkNetwork(nn.Module):
    """The network that tells a vertebra's landmarks, and whether it is upside down."""

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            conv_layer(2, 16, 2), conv_layer(16, 32, 2), conv_layer(32, 32), conv_layer(32, 48, 2), conv_layer(48, 48)
        )
        self.verdict = nn.Sequential(nn.Flatten(), nn.Dropout(0.3), nn.Linear(48 * 3 * 4 * 4, len(Landmark) + 1))

    def forward(self, hu: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Compute the logits of each landmark, and of being upside down. `hu` is NaN outside the scan."""
        # Lung is made to look like fat, because it ends at another level in every patient.
        bone = ((hu.nan_to_num(-100).clamp(-100, 1000) - 40) / 150).asinh()
        channels = torch.stack([bone, hu.isnan().to(bone.dtype)], dim=-1).movedim(-1, 1)
        logits = self.verdict(self.features(channels)).float()
        return logits[:, :-1], logits[:, -1]


def cut_side(
    volume: Volume, centre_mm: np.ndarray, axes: np.ndarray, pitch_mm: float, points: np.ndarray
) -> np.ndarray:
    """Read the scan at `points`, which are given as SIDE_POINTS are. The rows of `axes` point outwards, back and up."""
    steps_mm = (axes * [[1], [1], [pitch_mm]]).astype(np.float32)
    return sample(volume, centre_mm.astype(np.float32) + points @ steps_mm, outside=np.nan)


@torch.inference_mode()
def sight_landmarks(volume: Volume, bodies: Bodies, network: LandmarkNetwork) -> Sightings:
    """Look at both sides of each body."""
    device = next(network.parameters()).device
    landmarks = []
    upside_down = []
    points = SIDE_POINTS + SHIFTS[:, None, None, None]
    for centre_mm, up, pitch_mm in zip(bodies.centres_mm, bodies.ups, bodies.pitches_mm, strict=True):
        own_axes = symmetric_axes(volume, centre_mm, up, pitch_mm)
        sides = [cut_side(volume, centre_mm, own_axes * [[way], [1], [1]], pitch_mm, points) for way in (1, -1)]
        logits, turned = network(torch.from_numpy(np.concatenate(sides)).to(device))
        landmarks.append(logits.softmax(dim=1).unflatten(0, (2, -1)).mean(dim=1).cpu().numpy())
        upside_down.append(turned.mean().item())
    return Sightings(np.array(landmarks), np.array(upside_down))
