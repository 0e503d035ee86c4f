"""Simulated fluoroscopy with exact truth."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from analysis.geometry.boxes import Box
from analysis.geometry.poses import image_to_local, local_to_image, turn
from analysis.geometry.trajectory import Trajectory
from analysis.imaging.cine import Cine
from analysis.imaging.frames import Frames
from analysis.imaging.image import Calibration
from analysis.simulation.detector import Detector, distortion_map, expose, processed
from analysis.simulation.implants import metal_of
from analysis.simulation.layers import Anatomy, Layer
from analysis.simulation.movement import Movement, bend, move

BEAM_KEYS = np.linspace(-0.6, 1, 5)
COARSE_SIDE = 40
SOURCE_DISTANCE_MM = 900.0
# The moments at which a long pulse is sampled, as shares of it from its middle.
PULSE_MOMENTS = np.array([-0.375, -0.125, 0.125, 0.375])


@dataclass(frozen=True)
class Clutter:
    """What hides the bones in a simulated clip."""

    gas_bubbles: int = 4
    gas_speed_mm_s: float = 4.0
    # Levels that carry pedicle screws, and those with a cage in the disc under them.
    implants: tuple[str, ...] = ()
    cages: tuple[str, ...] = ()
    # How much of the bones' contrast is left, as in osteoporosis.
    bone_density: float = 1.0
    # How much of the soft tissue's contrast the beam's wedge filters leave.
    tissue_contrast: float = 0.35


@dataclass(frozen=True)
class SimulatedClip:
    """A simulated clip, and the true poses of its vertebrae: in the middle of each pulse, and undistorted."""

    cine: Cine
    truth: Trajectory


def simulate_clip(
    anatomy: Anatomy,
    movement: Movement | None = None,
    detector: Detector | None = None,
    clutter: Clutter | None = None,
    *,
    seed: int = 0,
) -> SimulatedClip:
    """Simulate a clip of an anatomy in motion. The same seed gives the same clip."""
    movement = movement or Movement()
    detector = detector or Detector()
    clutter = clutter or Clutter()
    rng = np.random.default_rng(seed)
    poses_mm = move(anatomy, movement, rng)
    # The field is centred on the spine's mean position, and pose units become the picture's mm.
    poses_mm[..., :2] += np.array(detector.shape_yx[::-1]) * detector.pixel_mm / 2 - poses_mm[..., :2].mean((0, 1))
    frames = Frames(processed(_frames(anatomy, poses_mm, movement, detector, clutter, rng), detector))
    poses = poses_mm / [detector.pixel_mm, detector.pixel_mm, 1]
    if detector.anterior == "right":
        poses = poses * [-1, 1, -1] + [detector.shape_yx[1] - 1, 0, 0]
    shapes = tuple(
        Box(0, level, x, y, width, height, angle)
        for level, (x, y, angle), (width, height) in zip(
            anatomy.levels, poses[0].tolist(), (anatomy.sizes_mm / detector.pixel_mm).tolist(), strict=True
        )
    )
    times_s = np.arange(movement.frame_count) / movement.frames_per_s
    header = {"ViewPosition": "AP"} if anatomy.view == "frontal" else {}
    return SimulatedClip(
        Cine(frames, times_s, Calibration(detector.pixel_mm, "simulated"), header=header),
        Trajectory(shapes, poses, np.ones(poses.shape[:2])),
    )


def _frames(
    anatomy: Anatomy,
    poses_mm: np.ndarray,
    movement: Movement,
    detector: Detector,
    clutter: Clutter,
    rng: np.random.Generator,
) -> Iterator[np.ndarray]:
    phases = bend(movement)
    shadows = [
        _bone_shadows(anatomy, index, poses_mm[:, index], movement, clutter, rng)
        for index in range(len(anatomy.levels))
    ]
    metal = {
        index: metal_of(anatomy, index, clutter.implants, clutter.cages)
        for index, level in enumerate(anatomy.levels)
        if level in (*clutter.implants, *clutter.cages)
    }
    moments = detector.pulse_share * PULSE_MOMENTS if detector.pulse_share else np.zeros(1)
    velocities = np.gradient(poses_mm, axis=0)
    sources = distortion_map(detector)
    gas = _Gas(anatomy, clutter, rng)
    jumps = rng.normal(0, detector.brightness_jumps, len(phases)) * (rng.random(len(phases)) < 0.05)
    gains = np.exp(np.cumsum(jumps).clip(-0.5, 0.5))
    for frame, (poses, phase) in enumerate(zip(poses_mm, phases, strict=True)):
        time_s = frame / movement.frames_per_s
        thickness = _soft_tissue(anatomy, gas.cleared(time_s), poses, time_s, detector)
        columns, rows = (poses[:, :2] / detector.pixel_mm).astype(int).T
        spine_mm = float(
            np.median(thickness[rows.clip(0, len(thickness) - 1), columns.clip(0, thickness.shape[1] - 1)])
        )
        key_weights = np.clip(1 - np.abs(BEAM_KEYS - phase) / (BEAM_KEYS[1] - BEAM_KEYS[0]), 0, 1).astype(np.float32)
        rigid = [
            (-1, anatomy.pelvis, anatomy.pelvis.slices[0]),
            *((index, anatomy.bones[index], np.tensordot(key_weights, keys, 1)) for index, keys in enumerate(shadows)),
            *((index, layer, layer.slices[0]) for index, layer in metal.items()),
        ]
        for (index, layer, shadow), moment in product(rigid, moments):
            pose = poses[index] + moment * velocities[frame, index]
            thickness += _placed(shadow / len(moments), layer, anatomy.poses_mm[index], pose, detector)
        if detector.pincushion or detector.swirl_deg:
            thickness = _resampled(thickness, sources)
        caption = f"SIMULATED {frame:03d}"
        yield expose(thickness, spine_mm + 12, detector, gain=float(gains[frame]), caption=caption, rng=rng)


def _bone_shadows(
    anatomy: Anatomy, index: int, poses_mm: np.ndarray, movement: Movement, clutter: Clutter, rng: np.random.Generator
) -> np.ndarray:
    """The bone's shadow at each of BEAM_KEYS of the bend. It changes with twist, and with the beam's fan."""
    bone = anatomy.bones[index]
    rest = anatomy.poses_mm[index]
    travel = np.polyfit(bend(movement), poses_mm[:, :2], 1)[0] / SOURCE_DISTANCE_MM
    twist = np.radians(movement.twist_deg) * (1 - index / len(anatomy.levels)) * np.array([1, 0.4])
    oblique = rng.normal(0, 0.02, 2)
    shadows = []
    for key in BEAM_KEYS:
        shadow = bone.project(oblique + key * (travel + twist))
        # A bone that twists away from the picture's plane is foreshortened about its body's centre.
        kept = np.cos(key * twist[0]) if len(bone.slices) > 1 else 1
        centre = (rest[0] - bone.origin_mm[0]) / bone.step_mm
        shadows.append(
            cv2.warpAffine(shadow, np.array([[kept, 0, (1 - kept) * centre], [0, 1, 0]]), shadow.shape[::-1])
        )
    return clutter.bone_density * np.stack(shadows)


def _placed(
    shadow: np.ndarray, layer: Layer, rest_mm: np.ndarray, pose_mm: np.ndarray, detector: Detector
) -> np.ndarray:
    """A rigid layer in the picture, moved with its body from `rest_mm` to `pose_mm`."""
    axes = turn(np.eye(2) * layer.step_mm, pose_mm[2] - rest_mm[2]).T
    corner = local_to_image(pose_mm, image_to_local(rest_mm, layer.origin_mm))
    matrix = np.column_stack([axes, corner]) / detector.pixel_mm
    return cv2.warpAffine(shadow, matrix, detector.shape_yx[::-1], flags=cv2.INTER_LINEAR)


def _soft_tissue(
    anatomy: Anatomy, tissue: np.ndarray, poses_mm: np.ndarray, time_s: float, detector: Detector
) -> np.ndarray:
    """Tissue follows the bodies nearest to it, and slides over them with each breath."""
    rows, columns = detector.shape_yx
    cells = (np.arange(COARSE_SIDE) + 0.5) / COARSE_SIDE
    points = np.stack(np.meshgrid(cells * columns, cells * rows), axis=-1)[:, :, None] * detector.pixel_mm
    local = image_to_local(poses_mm, points)
    weights = (1 + (local**2).sum(axis=-1, keepdims=True) / 45**2) ** -3
    source = (local_to_image(anatomy.poses_mm, local) * weights).sum(axis=2) / weights.sum(axis=2)
    source += np.sin(np.array([1.1, 1.6]) * time_s) * [4.0, 5.0]
    source = ((source - anatomy.soft_tissue.origin_mm) / anatomy.soft_tissue.step_mm).astype(np.float32)
    return _resampled(tissue, cv2.resize(source, (columns, rows)))


def _resampled(picture: np.ndarray, sources: np.ndarray) -> np.ndarray:
    return cv2.remap(picture, sources, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)  # type: ignore[call-overload]


class _Gas:
    """Bowel gas: ellipsoids that wander over the bodies."""

    def __init__(self, anatomy: Anatomy, clutter: Clutter, rng: np.random.Generator) -> None:
        count = clutter.gas_bubbles
        self._tissue = anatomy.soft_tissue
        self._contrast = clutter.tissue_contrast
        self._homes_mm = rng.choice(anatomy.poses_mm[:, :2], count) + rng.normal([-15, 0], 20, (count, 2))
        self._radii_mm = rng.uniform(7, 20, (count, 1)) * rng.uniform(0.8, 1.25, (count, 2))
        self._wander_mm = rng.normal(0, 14, (count, 2))
        self._rates = rng.uniform(0.5, 1.5, (count, 2)) * clutter.gas_speed_mm_s / 14

    def cleared(self, time_s: float) -> np.ndarray:
        """The soft tissue's thickness, less the gas."""
        thickness = self._tissue.slices[0] * self._contrast
        y, x = (np.arange(count, dtype=np.float32) * self._tissue.step_mm for count in thickness.shape)
        places = self._homes_mm + self._wander_mm * np.sin(self._rates * time_s) - self._tissue.origin_mm
        for (gas_x, gas_y), (across, down) in zip(places, self._radii_mm, strict=True):
            inside = 1 - ((x - gas_x) / across) ** 2 - ((y[:, None] - gas_y) / down) ** 2
            thickness -= (across + down) * np.sqrt(inside.clip(min=0))
        return thickness
