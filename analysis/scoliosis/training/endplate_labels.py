"""Bodies with their endplates marked, for the endplate network to learn from."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import ndimage
from skimage.morphology import disk

from analysis.imaging.resampling import sample
from analysis.imaging.volume import Volume
from analysis.scoliosis.grid import Grid
from analysis.scoliosis.outlines.bodies import outlined_at
from analysis.scoliosis.outlines.body_network import BodyNetwork
from analysis.scoliosis.outlines.patches import network_outlines
from analysis.scoliosis.outlines.symmetry import symmetric_axes
from analysis.scoliosis.training.dataset import LabelledScan, sacral_endplate
from analysis.scoliosis.training.masks import mask_label

SOURCE = Grid((96, 48, 40), (0.06, 0.05, 0.025))
LEFTS, BACKS, HEIGHTS = SOURCE.axes
# Thicker slices hide the endplates, so they cannot give labels. Training makes its own from thin ones.
MAX_SLICE_MM = 3.1
# For each pass of the search for an edge, in pitches: how far it looks up and down, and how far it pools sideways.
SEARCHES = ((0.08, 0.22), (0.06, 0.13), (0.04, 0.08), (0.03, 0.06))
EDGE_BLUR = 0.022
SACRAL_HALF_WIDTH = 0.75
MIN_COLUMNS = 30
# In pictures, the marks of these bodies followed streaks from metal, a bright canal or the scan's edge.
UNMARKABLE = {
    "4d-lung-113": ("T3", "T7", "T8", "T9", "T10", "T11"),
    "totalseg-s0009": ("L2", "L3", "L4"),
    "totalseg-s0002": ("T1",),
}


@dataclass(frozen=True)
class EndplateExample:
    """`hu` lies on SOURCE. `plates` (top and bottom, y, x) are heights in pitches, and `footprint` is (y, x).

    `known` is false for the top of C2 and the bottom of S1, which are no endplates.
    `up` is the scanner's long axis, in the body's own axes.
    """

    patient: str
    level: str
    real: bool
    hu: np.ndarray
    plates: np.ndarray
    footprint: np.ndarray
    known: np.ndarray
    pitch_mm: float
    slice_mm: float
    up: np.ndarray


def endplate_examples(scan: LabelledScan, network: BodyNetwork) -> Iterator[EndplateExample]:
    """Mark the endplates of a scan's whole bodies.

    They start from the published mask, or else from the body network's outline, and move onto the nearest edge.
    """
    outline = partial(network_outlines, network=network)
    bodies = outlined_at(scan.volume, scan.points_mm, scan.ups, scan.pitches_mm, outline, rounds=2)
    is_thin = scan.volume.slice_mm < MAX_SLICE_MM
    for index, body in enumerate(scan.centres.itertuples()):
        pitch_mm = scan.pitches_mm[index]
        axes = symmetric_axes(scan.volume, bodies.centres_mm[index], scan.ups[index], pitch_mm)
        points_mm = bodies.centres_mm[index] + SOURCE.points @ axes * pitch_mm
        hu = sample(scan.volume, points_mm, outside=None)
        searches: tuple = SEARCHES
        if body.level == "S1" and (ends_mm := sacral_endplate(scan)) is not None:
            inside = _under((ends_mm - bodies.centres_mm[index]) @ axes.T / pitch_mm)
            searches = SEARCHES[2:]
        elif (
            not (body.whole and is_thin)
            or body.level == "S2"
            or (body.level == "S1" and not scan.simulated)
            or body.level in UNMARKABLE.get(scan.name, ())
        ):
            continue
        elif scan.vertebrae and body.published:
            inside = sample(
                Volume(scan.vertebrae.hu == mask_label(body.level), scan.vertebrae.affine), points_mm, outside=0
            )
            searches = SEARCHES[2:]
        else:
            inside = bodies.inside_at(index, points_mm)
        footprint = _footprint(inside)
        # An outline's rims are rounded, so only its middle shows where the endplates run.
        middle = ndimage.binary_erosion(footprint, iterations=2)
        if middle.sum() < MIN_COLUMNS:
            continue
        top, bottom = (
            way * _onto_the_edge(_top_of(inside[::way], middle), hu[::way], footprint, searches) for way in (1, -1)
        )
        yield EndplateExample(
            patient=scan.patient,
            level=body.level,
            real=not scan.simulated,
            # A block averages over its columns' width.
            hu=ndimage.gaussian_filter(hu, 0.45, axes=(1, 2)),
            plates=np.stack([top, bottom]).astype(np.float32),
            footprint=footprint,
            known=np.array([body.level != "C2", body.level != "S1"]),
            pitch_mm=float(pitch_mm),
            slice_mm=scan.volume.head_to_foot_spacing_mm,
            up=axes[:, 2],
        )


def _under(ends: np.ndarray) -> np.ndarray:
    """Fill an oval drum under the line between two points."""
    (middle_left, middle_back, _), half_depth = ends.mean(axis=0), abs(ends[1, 1] - ends[0, 1]) / 2
    left, back, height = np.moveaxis(SOURCE.points, -1, 0)
    depth = np.polyval(np.polyfit(ends[:, 1], ends[:, 2], 1), back) - height
    in_oval = np.hypot((left - middle_left) / SACRAL_HALF_WIDTH, (back - middle_back) / half_depth) < 1
    return (in_oval & (depth > 0) & (depth < 0.7)).astype(np.float32)


def _footprint(inside: np.ndarray) -> np.ndarray:
    """The columns that pass through the body. Opening takes the pedicles and the arch away."""
    parts, _ = ndimage.label(ndimage.binary_opening(inside.sum(axis=0) * SOURCE.steps_xyz[2] > 0.1, disk(5)))
    return (parts > 0) & (parts == parts[len(BACKS) // 2, len(LEFTS) // 2])


def _pooled(values: np.ndarray, weights: np.ndarray, pitches: float) -> np.ndarray:
    """Average (..., y, x) sideways, counting each column by its weight."""
    sigmas = (pitches / SOURCE.steps_xyz[1], pitches / SOURCE.steps_xyz[0])
    total, weight = (ndimage.gaussian_filter(one, sigmas, axes=(-2, -1)) for one in (values * weights, weights))
    return total / (weight + 1e-9)


def _carried_outwards(heights: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Keep the heights that are known, and continue them along their own plane elsewhere."""
    design = np.stack([np.ones(known.shape), *np.meshgrid(LEFTS, BACKS)], axis=-1)
    plane = design @ np.linalg.lstsq(design[known], heights[known])[0]
    nearest = ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True)
    return plane + _pooled((heights - plane)[*nearest], np.ones(known.shape), 0.04)


def _top_of(inside: np.ndarray, known: np.ndarray) -> np.ndarray:
    filled = np.maximum.accumulate(inside[::-1], axis=0).sum(axis=0)
    return _carried_outwards(HEIGHTS[0] + (filled - 0.5) * SOURCE.steps_xyz[2], known)


def _onto_the_edge(top: np.ndarray, hu: np.ndarray, footprint: np.ndarray, searches: tuple) -> np.ndarray:
    """Move a top endplate to where bone gives way to disc most steeply."""
    step = SOURCE.steps_xyz[2]
    fall = -ndimage.gaussian_filter1d(np.arcsinh((hu.clip(0, 900) - 60) / 150), EDGE_BLUR / step, axis=0, order=1)
    rows, columns = np.indices(top.shape)
    inner = ndimage.binary_erosion(footprint)
    for reach, pooling in searches:
        shifts = np.linspace(-2, 2, 21)[:, None, None] * reach
        places = np.broadcast_arrays((top + shifts - HEIGHTS[0]) / step, rows, columns)
        edge = _pooled(ndimage.map_coordinates(fall, places, order=1, mode="nearest"), inner.astype(float), pooling)
        weights = edge.clip(min=1e-6) ** 4 * np.exp(-((shifts / reach) ** 2) / 2)
        top = _carried_outwards(top + (weights * shifts).sum(axis=0) / weights.sum(axis=0), inner)
    return top
