"""Sorting CT slices into stacks: one series, one orientation and one pass of the scanner each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from analysis.imaging.dicom_files import DicomImage

SAME_PLACE_MM = 0.02
SAME_DIRECTION = 2e-3
MAX_STEP_MM = 5.5


@dataclass(frozen=True)
class Slice:
    image: DicomImage
    frame: int
    position_mm: np.ndarray
    # The steps in mm to the next column and to the next row, (2, 3).
    steps_mm: np.ndarray
    depth_mm: float


@dataclass(frozen=True)
class Stack:
    """Slices in order along their normal, each at a place of its own."""

    slices: tuple[Slice, ...]

    @property
    def depths_mm(self) -> np.ndarray:
        return np.array([one.depth_mm for one in self.slices])

    @property
    def step_mm(self) -> float:
        gaps = np.sort(np.diff(self.depths_mm))
        return float(gaps[(len(gaps) - 1) // 2]) if len(gaps) else 0.0

    @property
    def merit(self) -> tuple[bool, bool, int, float]:
        """Thin enough, then axial, then long, then thin."""
        axial = abs(unit_normal(self.slices[0].steps_mm)[2]) > 0.8
        covered_mm = self.step_mm * len(self.slices)
        return 0 < self.step_mm <= MAX_STEP_MM, axial, round(covered_mm / 25), -self.step_mm

    def __str__(self) -> str:
        size = f"{len(self.slices)} slices, {self.step_mm:.2g} mm apart" if self.step_mm else "one slice"
        return f"{self.slices[0].image.series_name} ({size})"


def unit_normal(steps_mm: np.ndarray) -> np.ndarray:
    (a, b, c), (d, e, f) = steps_mm.tolist()
    normal = np.array([b * f - c * e, c * d - a * f, a * e - b * d])
    return normal / np.linalg.norm(normal)


def find_stacks(images: Sequence[DicomImage]) -> list[Stack]:
    """The best first. Scouts and pictures with no position belong to none."""
    series: dict[tuple, list[list[Slice]]] = defaultdict(list)
    for image in images:
        groups = series[image.header.get("SeriesInstanceUID"), image.shape_yx]
        for one in _slices(image):
            alike = (group for group in groups if abs(group[0].steps_mm - one.steps_mm).max() < SAME_DIRECTION)
            if group := next(alike, None):
                group.append(one)
            else:
                groups.append([one])
    groups = [group for groups in series.values() for group in groups]
    stacks = [stack for group in groups for scan in _passes(group) for stack in _without_repeats(scan)]
    return sorted(stacks, key=lambda stack: stack.merit, reverse=True)


def _slices(image: DicomImage) -> Iterator[Slice]:
    if "LOCALIZER" in (image.header.get("ImageType") or ()):
        return
    for frame in range(image.frame_count):
        position = image.field("ImagePositionPatient", "PlanePositionSequence", frame)
        directions = image.field("ImageOrientationPatient", "PlaneOrientationSequence", frame)
        spacing = image.field("PixelSpacing", "PixelMeasuresSequence", frame)
        if position and directions and spacing and min(spacing) > 0:
            steps = np.array(directions, float).reshape(2, 3) * np.array(spacing, float)[::-1, None]
            place = np.array(position, float)
            yield Slice(image, frame, place, steps, float(place @ unit_normal(steps)))


def _passes(slices: Sequence[Slice]) -> list[list[Slice]]:
    """Acquisitions that cover the same ground are phases. Those that follow on are one scan."""
    acquisitions: dict[int, list[Slice]] = defaultdict(list)
    for one in slices:
        number = one.image.field("FrameAcquisitionNumber", "FrameContentSequence", one.frame)
        acquisitions[int(number or one.image.header.get("AcquisitionNumber") or 0)].append(one)
    passes: list[list[Slice]] = []
    for _, acquisition in sorted(acquisitions.items()):
        low, high = (end(one.depth_mm for one in acquisition) for end in (min, max))
        for scan in passes:
            shared = sum(low - SAME_PLACE_MM <= one.depth_mm <= high + SAME_PLACE_MM for one in scan)
            if shared <= 2:
                scan += acquisition
                break
        else:
            passes.append(acquisition)
    return passes


def _without_repeats(slices: Sequence[Slice]) -> list[Stack]:
    """Where slices share a place, the earliest goes to the first stack, the next to a second, and so on."""
    places: list[list[Slice]] = []
    for one in sorted(slices, key=lambda one: one.depth_mm):
        if not places or one.depth_mm - places[-1][0].depth_mm > SAME_PLACE_MM:
            places.append([])
        places[-1].append(one)
    for place in places:
        place.sort(key=lambda one: (int(one.image.header.get("InstanceNumber") or 0), one.frame))
    return [Stack(tuple(place[turn] for place in places if turn < len(place))) for turn in range(max(map(len, places)))]
