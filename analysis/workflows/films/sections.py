"""Measured films as a reader wants them, for pages and reports."""

from collections.abc import Mapping, Sequence

from analysis.measures.catalogue import UNKNOWN, labelled, measures_of, shown
from analysis.measures.curves.angle import Angle
from analysis.measures.curves.criteria import OF_STANDING_FILMS, SCOLIOSIS_DEG
from analysis.measures.curves.sagittal import SAGITTAL_CURVES
from analysis.measures.films.rows import Balance
from analysis.measures.findings import NOT_JUDGED
from analysis.workflows.ct.sections import angle_text
from analysis.workflows.films.result import FilmsResult
from analysis.workflows.kinds import Section
from analysis.workflows.tables import ANGLES, BALANCE, DISCS, FILMS, HEIGHTS, MEASURES, SEGMENTS
from analysis.workflows.track.sections import criteria_text, measures_section, segment_cells

MEASURES_NOTE = (
    "Flexion and extension are from the neutral film, and need one. Disc height is on that film, or else in extension. "
    "The centre of rotation is from the lower body's centre, in % of its depth."
)
DISCS_NOTE = "A slip is forwards where positive. Automatic corners give a grade from 15%, and a reader's from 5%."
BALANCE_NOTE = (
    "The film's own vertical is taken as true. Standing, the limits are 10° for incidence less lordosis, 40 mm for the "
    "sagittal vertical axis and 20 mm for coronal balance. Incidence and tilt need the femoral heads."
)


def all_sections(result: FilmsResult) -> list[Section]:
    """Give each table that has rows, the one that the films were most likely taken for first."""
    sections = [
        movement_section(result, "lateral"),
        curves_section(result),
        balance_section(result),
        discs_section(result),
        movement_section(result, "frontal"),
        measures_section(result.rows_of(MEASURES) if result.rows_of(SEGMENTS) else (), MEASURES_NOTE),
        heights_section(result),
        films_section(result),
    ]
    return [section for section in sections if section.rows]


def movement_section(result: FilmsResult, view: str) -> Section:
    """Give a row for each segment that two films of that view show."""
    segments = [one for one in result.rows_of(SEGMENTS) if one.view == view]
    hidden = ("Frames tracked", *(("Finding", "Why") if view == "frontal" else ()))
    rows = [{name: cell for name, cell in segment_cells(one).items() if name not in hidden} for one in segments]
    if view == "frontal":
        return Section("Side-bending", _without_empty_columns(rows), "No criteria cover side-bending.")
    return Section(
        "Flexion and extension", _without_empty_columns(rows), criteria_text(result.options.criteria, segments)
    )


def curves_section(result: FilmsResult) -> Section:
    """Give a row for each Cobb angle."""
    ranges = " and ".join(
        f"{low:g}-{high:g}° for {SAGITTAL_CURVES[region].lower()}"
        for region, (low, high) in OF_STANDING_FILMS.sagittal_deg.items()
    )
    note = f"A Cobb angle over {SCOLIOSIS_DEG:g}° is a scoliosis. Standing, the ranges are {ranges}."
    rows = [_film_cell(result, angle.frame or 0) | _angle_cells(angle) for angle in result.rows_of(ANGLES)]
    return Section("Curves", _without_empty_columns(rows), f"{note} ± is one standard error.")


def balance_section(result: FilmsResult) -> Section:
    """Give a row for each film that shows the sacrum."""
    names = [name for name in measures_of(Balance) if name not in ("frame", "finding", "reason", "is_judged")]
    rows = []
    for one in result.rows_of(BALANCE):
        verdict = {"Finding": shown(one, "finding") if one.is_judged else NOT_JUDGED, "Why": one.reason}
        rows.append(_film_cell(result, one.frame) | labelled(one, *names) | verdict)
    return Section("Balance", _without_empty_columns(rows), BALANCE_NOTE)


def discs_section(result: FilmsResult) -> Section:
    """Give a row for each disc on each lateral film."""
    names = [name for name in DISCS.measures if name != "frame"]
    rows = [_film_cell(result, one.frame) | labelled(one, *names) for one in result.rows_of(DISCS)]
    return Section("Discs and slip", _without_empty_columns(rows), DISCS_NOTE)


def heights_section(result: FilmsResult) -> Section:
    """Give a row for each body. Registered films share their outlines, so only the first of them is listed."""
    repeats = sorted(frame for frame in result.alignments if result.columns[frame].view == "lateral")[1:]
    names = [name for name in HEIGHTS.measures if name != "frame"]
    bodies = [one for one in result.rows_of(HEIGHTS) if one.frame not in repeats]
    rows = [_film_cell(result, one.frame) | labelled(one, *names) for one in bodies]
    return Section("Body heights", _without_empty_columns(rows), "Between the corners. They give no fracture grade.")


def films_section(result: FilmsResult) -> Section:
    """Give a row for each film, with how it was read."""
    names = ("view", "posture", "bend", "anterior", "left", "pixel_mm", "scale_source", "levels")
    rows = [{"Film": one.frame + 1} | labelled(one, *names) for one in result.rows_of(FILMS)]
    return Section("Films", _without_empty_columns(rows), "The facing and the patient's left are sides of the picture.")


def curve_name(angle: Angle) -> str:
    """Name a curve as a report does, such as "Right thoracic" or "Lumbar lordosis"."""
    if angle.plane == "sagittal":
        return SAGITTAL_CURVES[angle.region or ""]
    return " ".join(filter(None, (angle.side, angle.region))).capitalize() or "Straight"


def _angle_cells(angle: Angle) -> dict[str, object]:
    return {
        "Curve": curve_name(angle),
        "Levels": angle.levels,
        **labelled(angle, "apex_level"),
        "Cobb angle": angle_text(angle),
        "Finding": shown(angle, "finding") if angle.criteria else NOT_JUDGED,
        **labelled(angle, "reason"),
    }


def _film_cell(result: FilmsResult, frame: int) -> dict[str, object]:
    facts = result.rows_of(FILMS)
    return {"Film": ", ".join(filter(None, (str(frame + 1), facts[frame].bend)))} if len(facts) > 1 else {}


def _without_empty_columns(rows: Sequence[Mapping[str, object]]) -> list[dict[str, object]]:
    filled = {name for row in rows for name, cell in row.items() if cell != UNKNOWN}
    return [{name: cell for name, cell in row.items() if name in filled} for row in rows]
