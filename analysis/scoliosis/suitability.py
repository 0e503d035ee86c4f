"""Scans on which no spine could be measured, whatever they show."""

from analysis.errors import InputError
from analysis.imaging.volume import Volume

MAX_SLICE_MM = 5.5


def check_scan(volume: Volume) -> None:
    if min(volume.hu.shape) < 3:
        raise InputError(
            "This is a single slice or two, and a curved spine leaves any one plane. Give the whole series."
        )
    if (slice_mm := volume.head_to_foot_spacing_mm) > MAX_SLICE_MM:
        raise InputError(
            f"The slices are {slice_mm:.1f} mm apart, too thick to show the discs. Give a series of 5 mm or less."
        )
    if volume.hu.min() >= 0:
        raise InputError(
            "The scan has no value under zero, so it is not in Hounsfield units. Give a CT, not an MR or a mask."
        )
