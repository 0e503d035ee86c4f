"""A simulated bend forwards and backwards, or from side to side, as each body's pose in each frame."""

from dataclasses import dataclass, field

import numpy as np

from analysis.geometry.poses import compose, relative, turn
from analysis.simulation.layers import Anatomy

# As shares of the clip.
TABLE_MOVES_BETWEEN = (0.4, 0.55)


@dataclass(frozen=True)
class Movement:
    """Ranges are over the whole clip. `turn_deg` and `slip_mm` are keyed by a segment's upper level."""

    frame_count: int = 120
    frames_per_s: float = 15.0
    usual_turn_deg: float = 9.0
    turn_deg: dict[str, float] = field(default_factory=dict)
    slip_mm: dict[str, float] = field(default_factory=dict)
    pelvis_turn_deg: float = 10.0
    sway_mm: float = 8.0
    # The top body's turn about the spine's own axis, at the end of the bend.
    twist_deg: float = 2.0
    # How far the table carries the patient across and down the picture, in one short move in mid-clip.
    table_mm: tuple[float, float] = (0.0, 0.0)


def bend(movement: Movement, lag: float = 0.0) -> np.ndarray:
    """Give the trunk's bend in each frame: 0 upright, 1 at full flexion, and −0.6 at full extension."""
    time = np.linspace(0, 1, movement.frame_count)
    wave = np.sin(2 * np.pi * (time + lag * np.sin(np.pi * time)))
    return wave * (0.8 + 0.2 * wave)


def move(anatomy: Anatomy, movement: Movement, rng: np.random.Generator) -> np.ndarray:
    """Compute the poses in mm, as (frames, levels, 3).

    Each body turns about a point just under its disc, and may slide.
    """
    count = movement.frame_count
    span = 1.6
    poses = np.empty((count, len(anatomy.levels), 3))
    trunk = bend(movement)[:, None]
    tremor = np.sin(np.arange(count)[:, None] / movement.frames_per_s * rng.uniform(2, 9, 3)) * [0.4, 0.3, 0.15]
    sway = [movement.sway_mm, rng.normal(0, 2), -movement.pelvis_turn_deg / span]
    poses[:, -1] = anatomy.poses_mm[-1] + trunk * sway + tremor
    for upper in reversed(range(len(anatomy.levels) - 1)):
        level = anatomy.levels[upper]
        phase = bend(movement, rng.uniform(-0.04, 0.04)) / span
        angle = -phase * movement.turn_deg.get(level, movement.usual_turn_deg * rng.uniform(0.8, 1.2))
        pivot = anatomy.sizes_mm[upper + 1] * [rng.uniform(0.05, 0.2), rng.uniform(-0.5, -0.3)]
        shift = pivot - turn(pivot, angle) - np.outer(phase, [movement.slip_mm.get(level, 0.0), 0])
        at_rest = relative(anatomy.poses_mm[upper + 1], anatomy.poses_mm[upper])
        poses[:, upper] = compose(compose(poses[:, upper + 1], np.column_stack([shift, angle])), at_rest)
    carried = np.interp(np.linspace(0, 1, count), TABLE_MOVES_BETWEEN, [0, 1])
    poses[..., :2] += np.outer(carried**2 * (3 - 2 * carried), movement.table_mm)[:, None]
    return poses
