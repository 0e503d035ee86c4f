"""A CT from DICOM slices, each placed by its own position."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from analysis.errors import InputError
from analysis.imaging.dicom.files import DicomImage
from analysis.imaging.dicom.pixels import decoded_frames
from analysis.imaging.dicom.series import CONTENT_NAMES, Content, phase_of, thickness_mm
from analysis.imaging.dicom.stacks import IN_LINE_MM, Stack, unit_normal
from analysis.imaging.readers.limits import check_voxel_count
from analysis.imaging.volume import AIR_HU, ALTERED_HU_FIELD, LOWEST_HU, NOT_HU_FIELD, PHASE_FIELD, Volume
from analysis.progress import Progress

EVEN_MM = 0.1
# A gap is bridged if it is one missing slice, or too short to hide a disc.
MAX_GAP_STEPS = 2.1
MAX_GAP_MM = 7.5


def read_dicom_volume(stack: Stack, progress: Progress) -> Volume:
    """Read a stack in Hounsfield units, on evenly spaced slices."""
    first = stack.slices[0]
    notes = []
    depths = stack.depths_mm - first.depth_mm
    _check_gaps(stack)
    count = round(depths[-1] / stack.step_mm) + 1 if len(depths) > 1 else 1
    check_voxel_count((max(count, len(depths)), *first.image.shape_yx))
    affine = np.eye(4)
    affine[:3] = np.column_stack([*first.steps_mm, _slice_step_mm(stack, count), first.position_mm])
    hu = _decoded(stack, progress)
    even = np.linspace(0, depths[-1], count)
    if count != len(depths) or abs(even - depths).max() > EVEN_MM:
        hu = _respaced(hu, np.interp(even, depths, np.arange(len(depths))))
        notes.append("Slices were missing or unevenly spaced, and were resampled from their true positions.")
    if abs(affine[:3, 2] @ unit_normal(first.steps_mm)) < np.cos(np.radians(0.5)) * np.linalg.norm(affine[:3, 2]):
        notes.append("The gantry was tilted. Each slice is measured where it truly lies.")
    images = (
        one.image.reference(one.frame if one.image.frame_count > 1 else None, one.position_mm.tolist())
        for one in stack.slices
    )
    header = first.image.allowed_fields()
    if phase := phase_of(first.image):
        header[PHASE_FIELD] = phase
    if stack.content < Content.ALTERED_HU:
        header[NOT_HU_FIELD] = CONTENT_NAMES[stack.content]
    elif stack.content == Content.ALTERED_HU:
        header[ALTERED_HU_FIELD] = "yes"
        notes.append("The series is derived, and its HU are not the scanner's own, so it gives no bone density.")
    return Volume(hu, affine, header, tuple(notes), first.image.origin(images))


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
        return unit_normal(first.steps_mm) * float(thickness_mm(first.image) or np.linalg.norm(first.steps_mm[0]))
    offsets = np.array([one.position_mm for one in stack.slices]) - first.position_mm
    depths = stack.depths_mm - first.depth_mm
    if abs(offsets - np.outer(depths / depths[-1], offsets[-1])).max() > IN_LINE_MM:
        raise InputError(f"The slices of {stack} are shifted against each other. Export one reconstruction.")
    return offsets[-1] / (count - 1)


def _decoded(stack: Stack, progress: Progress) -> np.ndarray:
    hu = np.empty((len(stack.slices), *stack.slices[0].image.shape_yx), np.int16)
    rows_by_file: dict[Path, dict[int, int]] = defaultdict(dict)
    for row, one in enumerate(stack.slices):
        rows_by_file[one.image.path][one.frame] = row

    def fill(rows: dict[int, int]) -> None:
        image = stack.slices[next(iter(rows.values()))].image
        for frame, stored in enumerate(decoded_frames(image)):
            progress((rows.get(frame, 0) + 1) / len(hu))
            if frame in rows and stored is not None:
                hu[rows.pop(frame)] = _hounsfield(image, frame, stored)
        if rows:
            raise InputError(
                f"Slice {min(rows.values()) + 1} is damaged or cut short. Copy or export the series again."
            )

    progress(1 / len(hu))
    with ThreadPoolExecutor(4 if stack.slices[0].image.syntax.is_compressed else 1) as pool:
        list(pool.map(fill, rows_by_file.values()))
    return hu


def _hounsfield(image: DicomImage, frame: int, stored: np.ndarray) -> np.ndarray:
    if stored.ndim != 2:
        raise InputError("The CT slices are colour pictures, with no Hounsfield units. Export the original series.")
    slope, intercept = (
        image.field(name, "PixelValueTransformationSequence", frame) for name in ("RescaleSlope", "RescaleIntercept")
    )
    values = stored.astype(np.float32)
    hu = cv2.addWeighted(values, float(slope or 1), values, 0, float(intercept or 0), dtype=cv2.CV_16S)
    padding = image.header.get("PixelPaddingValue")
    # Some scanners name a value for padding that tissue also takes; real padding fills the corner.
    if isinstance(padding, int) and stored[0, 0] == padding:
        hu[stored == padding] = AIR_HU
    return np.maximum(hu, LOWEST_HU)


def _respaced(hu: np.ndarray, rows: np.ndarray) -> np.ndarray:
    respaced = np.empty((len(rows), *hu.shape[1:]), np.int16)
    for index, row in enumerate(rows):
        below = min(int(row), len(hu) - 2)
        respaced[index] = np.rint((below + 1 - row) * hu[below] + (row - below) * hu[below + 1])
    return respaced
