"""Keeping measured films in the store, and reading them back."""

import json
from dataclasses import asdict, replace

from analysis.measures.films.column import FilmColumn
from analysis.workflows.films.marked import MarkedFilm
from analysis.workflows.films.result import Alignment, FilmsResult
from analysis.workflows.records.stored_run import StoredRun

FILMS_FILE = "films.json"


def for_the_store(result: FilmsResult) -> FilmsResult:
    """Add the file from which the result can be made again. It holds no pixels, which may yet be blanked."""
    about = {
        "marked": [asdict(film) for film in result.marked],
        "columns": [asdict(replace(column, boxes=())) for column in result.columns.values()],
        "alignments": {frame: asdict(alignment) for frame, alignment in result.alignments.items()},
        "warnings": result.warnings,
    }
    return replace(result, files={FILMS_FILE: json.dumps(about).encode()})


def load_films(stored: StoredRun) -> FilmsResult:
    """Give a finished run's result again."""
    about = json.loads(stored.files[FILMS_FILE])
    marked = [MarkedFilm.from_stored(fields) for fields in about["marked"]]
    return FilmsResult(
        **stored.common_fields(),
        marked=marked,
        columns={one["frame"]: FilmColumn(**one | {"boxes": marked[one["frame"]].boxes}) for one in about["columns"]},
        alignments={int(frame): Alignment(**fields) for frame, fields in about["alignments"].items()},
        options=stored.options,
        warnings=tuple(about["warnings"]),
    )
