"""From marked films to their measures and findings. Nothing here needs the finder, so it is quick to do again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from analysis.imaging.film import Film, film_name
from analysis.imaging.image import Calibration
from analysis.measures.films.balance import film_balance
from analysis.measures.films.column import FilmColumn
from analysis.measures.films.curves import film_angles
from analysis.measures.films.discs import film_bodies, film_discs
from analysis.measures.films.rows import FilmFacts
from analysis.measures.motion.rows import SegmentMeasures
from analysis.tracking.films.film_set import FilmSet, register_films, single_film
from analysis.workflows.films.checks import about_film
from analysis.workflows.films.marked import MarkedFilm
from analysis.workflows.films.movement import NEUTRAL, Movement, measure_movement, with_shared_facts
from analysis.workflows.films.orientation import UNKNOWN_FACING, UNKNOWN_LEFT, Reading, reading_of, turned_side
from analysis.workflows.films.result import Alignment, FilmsResult
from analysis.workflows.options import FilmOptions
from analysis.workflows.tables import ANGLES, BALANCE, DISCS, FILMS, HEIGHTS, MEASURES, SEGMENTS, ResultTable
from analysis.workflows.track.remarks import doubts_about, unmeasured_fusions, who_marked

OTHER_BONES = (
    "It could not be matched with {}, so no movement is measured between them. Check that both are this patient's."
)
NO_SCALE = "The pixel size is unknown, so there are no millimetres."
NO_POSTURE = "The posture is unknown, so no range for standing applies, and no other visit is compared."
LYING = "Lying down, a scoliosis reads about 10° less than standing, so a small angle rules none out."


def measure_films(
    films: Sequence[Film], marked: Sequence[MarkedFilm], options: FilmOptions, *, model_version: str
) -> FilmsResult:
    """Register the films of each view with each other, and measure and judge each film and the movement."""
    readings = []
    for frame, (film, one) in enumerate(zip(films, marked, strict=True)):
        with about_film(frame):
            readings.append(reading_of(film, frame, one, options.stated_of(frame)))
    columns = {frame: reading.column for frame, reading in enumerate(readings) if reading.column}
    film_sets = {view: found for view in ("lateral", "frontal") if (found := _set_of(view, films, columns))}
    movements = {}
    for view, film_set in film_sets.items():
        columns |= with_shared_facts(film_set, columns)
        movements[view] = measure_movement(film_set, columns, options)
    bends = {frame: bend for movement in movements.values() for frame, bend in movement.bends.items()}
    for frame, bend in bends.items():
        if bend != NEUTRAL and options.stated_of(frame).is_bent is None:
            columns[frame] = replace(columns[frame], is_bent=True)

    facts = [_facts(frame, reading, columns.get(frame), bends.get(frame)) for frame, reading in enumerate(readings)]
    rows: dict[ResultTable, Sequence[Any]] = {FILMS: facts, **_of_each_film(columns), **_of_the_movement(movements)}
    marked = [replace(one, boxes=columns[frame].boxes) if frame in columns else one for frame, one in enumerate(marked)]
    by_film = [_warnings(frame, reading, columns.get(frame), film_sets) for frame, reading in enumerate(readings)]
    warnings = [*_said_once(by_film), *filter(None, [unmeasured_fusions(options.fused, rows.get(SEGMENTS, ()))])]
    remarks = [_remarks(film, columns.get(frame)) for frame, film in enumerate(films)]
    return FilmsResult(
        rows=rows,
        notes=(*warnings, *_said_once(remarks)),
        model_version=model_version,
        calibration=_main_calibration(readings),
        directed=any(column.anterior for column in columns.values()),
        marked=marked,
        columns=columns,
        alignments={frame: one for film_set in film_sets.values() for frame, one in _alignments(film_set).items()},
        options=options,
        warnings=tuple(warnings),
    )


def _set_of(view: str, films: Sequence[Film], columns: Mapping[int, FilmColumn]) -> FilmSet | None:
    boxes = {frame: column.boxes for frame, column in columns.items() if column.view == view}
    if len(boxes) > 1:
        return register_films({frame: films[frame].pixels for frame in boxes}, boxes)
    return single_film(*boxes.values()) if boxes else None


def _of_each_film(columns: Mapping[int, FilmColumn]) -> dict[ResultTable, Sequence[Any]]:
    rows: dict[ResultTable, list[Any]] = {ANGLES: []}
    for frame, column in columns.items():
        angles = film_angles(column)
        rows[ANGLES] += angles
        if column.view == "lateral":
            rows.setdefault(DISCS, []).extend(film_discs(column))
            rows.setdefault(HEIGHTS, []).extend(film_bodies(column))
        with about_film(frame):
            if balance := film_balance(column, angles):
                rows.setdefault(BALANCE, []).append(balance)
    return dict(rows)


def _of_the_movement(movements: Mapping[str, Movement]) -> dict[ResultTable, Sequence[Any]]:
    """A segment has one row of measures. It is the lateral films', with only the side-bending from the frontal ones."""
    segments = [one for movement in movements.values() for one in movement.segments]
    measures = {one.segment: one for one in movements["lateral"].measures} if "lateral" in movements else {}
    for one in movements["frontal"].measures if "frontal" in movements else ():
        if one.bend_left_deg is not None:
            row = measures.get(one.segment) or SegmentMeasures(one.segment, one.corners_marked)
            measures[one.segment] = replace(row, bend_left_deg=one.bend_left_deg, bend_right_deg=one.bend_right_deg)
    tables: dict[ResultTable, Sequence[Any]] = {SEGMENTS: segments, MEASURES: list(measures.values())}
    return {table: rows for table, rows in tables.items() if rows}


def _facts(frame: int, reading: Reading, column: FilmColumn | None, bend: str | None) -> FilmFacts:
    source = reading.calibration.source if reading.calibration else None
    if column is None:
        pixel_mm = reading.calibration.pixel_mm if reading.calibration else None
        return FilmFacts(frame, pixel_mm=pixel_mm, scale_source=source)
    if column.is_bent != (bend not in (None, NEUTRAL)):
        bend = "bending" if column.is_bent else NEUTRAL
    return FilmFacts(
        frame=frame,
        view=column.view,
        posture=column.posture,
        bend=bend,
        anterior=turned_side(column.anterior, column.turn_deg),
        left=turned_side(column.left, column.turn_deg),
        pixel_mm=column.pixel_mm,
        scale_source=source or ("carried over from another film" if column.pixel_mm else None),
        levels=f"{column.levels[0]} to {column.levels[-1]}",
        level_certain=column.names_are_certain,
    )


def _warnings(frame: int, reading: Reading, column: FilmColumn | None, film_sets: Mapping[str, FilmSet]) -> list[str]:
    if column is None:
        return list(reading.warnings)
    # Another film of the set may have shown the side.
    settled = (UNKNOWN_FACING, UNKNOWN_LEFT) if column.anterior or column.left else ()
    warnings = [*(one for one in reading.warnings if one not in settled), *doubts_about(column.boxes)]
    film_set = film_sets[column.view]
    if frame not in film_set.placements:
        warnings.append(OTHER_BONES.format(film_name(film_set.reference)))
    return warnings


def _remarks(film: Film, column: FilmColumn | None) -> list[str]:
    if column is None:
        return list(film.notes)
    remarks = [who_marked(column.boxes), *film.notes, None if column.pixel_mm else NO_SCALE]
    if not column.is_bent:
        remarks.append(None if column.posture else NO_POSTURE)
        remarks.append(LYING if (column.view, column.posture) == ("frontal", "lying") else None)
    return list(filter(None, remarks))


def _said_once(sentences_by_film: Sequence[Sequence[str]]) -> list[str]:
    """Put each sentence once, after the names of its films unless it is of them all."""
    frames: dict[str, list[int]] = {}
    for frame, sentences in enumerate(sentences_by_film):
        for sentence in sentences:
            frames.setdefault(sentence, []).append(frame)
    return [
        sentence
        if len(some) == len(sentences_by_film)
        else f"{', '.join(map(film_name, some)).capitalize()}: {sentence}"
        for sentence, some in frames.items()
    ]


def _main_calibration(readings: Sequence[Reading]) -> Calibration | None:
    """Most millimetres are a lateral film's, so cohorts pool a study by where that one's scale came from."""
    ordered = sorted(readings, key=lambda reading: not (reading.column and reading.column.view == "lateral"))
    return next(filter(None, (reading.calibration for reading in ordered)), None)


def _alignments(film_set: FilmSet) -> dict[int, Alignment]:
    return {
        frame: Alignment(
            film_set.reference, one.scale, one.is_mirrored, {level: pose.tolist() for level, pose in one.poses.items()}
        )
        for frame, one in film_set.placements.items()
        if len(film_set.placements) > 1
    }
