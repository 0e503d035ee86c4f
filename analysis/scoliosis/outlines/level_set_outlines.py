"""Outlining each body by DRLSE, starting from a drum that is fitted round the detected place."""

import numpy as np
import torch
from scipy import ndimage

from analysis.scoliosis.outlines.drlse import evolve
from analysis.scoliosis.outlines.drum import drum_reach
from analysis.scoliosis.outlines.patches import Patches

# The start is near already, and the contour's own tension shrinks it a little with each further step.
STEPS = 6
START_RADII = 1.02
WINDOW_HU = (-100, 500)
EDGE_BLUR_VOXELS = 0.3
EDGE_GREY = 25.0
BALLOON = 1.5


def level_set_inputs(patches: Patches) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compute the starting shapes, the edge indicator and the balloon force."""
    hu = ndimage.gaussian_filter(patches.hu, EDGE_BLUR_VOXELS, axes=(1, 2, 3))
    grey = np.interp(hu, WINDOW_HU, (0, 255))
    edges = 1 / (1 + np.square(np.gradient(grey, axis=(1, 2, 3))).sum(axis=0) / EDGE_GREY**2)
    beyond = drum_reach(hu) / START_RADII - 1
    # The force follows the shape and not the density, because old marrow is as dark as muscle.
    return beyond < 0, edges.astype(np.float32), BALLOON * np.tanh(8 * beyond).astype(np.float32)


def level_set_outlines(patches: Patches, device: torch.device) -> np.ndarray:
    """Outline each patch's body, with values from 0 outside it to 1 inside."""
    starts, edges, balloon = (torch.from_numpy(one).to(device) for one in level_set_inputs(patches))
    return (0.5 - evolve(starts, edges, balloon, STEPS)).clamp(0, 1).cpu().numpy()
