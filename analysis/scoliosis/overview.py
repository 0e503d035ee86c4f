"""The overview picture: coronal and sagittal views along the spine, with all that was measured drawn on them."""

import cv2
import numpy as np
from scipy.interpolate import PchipInterpolator

from analysis.geometry.patient_axes import upright_affine
from analysis.imaging.resampling import sample
from analysis.imaging.volume import Volume
from analysis.scoliosis.label_map import LABELS, label_map
from analysis.scoliosis.pipeline import Spine
from analysis.scoliosis.results import Angle
from analysis.scoliosis.shape import Endplate
from analysis.scoliosis.tangents import fitted_curve

PX_PER_MM = 2.4
MARGIN_MM = np.array([105, 35])
WINDOW_HU = (-250, 1000)
HEADER_PX = 34
BODY_REACH_MM = 45
FONT = cv2.FontFace("sans")
WHITE, GREY, OUTLINE, CURVE = (255, 255, 255), (160, 160, 160), (80, 220, 120), (255, 220, 0)
# Blue, green and red, for successive curves.
ANGLE_COLOURS = ((60, 190, 255), (230, 150, 255))
SIDES = {"coronal": ("Right", "Left"), "sagittal": ("Front", "Back")}


class _View:
    """A sheet that passes through every centre, seen from the front or from the patient's left."""

    def __init__(self, plane: str, centres_mm: np.ndarray) -> None:
        self.across = list(SIDES).index(plane)
        flat = centres_mm[:, [self.across, 2]] * [1, -1]
        self.corner = flat.min(axis=0) - MARGIN_MM
        columns, rows = ((np.ptp(flat, axis=0) + 2 * MARGIN_MM) * PX_PER_MM).astype(int)
        z = -self.corner[1] - np.arange(rows) / PX_PER_MM
        heights, first = np.unique(centres_mm[:, 2], return_index=True)
        depth = PchipInterpolator(heights, centres_mm[first, 1 - self.across])(z.clip(heights[0], heights[-1]))
        self.points_mm = np.empty((rows, columns, 3), np.float32)
        self.points_mm[..., self.across] = self.corner[0] + np.arange(columns) / PX_PER_MM
        self.points_mm[..., 1 - self.across], self.points_mm[..., 2] = depth[:, None], z[:, None]

    def to_px(self, points_mm: np.ndarray, *, fineness: int = 1) -> np.ndarray:
        return np.rint((points_mm[..., [self.across, 2]] * [1, -1] - self.corner) * PX_PER_MM * fineness).astype(
            np.int32
        )


def overview_png(volume: Volume, spine: Spine, *, caption: str = "") -> bytes:
    centres = spine.bodies.centres_mm
    shape_zyx = (np.ptp(centres, axis=0) + 2 * BODY_REACH_MM).astype(int)[::-1]
    grid = Volume(np.zeros(shape_zyx, bool), upright_affine(centres.min(axis=0) - BODY_REACH_MM, 1.0))
    labels = Volume(label_map(grid, spine.bodies, spine.levels), grid.affine)
    picture = np.hstack([_panel(volume, labels, spine, plane) for plane in SIDES])
    footer = np.zeros((HEADER_PX, picture.shape[1], 3), np.uint8)
    _write(
        footer,
        f"{caption} Green: outlines. Blue: fitted curve. ?: name uncertain. For research only.".strip(),
        (8, 22),
        GREY,
        14,
    )
    return cv2.imencode(".png", np.vstack([picture, footer]))[1].tobytes()


def _panel(volume: Volume, labels: Volume, spine: Spine, plane: str) -> np.ndarray:
    centres = spine.bodies.centres_mm
    view = _View(plane, centres)
    grey = np.interp(sample(volume, view.points_mm), WINDOW_HU, (0, 255)).astype(np.uint8)
    picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
    for alternate in (spine.levels[::2], spine.levels[1::2]):
        chosen = np.isin(np.arange(256), [LABELS[level] for level in alternate])
        inside = sample(Volume(chosen[labels.hu], labels.affine), view.points_mm, outside=0) > 0.5
        contours, _ = cv2.findContours(inside.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        cv2.drawContours(picture, contours, -1, OUTLINE, 1, cv2.LINE_AA)
    curve = view.to_px(fitted_curve(centres[spine.bodies.whole]), fineness=16)
    cv2.polylines(picture, [curve], False, CURVE, 1, cv2.LINE_AA, 4)
    for vertebra, (column, row) in zip(spine.vertebrae, view.to_px(centres).tolist(), strict=True):
        cv2.circle(picture, (column, row), 3, WHITE, -1 if vertebra.whole else 1, cv2.LINE_AA)
        name = vertebra.level + "?" * (not vertebra.level_certain) + " (cut)" * (not vertebra.whole)
        _write(picture, name, (column - round(62 * PX_PER_MM), row + 5), WHITE if vertebra.whole else GREY)
    for number, angle in enumerate(one for one in spine.angles if (one.plane, one.method) == (plane, "cobb")):
        _draw_angle(picture, view, spine, angle, ANGLE_COLOURS[number % 2])
    header = np.zeros((HEADER_PX, picture.shape[1], 3), np.uint8)
    for text, column in zip(
        (*SIDES[plane], plane.title()), (8, header.shape[1] - 52, header.shape[1] // 2 - 28), strict=True
    ):
        _write(header, text, (column, 22), WHITE)
    return np.vstack([header, picture])


def _draw_angle(picture: np.ndarray, view: _View, spine: Spine, angle: Angle, colour: tuple[int, int, int]) -> None:
    upper, lower = spine.shapes[angle.upper_level], spine.shapes[angle.lower_level]
    plates = (
        upper.bottom if angle.upper_level == "C2" else upper.top,
        lower.top if angle.lower_level == "S1" else lower.bottom,
    )
    for plate in plates:
        cv2.polylines(picture, [view.to_px(_ends_mm(plate, view.across))], False, colour, 2, cv2.LINE_AA)
    column, row = view.to_px((plates[0].centre_mm + plates[1].centre_mm) / 2).tolist()
    column = min(column + round(42 * PX_PER_MM), picture.shape[1] - 150)
    lead = "at least " if angle.plane == "coronal" else "in view "
    _write(
        picture,
        f"{lead * angle.at_least}{angle.angle_deg:.0f}° ± {angle.uncertainty_deg:.0f}",
        (column, row),
        colour,
        17,
    )
    _write(picture, f"{angle.upper_level} to {angle.lower_level}", (column, row + 20), colour)


def _ends_mm(plate: Endplate, across: int) -> np.ndarray:
    along = np.cross(plate.normal, np.eye(3)[1 - across])
    return plate.centre_mm + np.array([[-36], [36]]) * along / np.linalg.norm(along)


def _write(picture: np.ndarray, text: str, at: tuple[int, int], colour: tuple[int, int, int], size: int = 15) -> None:
    x, y, width, height = cv2.getTextSize(picture.shape[1::-1], text, at, FONT, size, 500)
    picture[max(0, y - 1) : y + height + 1, max(0, x - 3) : x + width + 3] //= 5
    cv2.putText(picture, text, at, colour, FONT, size, 500)
