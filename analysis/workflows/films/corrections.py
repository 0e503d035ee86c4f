"""A reader's corrections of measured films. After each they are measured again, with no need for the finder."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, replace
from functools import lru_cache
from typing import Any

from analysis.errors import InputError
from analysis.geometry.boxes import Box, in_order
from analysis.imaging.archive import read_archive
from analysis.imaging.film import Film, film_name
from analysis.marking.checks.marks import checked_marks
from analysis.measures.motion.criteria import criteria_of
from analysis.workflows.films.checks import check_request
from analysis.workflows.films.edits import MARK_EDITS, edited_marks, in_present_names
from analysis.workflows.films.marked import MarkedFilm
from analysis.workflows.films.measuring import measure_films
from analysis.workflows.films.stored import for_the_store, load_films
from analysis.workflows.kinds import Correction
from analysis.workflows.options import FilmOptions, Stated
from analysis.workflows.records.stored_run import StoredRun
from db.blobs import Blobs

OF_THE_STUDY = {"criteria", "fused"}
OF_A_FILM = {field.name for field in fields(Stated)}
STATED_WORDS = {"anterior": "facing", "left": "patient's left", "pixel_mm": "pixel size", "is_bent": "bending"}


def corrected(stored: StoredRun, edit: FilmOptions | Mapping[str, Any], seen: StoredRun) -> Correction | None:
    """Apply other options, or one edit, to a run. Its levels are taken as they were named in the run that was seen."""
    before = load_films(stored)
    count = len(before.marked)
    options = before.options
    marks = before.marks
    change = ""
    if isinstance(edit, FilmOptions):
        options = edit
    elif edit.get("frame", 0) not in range(count):
        raise InputError(f"The films of this study are the frames 0 to {count - 1}.")
    elif edit.keys() & MARK_EDITS:
        marks, change = edited_marks(before, in_present_names(edit, load_films(seen), before))
    else:
        options = _restated(stored, options, edit, count)
    by_hand = in_order(marks) != in_order(before.marks)
    if not by_hand and not (change := describe_options_change(before.options, options, count)):
        return None
    films = _films(stored.store.blobs, tuple(image.blob for image in stored.study.images))
    check_request([film.pixels.shape for film in films], marks, options)
    marked = [_remarked(film, frame, marks, options) for frame, film in enumerate(before.marked)]
    result = measure_films(films, marked, options, model_version=before.model_version)
    return Correction(for_the_store(result), asdict(options), change, by_hand, marks=in_order(result.marks))


def describe_options_change(before: FilmOptions, after: FilmOptions, film_count: int) -> str:
    """Say which options differ, as in "Film 2: posture standing". Nothing changed gives ""."""
    phrases = []
    for frame in range(film_count):
        old = vars(before.stated_of(frame))
        words = [
            f"{STATED_WORDS.get(name, name.replace('_', ' '))} {_spelt(value)}"
            for name, value in vars(after.stated_of(frame)).items()
            if value != old[name]
        ]
        phrases += [f"{film_name(frame).capitalize()}: {', '.join(words)}"] if words else []
    if before.criteria != after.criteria:
        phrases.append(f"Criteria of {criteria_of(after.criteria).name}")
    if before.fused != after.fused:
        phrases.append(f"Fused at {', '.join(after.fused) or 'no level'}")
    return "; ".join(phrases)


def _spelt(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.4g} mm" if isinstance(value, int | float) else str(value or "not stated")


def _restated(stored: StoredRun, options: FilmOptions, edit: Mapping[str, Any], count: int) -> FilmOptions:
    """With no `frame`, a pixel size is the first film's, and the rest holds for them all."""
    if unknown := edit.keys() - {"frame", *OF_THE_STUDY, *OF_A_FILM}:
        raise InputError(f"Films have no correction '{min(unknown)[:40]}'.")
    said = {name: edit[name] for name in edit.keys() & OF_A_FILM}
    changes = {edit.get("frame", 0): {"scale": "auto"} | said if "pixel_mm" in said else said}
    if "frame" not in edit:
        changes |= {frame: {name: said[name] for name in said.keys() - {"pixel_mm"}} for frame in range(1, count)}
    of_the_study = stored.kind.stated_options(stored.store, {name: edit[name] for name in edit.keys() & OF_THE_STUDY})
    return replace(options.restated(count, changes), **of_the_study)


def _remarked(film: MarkedFilm, frame: int, marks: Sequence[Box], options: FilmOptions) -> MarkedFilm:
    own = [box for box in marks if box.frame == frame]
    boxes = tuple(checked_marks(own, upside_down=options.stated_of(frame).upside_down))
    keeps_its_names = [box.level for box in boxes] == [box.level for box in film.boxes]
    return replace(film, boxes=boxes, dispute=film.dispute if keeps_its_names else None)


@lru_cache(maxsize=1)
def _films(blobs: Blobs, names: tuple[str, ...]) -> list[Film]:
    """Corrections come in runs on one study, so the last one's films stay open."""
    films = []
    for name in names:
        with blobs.open(name) as file:
            films.append(read_archive(file, Film))
    return films
