"""The lines and figures that go on a film, in its own pixels. The overview and the viewer draw the same ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from analysis.geometry.levels import LEVELS
from analysis.imaging.film import film_name
from analysis.measures.curves.angle import Angle
from analysis.measures.curves.coronal import LAST, MIN_CURVE_DEG
from analysis.measures.curves.sagittal import BOTTOM, REGIONS, SAGITTAL_CURVES, TOP
from analysis.measures.films.balance import hips_px
from analysis.measures.films.column import FilmColumn
from analysis.measures.films.curves import first_level_of_curves
from analysis.measures.films.rows import Balance, FilmFacts
from analysis.measures.findings import Finding
from analysis.workflows.films.result import FilmsResult
from analysis.workflows.tables import ANGLES, BALANCE, DISCS, SEGMENTS

ANGLE_COLOURS = ("#ffbe3c", "#ff96e6")
BALANCE_COLOUR = "#00dcff"
FLAGGED_COLOUR = "#ff7b7b"
PLAIN_COLOUR = "#ffffff"
# In body widths: half the length of an endplate's line, and how far beside a body its figures begin.
LINE_REACH = 1.5
LABEL_OFFSET = 0.75


@dataclass(frozen=True)
class Drawing:
    """Lines (lines, 2, 2), and a text whose left end is at `text_at_px`."""

    lines_px: list
    text: str
    text_at_px: list
    colour: str


def film_title(facts: FilmFacts) -> str:
    """Name a film by its number and by what it shows, as in "Film 2: lateral, flexion"."""
    words = ", ".join(filter(None, (facts.view, facts.posture, facts.bend)))
    return f"{film_name(facts.frame).capitalize()}: {words or 'not measured'}"


def drawings_on(frame: int, result: FilmsResult) -> list[Drawing]:
    """Give one film's angles, its slips, the movement of its segments and its lines of balance."""
    if (column := result.columns.get(frame)) is None:
        return []
    angles = [angle for angle in result.rows_of(ANGLES) if angle.frame == frame and _is_worth_drawing(angle)]
    drawings = [_of_an_angle(column, angle, colour) for angle, colour in zip(angles, cycle(ANGLE_COLOURS))]
    drawings += _of_the_segments(column, result)
    for balance in result.rows_of(BALANCE):
        if balance.frame == frame:
            drawings += _of_the_balance(column, balance)
    return drawings


def _is_worth_drawing(angle: Angle) -> bool:
    if angle.plane == "sagittal":
        return not angle.at_least or angle.region != "thoracic"
    return angle.angle_deg >= MIN_CURVE_DEG


def _of_an_angle(column: FilmColumn, angle: Angle, colour: str) -> Drawing:
    reach = (first_level_of_curves(column), LAST)
    if angle.plane == "sagittal":
        reach = next((region.upper, region.lower) for region in REGIONS if region.name == angle.region)
    stance = column.stance.between(*reach, LEVELS)
    tilts = np.radians(stance.tilts_deg(column.axis)[0])
    ends = [
        (angle.upper_level, BOTTOM if angle.upper_level == "C2" else TOP),
        (angle.lower_level, TOP if angle.lower_level == "S1" else BOTTOM),
    ]
    lines_px = []
    for level, plate in ends:
        corners = column.corners_of(level)[plate]
        tilt = tilts[stance.levels.index(level), plate]
        step = LINE_REACH * np.linalg.norm(corners[1] - corners[0]) * np.array([np.cos(tilt), -np.sin(tilt)])
        lines_px.append(column.to_picture(corners.mean(axis=0) + np.array([-step, step])).tolist())
    name = SAGITTAL_CURVES[angle.region or ""].split()[-1] if angle.plane == "sagittal" else angle.side or ""
    size = f"{'≥ ' if angle.at_least and angle.plane == 'coronal' else ''}{angle.angle_deg:.0f}°"
    middle = (column.levels.index(angle.upper_level) + column.levels.index(angle.lower_level)) // 2
    text = f"{name.capitalize()} {size}, {angle.upper_level}-{angle.lower_level}".strip()
    return Drawing(lines_px, text, _beside(column, middle, column.boxes[middle].pose[:2]), colour)


def _of_the_segments(column: FilmColumn, result: FilmsResult) -> Iterator[Drawing]:
    discs = {one.segment: one for one in result.rows_of(DISCS) if one.frame == column.frame}
    is_registered = column.frame in result.alignments
    moves = {one.segment: one for one in result.rows_of(SEGMENTS) if is_registered and one.view == column.view}
    for place, (upper, lower) in enumerate(zip(column.boxes, column.boxes[1:], strict=False)):
        disc = discs.get(f"{upper.level}-{lower.level}")
        move = moves.get(f"{upper.level}-{lower.level}")
        words = []
        if move and move.rotation_range_deg is not None and column.view == "lateral":
            mm = move.translation_range_mm
            slide = f"{move.translation_range_pct:.0f}%" if mm is None else f"{mm:.1f} mm"
            words.append(f"turns {move.rotation_range_deg:.1f}°, slides {slide}")
        if disc and disc.finding == Finding.FLAGGED:
            words.append(f"slip {disc.slip_pct:.0f}%")
        if words:
            is_flagged = any(one and one.finding == Finding.FLAGGED for one in (disc, move))
            at_px = _beside(column, place, (upper.pose[:2] + lower.pose[:2]) / 2)
            yield Drawing([], "; ".join(words), at_px, FLAGGED_COLOUR if is_flagged else PLAIN_COLOUR)


def _of_the_balance(column: FilmColumn, balance: Balance) -> Iterator[Drawing]:
    sacrum = column.corners_of("S1")[0]
    if balance.pelvic_incidence_deg is not None:
        hips = hips_px(column)
        lines_px = [
            [hips.mean(axis=0).tolist(), column.to_picture(sacrum.mean(axis=0)).tolist()],
            hips[[0, -1]].tolist(),
        ]
        text = f"Incidence {balance.pelvic_incidence_deg:.0f}°"
        yield Drawing(lines_px, text, _beside(column, -1, hips.mean(axis=0)), BALANCE_COLOUR)
    offset_mm = balance.sagittal_axis_mm if column.view == "lateral" else balance.coronal_balance_mm
    if offset_mm is not None:
        top = column.corners_of("C7").mean(axis=(0, 1))
        end = sacrum[1] if column.view == "lateral" else sacrum.mean(axis=0)
        foot = [top[0], end[1]]
        lines_px = column.to_picture(np.array([[top, foot], [foot, end]])).tolist()
        yield Drawing(
            lines_px, f"Plumb line {offset_mm:.0f} mm", _beside(column, -1, column.boxes[-1].pose[:2]), BALANCE_COLOUR
        )


def _beside(column: FilmColumn, place: int, point_px: np.ndarray) -> list:
    return (point_px + np.array([LABEL_OFFSET * column.boxes[place].width_px, 0])).tolist()
