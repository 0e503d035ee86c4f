"""The metal of a fusion: pedicle screws, the rods that join them, and cages in the discs."""

from collections.abc import Collection

import cv2
import numpy as np

from analysis.geometry.poses import local_to_image
from analysis.simulation.layers import Anatomy, Layer

STEP_MM = 0.5
REACH_MM = 70
# Titanium stops as much as this many times its thickness of water.
METAL_WEIGHT = 12
ROD_MM = 5
CAGE_WALL_MM = 2
# Each screw's tip and head, in the body's width and height from its centre. The two never overlap exactly.
SCREWS = {
    "lateral": np.array([[[-0.25, -0.2], [1.1, -0.18]], [[-0.25, -0.1], [1.1, -0.12]]]),
    "frontal": np.array([[[-0.15, -0.1], [-0.42, -0.25]], [[0.15, -0.1], [0.42, -0.25]]]),
}
# A cage's corners, likewise: it lies in the disc under the body.
CAGE = np.array([[-0.35, 0.54], [0.25, 0.56], [0.25, 0.76], [-0.35, 0.78]])


def metal_of(anatomy: Anatomy, index: int, screwed: Collection[str], caged: Collection[str]) -> Layer:
    """Draw the metal that moves with one body. Rods run to the next body if that has screws too."""
    level, *below = anatomy.levels[index : index + 2]
    origin_mm = anatomy.poses_mm[index, :2] - REACH_MM
    shadow = np.zeros((round(2 * REACH_MM / STEP_MM),) * 2, np.float32)

    def on_body(number: int, points: np.ndarray) -> np.ndarray:
        return local_to_image(anatomy.poses_mm[number], anatomy.sizes_mm[number] * points)

    def add(points_mm: np.ndarray, width_mm: float) -> None:
        corners = np.rint((points_mm - origin_mm) / STEP_MM).astype(np.int32)
        part = cv2.polylines(np.zeros_like(shadow), [corners], True, 1, round(width_mm / STEP_MM))
        shadow[:] += METAL_WEIGHT * width_mm * part

    for screw in SCREWS[anatomy.view] if level in screwed else ():
        add(on_body(index, screw), ROD_MM)
        if below and below[0] in screwed:
            add(np.array([on_body(index, screw[1]), on_body(index + 1, screw[1])]), ROD_MM)
    if level in caged:
        add(on_body(index, CAGE), CAGE_WALL_MM)
    return Layer(cv2.GaussianBlur(shadow, (0, 0), 0.5 / STEP_MM)[None], origin_mm, STEP_MM, np.zeros(1))
