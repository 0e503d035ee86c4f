"""A small block of the scan round each body, turned and scaled with it."""

from dataclasses import dataclass

import numpy as np
import torch

from analysis.imaging.resampling import sample
from analysis.imaging.volume import Volume
from analysis.scoliosis.detection.line import body_axes
from analysis.scoliosis.outlines.body_network import VOXELS_PER_PITCH, BodyNetwork, patch_offsets

OFFSETS = patch_offsets()
# A few patches at a time stay in the processor's cache.
CHUNK = 5


@dataclass(frozen=True)
class Patches:
    """`hu` is (bodies, z, y, x). `steps_mm` is (bodies, 3, 3): the LPS step of one voxel in x, y and z."""

    centres_mm: np.ndarray
    steps_mm: np.ndarray
    hu: np.ndarray

    @classmethod
    def cut(cls, volume: Volume, centres_mm: np.ndarray, up: np.ndarray, pitches_mm: np.ndarray) -> "Patches":
        """Cut a patch round each centre, turned to its `up` and scaled by its pitch."""
        steps = body_axes(up) * pitches_mm[:, None, None] / VOXELS_PER_PITCH
        hu = [sample(volume, centre + OFFSETS @ step) for centre, step in zip(centres_mm, steps, strict=True)]
        return cls(centres_mm, steps, np.stack(hu))

    def centroids_mm(self, inside: np.ndarray) -> np.ndarray:
        """Compute the centres of mass of `inside`, which is shaped as `hu` and runs from 0 to 1."""
        weights = np.clip(2 * inside - 0.5, 0, 1).reshape(len(inside), -1)
        offsets = weights @ OFFSETS.reshape(-1, 3) / (weights.sum(axis=1, keepdims=True) + 1e-6)
        return self.centres_mm + np.einsum("na,nak->nk", offsets, self.steps_mm)


@torch.inference_mode()
def network_outlines(patches: Patches, network: BodyNetwork) -> np.ndarray:
    """Compute the probability of lying in each patch's body. The mirror image is averaged in, so sides are alike."""
    hu = torch.from_numpy(patches.hu).to(next(network.parameters()).device)
    parts = hu.split(len(hu) if hu.is_cuda else CHUNK)
    logits = torch.cat([network(part) + network(part.flip(3)).flip(3) for part in parts])
    return (logits / 2).sigmoid().cpu().numpy()
