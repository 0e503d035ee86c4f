"""The overview picture: the two views side by side, with all that was measured drawn on them."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from analysis.imaging.lettering import write_label
from analysis.measures.bone import Vertebra, density_body, has_low_density
from analysis.measures.catalogue import shown
from analysis.measures.findings import Finding
from analysis.measures.pelvis import Pelvis
from analysis.scoliosis.views import PX_PER_MM, View, angle_label

WINDOW_HU = (-250, 1000)
HEADER_PX = 34
LINE_PX = 22
# Blue, green and red.
WHITE = (255, 255, 255)
GREY = (160, 160, 160)
ALARM = (90, 90, 255)
OUTLINE = (80, 220, 120)
CURVE = (255, 220, 0)
ANGLE_COLOURS = ((60, 190, 255), (230, 150, 255))
SIDES = {"coronal": ("Right", "Left"), "sagittal": ("Front", "Back")}
FRACTION_BITS = 4


def overview_png(
    views: Sequence[View], vertebrae: Sequence[Vertebra], pelvis: Pelvis | None, *, caption: str = ""
) -> bytes:
    """Draw the views side by side, over a key, as a PNG file."""
    picture = np.hstack([_panel(view, vertebrae) for view in views])
    key = "Green: outlines. Blue: fitted curve. White: its tangents. ?: name uncertain. For research only."
    lines = [*_bone_and_pelvis(vertebrae, pelvis), (f"{caption} {key}".strip(), GREY)]
    footer = np.zeros((LINE_PX * len(lines) + 12, picture.shape[1], 3), np.uint8)
    for number, (text, colour) in enumerate(lines, 1):
        write_label(footer, text, (8, number * LINE_PX), colour, 14)
    return cv2.imencode(".png", np.vstack([picture, footer]))[1].tobytes()


def body_label(vertebra: Vertebra) -> str:
    """Label a body with its level, and say if the name is uncertain, the scan cuts it, or it is fractured."""
    if vertebra.genant_grade:
        return f"{vertebra.name} grade {vertebra.genant_grade}{'?' if vertebra.genant_reason else ''}"
    return vertebra.name if vertebra.whole else f"{vertebra.name} (cut)"


def _bone_and_pelvis(
    vertebrae: Sequence[Vertebra], pelvis: Pelvis | None
) -> Iterator[tuple[str, tuple[int, int, int]]]:
    if broken := [body_label(one) for one in vertebrae if one.fracture == Finding.FLAGGED]:
        yield f"Fractures: {', '.join(broken)}.", ALARM
    if ungraded := [one.name for one in vertebrae if one.fracture and one.genant_grade is None]:
        yield f"Not graded for fractures: {', '.join(ungraded)}.", GREY
    if body := density_body(vertebrae):
        reading = f"{body.name} marrow {shown(body, 'trabecular_hu')}"
        yield (f"{reading}: low density.", ALARM) if has_low_density(body) else (f"{reading}.", WHITE)
    if pelvis:
        yield f"Pelvic incidence {shown(pelvis, 'pelvic_incidence_deg')}.", WHITE


def _panel(view: View, vertebrae: Sequence[Vertebra]) -> np.ndarray:
    picture = cv2.cvtColor(np.interp(view.hu, WINDOW_HU, (0, 255)).astype(np.uint8), cv2.COLOR_GRAY2BGR)

    def to_px(points_mm: np.ndarray, bits: int = 0) -> np.ndarray:
        return np.rint((points_mm - view.corner_mm) * PX_PER_MM * 2**bits).astype(np.int32)

    def draw(
        lines: Sequence[np.ndarray], colour: tuple[int, int, int], *, closed: bool = False, width: int = 1
    ) -> None:
        cv2.polylines(
            picture, [to_px(line, FRACTION_BITS) for line in lines], closed, colour, width, cv2.LINE_AA, FRACTION_BITS
        )

    draw(view.outlines_mm, OUTLINE, closed=True)
    draw([view.curve_mm], CURVE)
    draw(view.tangents_mm, WHITE)
    for vertebra, (column, row) in zip(vertebrae, to_px(view.centres_mm).tolist(), strict=True):
        cv2.circle(picture, (column, row), 3, WHITE, -1 if vertebra.whole else 1, cv2.LINE_AA)
        colour = ALARM if vertebra.fracture == Finding.FLAGGED else WHITE if vertebra.whole else GREY
        reach_mm = 76 if vertebra.genant_grade else 62
        write_label(picture, body_label(vertebra), (column - round(reach_mm * PX_PER_MM), row + 5), colour)
    for number, (angle, lines) in enumerate(view.angles):
        colour = ANGLE_COLOURS[number % 2]
        column, row = to_px(lines.mean(axis=(0, 1))).tolist()
        draw(list(lines), colour, width=2)
        column = min(column + round(42 * PX_PER_MM), picture.shape[1] - 150)
        write_label(picture, angle_label(angle), (column, row), colour, 17)
        write_label(picture, f"{angle.upper_level} to {angle.lower_level}", (column, row + 20), colour)
    header = np.zeros((HEADER_PX, picture.shape[1], 3), np.uint8)
    for text, column in zip(
        (*SIDES[view.plane], view.plane.title()), (8, header.shape[1] - 52, header.shape[1] // 2 - 28), strict=True
    ):
        write_label(header, text, (column, 22), WHITE)
    return np.vstack([header, picture])
