"""How a film shows the patient: by the user's word, the picture and the header. A plain contradiction is said."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from analysis.geometry.boxes import Box
from analysis.geometry.levels import LEVELS
from analysis.imaging.film import Film
from analysis.imaging.image import Calibration
from analysis.marking.found import Aspect
from analysis.measures.films.column import FilmColumn, turn_of
from analysis.measures.motion.segments import OTHER_SIDE, Side, View
from analysis.workflows.films.marked import MarkedFilm
from analysis.workflows.options import Stated
from analysis.workflows.track.checks import plausible_calibration

NO_SPINE = "No spine could be seen surely, so it is not measured. If it shows one, mark the vertebrae."
UNKNOWN_VIEW = "It does not show surely whether it is frontal or lateral, so it is not measured. State its view."
UNKNOWN_FACING = "The way that the patient faces is unknown, so lordosis and slip are left out. State it."
UNKNOWN_LEFT = "No header, marker or heart shows which side is the patient's left. State it to have the sides."
# Marks end too early where they end at one of these levels, and the film has room for this many more bodies.
UNMARKED_BODIES = 2.5
MID_SPINE = LEVELS[LEVELS.index("T4") : LEVELS.index("L3")]
EARLY_ENDS = {
    ("frontal", "above"): MID_SPINE,
    ("frontal", "below"): MID_SPINE,
    ("lateral", "below"): ("L3", "L4", "L5"),
}
# Where the patient faces, and where their left is, by the direction that the header puts at the picture's right.
HEADER_ANTERIOR: dict[str | None, Side] = {"A": "right", "P": "left"}
HEADER_LEFT: dict[str | None, Side] = {"L": "right", "R": "left"}


@dataclass(frozen=True)
class Reading:
    """A film as it is to be measured, or with no column as it cannot be. `warnings` are for the reader."""

    column: FilmColumn | None
    calibration: Calibration | None
    warnings: tuple[str, ...]


def reading_of(film: Film, frame: int, marked: MarkedFilm, stated: Stated) -> Reading:
    """Settle a film's view, sides, posture and scale."""
    if not marked.boxes:
        return Reading(None, stated.calibration(film.calibration), (NO_SPINE,))
    calibration, scale_warning = plausible_calibration(marked.boxes, stated, film.calibration)
    seen = marked.aspect or Aspect(None, None, stated.upside_down)
    view, view_warning = _view(film, seen, stated)
    if view is None:
        return Reading(None, calibration, (UNKNOWN_VIEW,))
    turn_deg = turn_of(marked.boxes)
    anterior = left = None
    if view == "lateral":
        stated_side = turned_side(stated.anterior, turn_deg)
        header_side = turned_side(HEADER_ANTERIOR.get(film.rightwards), turn_deg)
        anterior, side_warning = _anterior(stated_side, seen.anterior, header_side)
    else:
        stated_side = turned_side(stated.left, turn_deg)
        header_side = turned_side(HEADER_LEFT.get(film.rightwards), turn_deg)
        left, side_warning = _left(stated_side, {"header": header_side, "marker": marked.marker, "heart": marked.heart})
    breaks = list(_breaks_off(marked.boxes, view, film))
    column = FilmColumn(
        frame=frame,
        boxes=marked.boxes,
        view=view,
        posture=stated.posture or film.posture,  # type: ignore[arg-type]
        anterior=anterior,
        left=left,
        pixel_mm=calibration.pixel_mm if calibration else None,
        is_bent=film.is_bent if stated.is_bent is None else stated.is_bent,
        breaks_off=bool(breaks),
    )
    warnings = (marked.dispute, view_warning, side_warning, scale_warning, *breaks)
    return Reading(column, calibration, tuple(filter(None, warnings)))


def turned_side(side: Side | None, turn_deg: float) -> Side | None:
    """Convert a side of the picture as it is shown to that side once it is head up, or back again."""
    if turn_deg % 180:
        return None
    return OTHER_SIDE[side] if turn_deg else side


def _breaks_off(boxes: Sequence[Box], view: View, film: Film) -> Iterator[str]:
    """Say where automatic marks end though the film shows more spine, at which a curve or a slip is common."""
    for end, inner, way in ((boxes[0], boxes[1], "above"), (boxes[-1], boxes[-2], "below")):
        further_px = end.pose[:2] + UNMARKED_BODIES * (end.pose[:2] - inner.pose[:2])
        goes_on = ((further_px > 0) & (further_px < film.pixels.shape[::-1])).all()
        if goes_on and end.source == "automatic" and end.level in EARLY_ENDS.get((view, way), ()):
            yield f"The spine could not be followed {way} {end.level}, so what lies there is not measured."


def _view(film: Film, seen: Aspect, stated: Stated) -> tuple[View | None, str | None]:
    said = stated.view or film.view or ("lateral" if stated.anterior and not seen.view else None)
    if seen.view and said not in (None, seen.view):
        source = "It is stated to be" if stated.view else "The header says that it is"
        return seen.view, f"{source} {said}, but the picture is plainly {seen.view}, and is measured so."
    return seen.view or said, None  # type: ignore[return-value]


def _anterior(stated: Side | None, seen: Side | None, header: Side | None) -> tuple[Side | None, str | None]:
    if stated and seen == OTHER_SIDE[stated]:
        return None, "The patient faces the other way than is stated. Lordosis and slip wait until that is corrected."
    side = stated or seen or header
    return side, None if side else UNKNOWN_FACING


def _left(stated: Side | None, signs: Mapping[str, Side | None]) -> tuple[Side | None, str | None]:
    """A heart can lie on the right, and a marker or a header can be wrong, so only a reader can settle a conflict."""
    sides = {sign: side for sign, side in signs.items() if side}
    if stated:
        against = [sign for sign, side in sides.items() if side != stated]
        return stated, f"By the {against[0]}, the patient's left is the other side than is stated." if against else None
    if len(set(sides.values())) > 1:
        return None, f"The {' and the '.join(sides)} disagree on which side is the patient's left. State it."
    return next(iter(sides.values()), None), None if sides else UNKNOWN_LEFT
