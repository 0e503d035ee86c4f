"""Finding a body that has collapsed so far that it passed for a disc."""

import numpy as np

from analysis.imaging.volume import Volume
from analysis.scoliosis.outlines.bodies import Bodies
from analysis.scoliosis.outlines.body_network import VOXELS_PER_PITCH
from analysis.scoliosis.outlines.endplate_network import BLOCK, EndplateNetwork, trace_endplates
from analysis.scoliosis.outlines.patches import OFFSETS, Patches

# Neighbours that are this many times further apart than usual have room for a flat body and one more disc.
WIDE_GAP = 1.35
# Discs are less dense than this, and crushed bone is denser.
MIN_BONE_HU = 110
# In pitches: the network's doubt of the endplates, and how far the body may lie from half-way.
MAX_SPREAD = 0.1
MAX_OFF_MIDDLE = 0.2


def with_flat_bodies(volume: Volume, bodies: Bodies, network: EndplateNetwork) -> Bodies:
    """Add a body in each wide gap that holds bone between two endplates of its own."""
    for above in np.flatnonzero(bodies.gap_ratios > WIDE_GAP)[::-1]:
        pair = bodies.only(np.array([above, above + 1]))
        if pair.whole.all() and (flat := _body_between(volume, pair, network)):
            bodies = bodies.with_body(above + 1, flat)
    return bodies


def _body_between(volume: Volume, pair: Bodies, network: EndplateNetwork) -> Bodies | None:
    middle_mm = pair.centres_mm.mean(axis=0, keepdims=True)
    patch = Patches.cut(volume, middle_mm, -np.diff(pair.centres_mm, axis=0), pair.pitches_mm[:1])
    surfaces = trace_endplates(volume, middle_mm[0], patch.steps_mm[0] * VOXELS_PER_PITCH, network)
    pitches = OFFSETS / VOXELS_PER_PITCH
    top, bottom, footprint = BLOCK.read(np.concatenate([surfaces.heights, surfaces.footprint[None]])[:, None], pitches)
    depth_voxels = np.minimum(top - pitches[..., 2], pitches[..., 2] - bottom) * VOXELS_PER_PITCH
    inside = (footprint * (depth_voxels + 0.5).clip(0, 1))[None].astype(np.float32)
    if not (inside > 0.5).any():
        return None
    centre_mm = patch.centroids_mm(inside)
    is_a_body = (
        patch.hu[inside > 0.5].mean() > MIN_BONE_HU
        and surfaces.spreads[:, surfaces.footprint > 0.5].mean() < MAX_SPREAD
        and np.linalg.norm(centre_mm - middle_mm) < MAX_OFF_MIDDLE * pair.pitches_mm[0]
    )
    return Bodies(patch, inside, centre_mm, np.array([True])) if is_a_body else None
