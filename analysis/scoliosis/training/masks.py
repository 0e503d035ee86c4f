"""Single vertebral bodies to learn from: real ones, and ones drawn from a mask that has no CT."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import ndimage

from analysis.geometry.levels import USUAL_LEVELS, usual_pitch_mm
from analysis.geometry.patient_axes import transform_points, upright_affine
from analysis.imaging.readers.nifti import read_nifti
from analysis.imaging.resampling import grid_points, sample
from analysis.imaging.volume import Volume
from analysis.scoliosis.training.dataset import XYZ, LabelledScan
from analysis.simulation.drawn_scans import draw_scan

# The data's own definition: a body is the vertebra's core, grown back by a multiple of the core's depth.
CORE_DEPTH = 0.7
GROWTH = 1.45
CUBE_SIDE = 72
CUBE_PITCHES = 3.0
FIRST_LABEL = 3
LAST_LABEL = 24
MARGIN_MM = 10


@dataclass(frozen=True)
class BodyExample:
    """Cubes (z, y, x) along the patient's axes, centred on a body and CUBE_PITCHES of its pitch a side.

    `picture` is HU where `real`, and otherwise the signed distance to bone in mm.
    """

    patient: str
    real: bool
    picture: np.ndarray
    inside: np.ndarray
    up: np.ndarray
    pitch_mm: float


def mask_label(level: str) -> int:
    """Give the number that VerSe's masks use for a level."""
    return USUAL_LEVELS.index(level) + 1


def real_bodies(scan: LabelledScan) -> Iterator[BodyExample]:
    """Yield each body of a scan that has a published mask."""
    if scan.bodies is None:
        return
    down = np.gradient(scan.points_mm, scan.level_numbers, axis=0)
    for index in np.flatnonzero(scan.centres["published"]):
        pitch = float(np.linalg.norm(down[index]))
        points = _cube(scan.points_mm[index], pitch)
        inside = _share_of(scan.bodies, scan.bodies.hu == mask_label(scan.centres["level"][index]), points)
        yield BodyExample(scan.patient, True, sample(scan.volume, points), inside, -down[index] / pitch, pitch)


def drawn_bodies(path: Path) -> Iterator[BodyExample]:
    """Yield the whole bodies of a vertebra mask."""
    mask = read_nifti(path)
    bodies = _whole_bodies(mask)
    if len(bodies) < 2:
        return
    down = np.gradient([centre for centre, _ in bodies.values()], list(bodies), axis=0)
    for (label, (centre, body)), step in zip(bodies.items(), down, strict=True):
        pitch = float(np.linalg.norm(step))
        if 0.7 < pitch / usual_pitch_mm(np.array(label - 1)) < 1.3:
            points = _cube(centre, pitch)
            bone = _share_of(mask, (mask.hu > 0) & (mask.hu <= LAST_LABEL), points) > 0.5
            distance = ndimage.distance_transform_edt(~bone) - ndimage.distance_transform_edt(bone)
            distance = ndimage.gaussian_filter(distance - 0.5 * np.sign(distance), 0.7)
            picture = (distance * CUBE_PITCHES * pitch / CUBE_SIDE).astype(np.float32)
            yield BodyExample(path.name, False, picture, sample(body, points, outside=0), -step / pitch, pitch)


def drawn_scans(folder: Path) -> list[LabelledScan]:
    """Simulate a scan for each vertebra mask in `folder`, with the centres of its whole bodies."""
    scans = []
    for seed, path in enumerate(sorted(folder.glob("*.nii.gz"))):
        mask = read_nifti(path)
        name = path.name.removesuffix(".nii.gz")
        bodies = _whole_bodies(mask, mask_label("C2"))
        centres = pd.DataFrame([centre for centre, _ in bodies.values()], columns=XYZ)
        centres = centres.assign(level=[USUAL_LEVELS[label - 1] for label in bodies], whole=True, published=True)
        (box,) = ndimage.find_objects((mask.hu > 0).astype(np.uint8))
        volume = draw_scan(_part_of(mask, mask.hu > 0, box, MARGIN_MM), np.random.default_rng(seed))
        scans.append(LabelledScan(name, name, volume, centres, vertebrae=mask, simulated=True))
    return scans


def _whole_bodies(mask: Volume, first_label: int = FIRST_LABEL) -> dict[int, tuple[np.ndarray, Volume]]:
    bodies = {}
    for label, box in enumerate(ndimage.find_objects(mask.hu.clip(0, LAST_LABEL)), 1):
        if box and label >= first_label and (found := _body_of(mask, label, box)):
            bodies[label] = found
    return bodies


def _part_of(grid: Volume, values: np.ndarray, box: tuple[slice, ...], margin_mm: float) -> Volume:
    """Those of the values that lie in a box on the grid, with an empty margin round them."""
    margins = np.ceil(margin_mm / grid.spacing_mm).astype(int)
    corner = np.eye(4)
    corner[:3, 3] = [side.start for side in box[::-1]] - margins
    return Volume(np.pad(values[box], [(count, count) for count in margins[::-1]]), grid.affine @ corner)


def _body_of(mask: Volume, label: int, box: tuple[slice, ...]) -> tuple[np.ndarray, Volume] | None:
    """The body's centre and its mask on a 1 mm grid, unless the scan cuts it."""
    vertebra = _part_of(mask, mask.hu == label, box, 0.1)
    low, high = vertebra.bounds_mm()
    affine = upright_affine(low - 3, 1.0)
    points = grid_points(affine, tuple((high - low + 6).astype(int)[::-1]))
    whole = sample(vertebra, points, outside=0) > 0.5
    depth = ndimage.distance_transform_edt(whole)
    core = depth > CORE_DEPTH * depth.max()
    body = whole & (ndimage.distance_transform_edt(~core) <= GROWTH * CORE_DEPTH * depth.max())
    if depth.max() < 3 or not mask.contains(points[ndimage.binary_dilation(body, iterations=2)]).all():
        return None
    return transform_points(affine, np.argwhere(body).mean(axis=0)[::-1]), Volume(body, affine)


def _cube(centre_mm: np.ndarray, pitch_mm: float) -> np.ndarray:
    step = CUBE_PITCHES * pitch_mm / CUBE_SIDE
    return grid_points(upright_affine(centre_mm - step * (CUBE_SIDE - 1) / 2, step), (CUBE_SIDE,) * 3)


def _share_of(grid: Volume, chosen: np.ndarray, points_mm: np.ndarray) -> np.ndarray:
    return sample(Volume(chosen, grid.affine), points_mm, outside=0)
