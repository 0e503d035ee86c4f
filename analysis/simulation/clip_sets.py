"""Varied simulated clips, for training and tuning trackers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from analysis.imaging.volume import Volume
from analysis.measures.motion.segments import View
from analysis.simulation.detector import Detector
from analysis.simulation.fluoroscopy import Clutter, SimulatedClip, simulate_clip
from analysis.simulation.layers import Anatomy, take_apart
from analysis.simulation.movement import Movement
from analysis.simulation.phantom import make_phantom

LEVELS_IN_VIEW = 6
# What a clinic's machine or patient adds to a clip.
EFFECTS = ("lag", "sharpening", "motion blur", "distortion", "twist", "metal", "moving table", "low dose")

Scene = tuple[Movement, Detector, Clutter]


def lowest_levels(volume: Volume, levels: Sequence[str], centres_mm: np.ndarray, view: View = "lateral") -> Anatomy:
    """Take apart the six lowest bodies down to S1, which a lumbar study shows."""
    end = levels.index("S1") + 1 if "S1" in levels else len(levels)
    chosen = slice(max(0, end - LEVELS_IN_VIEW), end)
    return take_apart(volume, levels[chosen], centres_mm[chosen], view=view)


def phantom_anatomy(seed: int) -> Anatomy:
    """Take apart L1 to S1 of the built-in phantom."""
    phantom = make_phantom(top="T12", seed=seed)
    return take_apart(phantom.volume, phantom.levels[1:], phantom.centres_mm[1:], phantom.sizes_mm[1:, 1:])


def random_clip(anatomy: Anatomy, seed: int, *, frame_count: int, body_px: float) -> SimulatedClip:
    """Simulate a clip of a `random_scene`."""
    return simulate_clip(anatomy, *random_scene(anatomy, seed, frame_count=frame_count, body_px=body_px), seed=seed)


def random_scene(anatomy: Anatomy, seed: int, *, frame_count: int, body_px: float) -> Scene:
    """Choose a bend under a random dose, display, twist and clutter, with bodies about `body_px` across."""
    rng = np.random.default_rng(seed)
    level = str(rng.choice(anatomy.levels[:-1]))
    movement = Movement(
        frame_count=frame_count,
        frames_per_s=frame_count / 10,
        usual_turn_deg=rng.uniform(5, 13),
        slip_mm={level: rng.uniform(2, 8)} if rng.random() < 0.4 else {},
        pelvis_turn_deg=rng.uniform(0, 16),
        twist_deg=rng.normal(0, 3),
    )
    detector = Detector(
        shape_yx=(round(10.5 * body_px), round(9.5 * body_px)),
        pixel_mm=float(np.median(np.sqrt(anatomy.sizes_mm.prod(axis=1)))) / body_px,
        photons=float(np.exp(rng.uniform(np.log(200), np.log(10_000)))),
        scatter=rng.uniform(0.3, 1.2),
        blur_mm=rng.uniform(0.2, 0.5),
        gamma=rng.uniform(0, 0.4),
        flare=rng.uniform(1.8, 5),
        brightness_jumps=rng.uniform(0, 0.15),
        collimator="round" if rng.random() < 0.5 else "square",
        bright_bone=rng.random() < 0.5,
        anterior="left" if rng.random() < 0.5 else "right",
    )
    clutter = Clutter(
        gas_bubbles=int(rng.integers(0, 10)),
        gas_speed_mm_s=rng.uniform(2, 12),
        implants=(level,) if rng.random() < 0.1 else (),
        bone_density=rng.uniform(0.6, 1.3),
        tissue_contrast=rng.uniform(0.1, 0.5),
    )
    return movement, detector, clutter


def with_effect(scene: Scene, effect: str, levels: Sequence[str], rng: np.random.Generator) -> Scene:
    """Add one of EFFECTS to a scene, at a random strength. Metal holds one segment rigid."""
    movement, detector, clutter = scene
    match effect:
        case "lag":
            detector = replace(detector, lag=rng.uniform(0.4, 0.75))
        case "sharpening":
            detector = replace(detector, sharpening=rng.uniform(1, 3))
        case "motion blur":
            detector = replace(detector, pulse_share=rng.uniform(0.5, 1))
        case "distortion":
            detector = replace(detector, pincushion=rng.uniform(0.02, 0.06), swirl_deg=rng.uniform(-1.5, 1.5))
        case "twist":
            movement = replace(movement, twist_deg=rng.choice([-1, 1]) * rng.uniform(6, 12))
        case "metal":
            place = int(rng.integers(len(levels) - 1))
            upper, lower = levels[place : place + 2]
            turns = movement.turn_deg | {upper: 0.0}
            movement = replace(movement, turn_deg=turns, slip_mm=movement.slip_mm | {upper: 0.0})
            clutter = replace(clutter, implants=(upper, lower), cages=(upper,) if rng.random() < 0.7 else ())
        case "moving table":
            movement = replace(movement, table_mm=(rng.uniform(-30, 30), rng.uniform(-25, 25)))
        case "low dose":
            detector = replace(detector, photons=rng.uniform(100, 300))
        case _:
            raise ValueError(f"There is no effect '{effect}'.")
    return movement, detector, clutter
