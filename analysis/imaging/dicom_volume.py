"""A CT from DICOM slices, each placed by its own position."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from analysis.errors import InputError
from analysis.imaging.dicom_files import DicomImage
from analysis.imaging.dicom_stacks import Stack, find_stacks, unit_normal
from analysis.imaging.volume import AIR_HU, Volume, check_voxel_count, to_stored_hu

EVEN_MM = 0.1
IN_LINE_MM = 0.5
# A gap is bridged if it is one missing slice, or too short to hide a disc.
MAX_GAP_STEPS, MAX_GAP_MM = 2.1, 7.5


def read_dicom_volume(images: Sequence[DicomImage]) -> Volume:
    stacks = find_stacks(images)
    if not stacks:
        raise InputError("The CT images are scouts or screenshots, with no position. Export the axial series.")
    stack, *others = stacks
    first = stack.slices[0]
    notes = [f"Took {stack}."]
    if others:
        notes.append(f"Set aside: {', '.join(map(str, others[:8]))}{', and more' * (len(others) > 8)}.")
    depths = stack.depths_mm - first.depth_mm
    _check_gaps(stack)
    count = round(depths[-1] / stack.step_mm) + 1 if len(depths) > 1 else 1
    check_voxel_count((max(count, len(depths)), *first.image.shape_yx))
    affine = np.eye(4)
    affine[:3] = np.column_stack([*first.steps_mm, _slice_step_mm(stack, count), first.position_mm])
    hu, even = _decoded(stack), np.linspace(0, depths[-1], count)
    if count != len(depths) or abs(even - depths).max() > EVEN_MM:
        hu = _respaced(hu, np.interp(even, depths, np.arange(len(depths))))
        notes.append("Slices were missing or unevenly spaced, and were resampled from their true positions.")
    return Volume(hu, affine, first.image.allowed_fields(), tuple(notes))


def _check_gaps(stack: Stack) -> None:
    gaps = np.diff(stack.depths_mm)
    if len(gaps) and gaps.max() > max(MAX_GAP_STEPS * stack.step_mm, MAX_GAP_MM):
        raise InputError(
            f"Slices are missing: {stack} has a gap of {gaps.max():.0f} mm after slice {gaps.argmax() + 1}. "
            "Export the whole series again."
        )


def _slice_step_mm(stack: Stack, count: int) -> np.ndarray:
    """From the positions, and not along the normal, so that a tilted gantry becomes a shear."""
    first = stack.slices[0]
    if count == 1:
        thickness = first.image.field("SliceThickness", "PixelMeasuresSequence")
        return unit_normal(first.steps_mm) * float(thickness or np.linalg.norm(first.steps_mm[0]))
    offsets = np.array([one.position_mm for one in stack.slices]) - first.position_mm
    depths = stack.depths_mm - first.depth_mm
    if abs(offsets - np.outer(depths / depths[-1], offsets[-1])).max() > IN_LINE_MM:
        raise InputError(f"The slices of {stack} are shifted against each other. Export one reconstruction.")
    return offsets[-1] / (count - 1)


def _decoded(stack: Stack) -> np.ndarray:
    hu = np.empty((len(stack.slices), *stack.slices[0].image.shape_yx), np.int16)
    rows_by_file: dict[Path, dict[int, int]] = defaultdict(dict)
    for row, one in enumerate(stack.slices):
        rows_by_file[one.image.path][one.frame] = row

    def fill(rows: dict[int, int]) -> None:
        image = stack.slices[next(iter(rows.values()))].image
        for frame, stored in enumerate(image.frames()):
            if frame in rows:
                hu[rows.pop(frame)] = _hounsfield(image, frame, stored)
        if rows:
            raise InputError("A CT file holds fewer slices than its header counts. Copy or export it again.")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fill, rows_by_file.values()))
    return hu


def _hounsfield(image: DicomImage, frame: int, stored: np.ndarray) -> np.ndarray:
    if stored.ndim != 2:
        raise InputError("The CT slices are colour pictures, with no Hounsfield units. Export the original series.")
    slope, intercept = (
        image.field(name, "PixelValueTransformationSequence", frame) for name in ("RescaleSlope", "RescaleIntercept")
    )
    hu = stored * np.float32(slope or 1) + np.float32(intercept or 0)
    padding = image.header.get("PixelPaddingValue")
    # Some scanners name a value for padding that tissue also takes; real padding fills the corner.
    if isinstance(padding, int) and stored[0, 0] == padding:
        hu[stored == padding] = AIR_HU
    return to_stored_hu(hu)


def _respaced(hu: np.ndarray, rows: np.ndarray) -> np.ndarray:
    respaced = np.empty((len(rows), *hu.shape[1:]), np.int16)
    for index, row in enumerate(rows):
        below = min(int(row), len(hu) - 2)
        respaced[index] = np.rint((below + 1 - row) * hu[below] + (row - below) * hu[below + 1])
    return respaced
