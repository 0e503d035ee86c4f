"""The films side by side, with their marks and angles drawn on."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from analysis.geometry.boxes import Box
from analysis.geometry.poses import local_to_image
from analysis.imaging.display import in_one_window, jpeg_url
from analysis.imaging.lettering import write_label
from analysis.imaging.shrinking import Shrunken
from analysis.workflows.films.drawings import PLAIN_COLOUR, Drawing, drawings_on, film_title
from analysis.workflows.films.result import FilmsResult
from analysis.workflows.report.colours import LEVEL_COLOURS
from analysis.workflows.tables import FILMS
from analysis.workflows.track.overlay import SUBPIXEL_BITS

PANEL_HEIGHT_PX = 1000
THUMBNAIL_HEIGHT_PX = 560
MAX_PANEL_WIDTH_PX = 900
PANELS_A_ROW = 4
# The room for the names at the left of the marks, for the figures at their right, and for the title above.
ROOM_LEFT_PX = 70
ROOM_RIGHT_PX = 250
ROOM_ABOVE_PX = 60


def overview_png(pictures: Iterable[np.ndarray], result: FilmsResult) -> bytes:
    """Draw each film round its marks."""
    return _sheet_png(_panels(pictures, result, PANEL_HEIGHT_PX))


def marks_png(pictures: Iterable[np.ndarray], result: FilmsResult) -> bytes:
    """Draw each film small, with its marks alone. The figures could not be read at that size."""
    panels = [
        _panel(picture, film.boxes, (), "", THUMBNAIL_HEIGHT_PX)[:, : ROOM_LEFT_PX - ROOM_RIGHT_PX]
        for picture, film in zip(pictures, result.marked, strict=True)
    ]
    return _sheet_png(panels)


def _sheet_png(panels: Sequence[np.ndarray]) -> bytes:
    rows = [np.hstack(panels[start : start + PANELS_A_ROW]) for start in range(0, len(panels), PANELS_A_ROW)]
    width = max(row.shape[1] for row in rows)
    sheet = np.vstack([np.pad(row, ((0, 0), (0, width - row.shape[1]), (0, 0))) for row in rows])
    return cv2.imencode(".png", sheet[..., ::-1])[1].tobytes()


def film_thumbnails(pictures: Iterable[np.ndarray], result: FilmsResult) -> list[str]:
    """Draw each film smaller and by itself, as a data address."""
    return [jpeg_url(panel[..., ::-1], quality=88) for panel in _panels(pictures, result, THUMBNAIL_HEIGHT_PX)]


def _panels(pictures: Iterable[np.ndarray], result: FilmsResult, height_px: int) -> list[np.ndarray]:
    return [
        _panel(picture, film.boxes, drawings_on(facts.frame, result), film_title(facts), height_px)
        for picture, film, facts in zip(pictures, result.marked, result.rows_of(FILMS), strict=True)
    ]


def _panel(
    picture: np.ndarray, boxes: Sequence[Box], drawings: Sequence[Drawing], title: str, height_px: int
) -> np.ndarray:
    outlines_px = [local_to_image(box.pose, box.outline_px) for box in boxes]
    parts = [*outlines_px, *(np.reshape(one.lines_px, (-1, 2)) for one in drawings)]
    points_px = np.vstack(parts) if boxes else np.array([[0, 0], picture.shape[::-1]])
    span_px = np.ptp(points_px, axis=0)
    room_px = np.array([ROOM_LEFT_PX + ROOM_RIGHT_PX, 2 * ROOM_ABOVE_PX])
    scale = float(((np.array([MAX_PANEL_WIDTH_PX, height_px]) - room_px) / span_px).min())
    shift_px = [ROOM_LEFT_PX, (height_px - scale * span_px[1]) / 2] - scale * points_px.min(axis=0)

    def placed(points: np.ndarray | list) -> np.ndarray:
        return np.asarray(points) * scale + shift_px

    shape_yx = (height_px, round(scale * span_px[0] + room_px[0]))
    cells_px = np.stack(np.meshgrid(*map(np.arange, shape_yx[::-1])), axis=-1)
    part = Shrunken.of(picture, 1 / scale).sampled((cells_px - shift_px) / scale, outside=np.nan)
    panel = cv2.cvtColor(_grey(part), cv2.COLOR_GRAY2RGB)
    for box, outline_px in zip(boxes, map(placed, outlines_px), strict=True):
        _draw_lines(panel, [outline_px], LEVEL_COLOURS[box.level], 1)
        at_px = [outline_px[:, 0].min() - 42, outline_px[:, 1].mean()]
        _write(panel, box.level if box.level_certain else f"{box.level}?", at_px, LEVEL_COLOURS[box.level])
    for drawing in drawings:
        _draw_lines(panel, [placed(line) for line in drawing.lines_px], drawing.colour, 2)
    for drawing in drawings:
        _write(panel, drawing.text, placed(drawing.text_at_px), drawing.colour)
    _write(panel, title, [8, 15], PLAIN_COLOUR)
    return panel


def _grey(part: np.ndarray) -> np.ndarray:
    """The part of a film that a panel shows, under the window that suits that part. Beyond the film it is NaN."""
    shown = part[np.isfinite(part)]
    return next(in_one_window(shown[None, ::3], [np.nan_to_num(part, nan=shown.min())], max_side_px=part.size))


def _draw_lines(panel: np.ndarray, lines_px: Sequence[np.ndarray], colour: str, thickness: int) -> None:
    points = [np.rint(line * 2**SUBPIXEL_BITS).astype(np.int32) for line in lines_px]
    cv2.polylines(panel, points, True, tuple(bytes.fromhex(colour[1:])), thickness, cv2.LINE_AA, SUBPIXEL_BITS)


def _write(panel: np.ndarray, text: str, at_px: np.ndarray | list, colour: str) -> None:
    write_label(panel, text, (int(at_px[0]), int(at_px[1]) + 5), tuple(bytes.fromhex(colour[1:])), 16)
