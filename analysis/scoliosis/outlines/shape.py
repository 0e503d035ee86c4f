"""A body's own axes, endplates, heights and marrow, read from the scan round its centre."""

from dataclasses import dataclass, replace

import numpy as np

from analysis.imaging.resampling import sample
from analysis.imaging.volume import Volume
from analysis.measures.bone import HEIGHT_DEPTHS, Heights
from analysis.scoliosis.detection.line import body_axes
from analysis.scoliosis.grid import Grid
from analysis.scoliosis.outlines.endplate_network import BACKS, BLOCK, LEFTS, EndplateNetwork, Surfaces, trace_endplates
from analysis.scoliosis.outlines.symmetry import symmetric_axes

ROUNDS = 2
METAL_HU = 1800
# In pitches: the doubt of a sharp endplate, below which a column counts no more.
LEAST_SPREAD = 0.03
# From the network's doubt to standard errors. These were set on scans that were bent and collapsed by known amounts.
TILT_SD_DEG_PER_SPREAD = 25.0
HEIGHT_SD_PER_SPREAD = 0.7
EDGE_SD_DEG = 2.5
# Heights are taken within this share of the half-width from the midline.
MIDLINE = 0.12
# The middle height allows for the deepest dip within these shares of the half-depth from the middle.
MIDDLE_DEPTHS = np.linspace(-0.3, 0.3, 7)
# The marrow is read in an oval, in shares of the body's half-sizes. It lies forward of the vein at the back wall.
MARROW = Grid((9, 13, 13), (1 / 6, 1 / 6, 1 / 4)).points.reshape(-1, 3)
MARROW = MARROW[np.linalg.norm(MARROW, axis=1) <= 1] * 0.55 - [0, 0.08, 0]
WHOLE_BODY = Grid((7, 17, 17), (0.11, 0.11, 0.25)).points.reshape(-1, 3)


@dataclass(frozen=True)
class Endplate:
    """A plane. Its normal points to the head; `sd_deg` holds the standard errors of its two tilts."""

    centre_mm: np.ndarray
    normal: np.ndarray
    sd_deg: np.ndarray


@dataclass(frozen=True)
class Shape:
    """What the scan shows of one body. The rows of `half_axes_mm` run from its middle to its left, back and top."""

    half_axes_mm: np.ndarray
    top: Endplate
    bottom: Endplate
    heights: Heights
    # None where the body holds metal or cement.
    trabecular_hu: float | None

    @property
    def left(self) -> np.ndarray:
        """The unit vector to the body's own left."""
        return self.half_axes_mm[0] / np.linalg.norm(self.half_axes_mm[0])

    @property
    def axial_rotation_deg(self) -> float:
        """How far the body's front is turned to the patient's left, about its own axis."""
        left, back, _ = body_axes(self.half_axes_mm[2])
        return float(np.degrees(np.arctan2(self.left @ back, self.left @ left)))


def measure_shape(
    volume: Volume, level: str, centre_mm: np.ndarray, up: np.ndarray, pitch_mm: float, network: EndplateNetwork
) -> Shape:
    """Measure a body's axes, endplates, heights and marrow. `centre_mm` and `up` need only be rough."""
    for _ in range(ROUNDS):
        axes_mm = symmetric_axes(volume, centre_mm, up, pitch_mm) * pitch_mm
        surfaces = trace_endplates(volume, centre_mm, axes_mm, network)
        middle, halves = _extent(surfaces.footprint)
        top, bottom = (_endplate(surfaces, which, middle, centre_mm, axes_mm) for which in (0, 1))
        # The top of C2 and the underside of S1 are no endplates, and must not steer the next look.
        if level not in ("C2", "S1"):
            centre_mm, up = (top.centre_mm + bottom.centre_mm) / 2, top.normal + bottom.normal
    heights = _heights(surfaces, middle, halves, pitch_mm)
    half_axes_mm = axes_mm * np.append(halves, heights.mm[1] / 2 / pitch_mm)[:, None]
    holds_metal = sample(volume, centre_mm + WHOLE_BODY @ half_axes_mm).max() > METAL_HU
    marrow_hu = sample(volume, centre_mm + MARROW @ half_axes_mm, outside=None)
    return Shape(
        half_axes_mm,
        _doubted_at_the_edge(volume, top, axes_mm[2]),
        _doubted_at_the_edge(volume, bottom, -axes_mm[2]),
        heights,
        None if holds_metal else float(marrow_hu.mean()),
    )


def _extent(footprint: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle of a body's footprint and its half-sizes, to the left and the back, in pitches."""
    middle_left = np.average(LEFTS, weights=footprint.sum(axis=0) + 1e-6)
    along_midline = np.average(footprint, axis=1, weights=np.exp(-(((LEFTS - middle_left) / 0.15) ** 2))) + 1e-6
    middle_back = np.average(BACKS, weights=along_midline)
    across = np.average(footprint, axis=0, weights=np.exp(-(((BACKS - middle_back) / 0.15) ** 2)))
    halves = np.array([across.sum(), along_midline.sum()]) * BLOCK.steps_xyz[:2] / 2
    return np.array([middle_left, middle_back]), halves.clip(min=0.2)


def _endplate(
    surfaces: Surfaces, which: int, middle: np.ndarray, centre_mm: np.ndarray, axes_mm: np.ndarray
) -> Endplate:
    """The plane through the top (0) or the bottom (1) surface. The fit allows for a dish, which tilts nothing."""
    left, back = (one.ravel() for one in np.meshgrid(LEFTS - middle[0], BACKS - middle[1]))
    heights = surfaces.heights[which].ravel()
    footprint = surfaces.footprint.ravel() + 1e-6
    weights = np.sqrt(footprint) / np.hypot(surfaces.spreads[which].ravel(), LEAST_SPREAD)
    design = np.column_stack([np.ones_like(left), left, back, left**2, back**2])
    fit = np.linalg.lstsq(design * weights[:, None], heights * weights)[0]
    normal = np.array([-fit[1], -fit[2], 1]) @ axes_mm
    height = np.average(heights - fit[1] * left - fit[2] * back, weights=footprint)
    spread = np.average(surfaces.spreads[which].ravel(), weights=footprint)
    # A body is wider than it is deep, so its sideways tilt has the longer lever.
    levers = np.sqrt(np.average(np.square([left, back]), axis=1, weights=footprint)) / 0.33
    return Endplate(
        centre_mm + np.append(middle, height) @ axes_mm,
        normal / np.linalg.norm(normal),
        TILT_SD_DEG_PER_SPREAD * spread / levers,
    )


def _heights(surfaces: Surfaces, middle: np.ndarray, halves: np.ndarray, pitch_mm: float) -> Heights:
    near_midline = np.exp(-(((LEFTS - middle[0]) / (MIDLINE * halves[0])) ** 2)) + 1e-9
    columns = np.stack([surfaces.heights[0] - surfaces.heights[1], HEIGHT_SD_PER_SPREAD * np.hypot(*surfaces.spreads)])
    profile, profile_errors = np.average(columns, axis=2, weights=near_midline)
    backs = middle[1] + np.multiply(HEIGHT_DEPTHS, halves[1])
    front_and_back = np.interp(backs[::2], BACKS, profile)
    # A wedge's slope is no dip, so the dip is taken from the straight line between front and back.
    near_middle = middle[1] + MIDDLE_DEPTHS * halves[1]
    dip = np.max(np.interp(near_middle, backs[::2], front_and_back) - np.interp(near_middle, BACKS, profile))
    heights = np.insert(front_and_back, 1, front_and_back.mean() - dip)
    errors = np.interp(backs, BACKS, profile_errors)
    return Heights(heights.clip(min=BLOCK.steps_xyz[2]) * pitch_mm, errors * pitch_mm)


def _doubted_at_the_edge(volume: Volume, plate: Endplate, outwards_mm: np.ndarray) -> Endplate:
    """Where the scan ends within the disc, its last slice passes for part of the endplate."""
    around_mm = np.vstack([body_axes(plate.normal)[:2] * way for way in (0.4, -0.4)]) * np.linalg.norm(outwards_mm)
    in_view = volume.contains(plate.centre_mm + 0.2 * outwards_mm + around_mm).all()
    return plate if in_view else replace(plate, sd_deg=np.hypot(plate.sd_deg, EDGE_SD_DEG))
