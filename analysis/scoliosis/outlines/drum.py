"""A body's rough shape with no network: a drum of the usual proportions, drawn onto the edges near it."""

import numpy as np
import torch

from analysis.imaging.resampling import interpolate
from analysis.scoliosis.outlines.body_network import VOXELS_PER_PITCH
from analysis.scoliosis.outlines.patches import OFFSETS

# In pitches: the usual half-width, half-depth and half-height, and the height past which an edge is the neighbour's.
HALF_SIZES = np.array([0.64, 0.55, 0.375])
MOST_HALF_HEIGHT = 0.44
# The powers of its outline: round in front, squarer behind, and squarer still at the rims.
FRONT_POWER, BACK_POWER, RIM_POWER = 2.0, 3.5, 5.0
CANAL_NOTCH = 0.15
# For each pass: how far the search reaches, as a share of the radius, and how far it pools round the drum, in radians.
SEARCHES = ((0.16, 0.5), (0.11, 0.3), (0.07, 0.18))
WINDOW_HU = (40, 900)


def _rays(count: int) -> np.ndarray:
    """Unit vectors spread evenly over the left half of a sphere, and their mirror images."""
    numbers = np.arange(count) + 0.5
    heights = 1 - 2 * numbers / count
    angles = np.pi * (1 + np.sqrt(5)) * numbers
    rays = np.column_stack(
        [np.sqrt(1 - heights**2) * np.cos(angles), np.sqrt(1 - heights**2) * np.sin(angles), heights]
    )
    left = rays[rays[:, 0] > 0]
    return np.vstack([left, left * [-1, 1, 1]])


RAYS = _rays(300)


def _usual_radii() -> np.ndarray:
    left, back, up = RAYS.T
    power = np.where(back > 0, BACK_POWER, FRONT_POWER)
    across = (np.abs(left) ** power + np.abs(back) ** power) ** (1 / power)
    notch = CANAL_NOTCH * np.exp(-((left / 0.45) ** 2)) * back.clip(min=0) ** 2
    return (1 - notch) / (across**RIM_POWER + np.abs(up) ** RIM_POWER) ** (1 / RIM_POWER)


def drum_reach(hu: np.ndarray) -> np.ndarray:
    """Fit a drum to each patch (patches, z, y, x), and give each voxel's distance from the middle in its radii."""
    half_voxels = HALF_SIZES * VOXELS_PER_PITCH
    # On this scale, the cortex of an osteoporotic body stands out nearly as a dense one does.
    brightness = torch.from_numpy(np.arcsinh((hu.clip(*WINDOW_HU) - 60) / 150)).float()
    radii = np.tile(_usual_radii(), (len(hu), 1))
    for reach, pooling in SEARCHES:
        neighbours = np.exp((RAYS @ RAYS.T - 1) / pooling**2)
        neighbours /= neighbours.sum(axis=1, keepdims=True)
        stretches = np.linspace(-2, 2, 17) * reach
        for patch, own_radii in zip(brightness, radii, strict=True):
            offsets = np.outer(own_radii, 1 + stretches)[..., None] * RAYS[:, None] * half_voxels
            along_rays = interpolate(patch[None], torch.from_numpy(offsets - OFFSETS[0, 0, 0]).float())[0].numpy()
            fall = -np.gradient(along_rays, axis=1)
            edge = neighbours @ np.tanh(fall / (2 * np.abs(fall).mean() + 1e-6))
            too_high = (np.abs(offsets[..., 2]) / VOXELS_PER_PITCH - MOST_HALF_HEIGHT).clip(min=0)
            weights = (
                edge.clip(min=1e-4) ** 3 * np.exp(-((stretches / reach) ** 2) / 2 - (too_high / 0.04) ** 2) + 1e-30
            )
            own_radii *= 1 + neighbours @ (weights @ stretches / weights.sum(axis=1))
    places = OFFSETS / half_voxels
    return np.linalg.norm(places, axis=-1) / radii[:, (places @ RAYS.T).argmax(axis=-1)]
