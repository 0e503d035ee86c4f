"""Showing measured films, blinking between them, and taking a reader's corrections."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from analysis.geometry.boxes import Box
from analysis.geometry.poses import local_to_image
from analysis.measures.films.balance import hips_px
from analysis.workflows.films.drawings import drawings_on, film_title
from analysis.workflows.films.result import FilmsResult
from analysis.workflows.records.stored_run import StoredRun
from analysis.workflows.report.colours import LEVEL_COLOURS
from analysis.workflows.report.pictures import film_picture
from analysis.workflows.tables import FILMS
from dashboard.editing import corrections_made_in


def show_films(stored: StoredRun, result: FilmsResult, *, may_edit: bool) -> list[tuple[int, Mapping[str, Any]]]:
    """Draw the viewer, and give the corrections made in it that are new, each with the run it was made on."""
    films = []
    for facts, image, marked in zip(result.rows_of(FILMS), stored.study.images, result.marked, strict=True):
        column = result.columns.get(facts.frame)
        alignment = result.alignments.get(facts.frame)
        films.append(
            {
                "title": film_title(facts),
                "picture": film_picture(stored.store, image),
                "size": [image.columns, image.rows],
                "marks": [_mark(box) for box in marked.boxes],
                "drawings": [asdict(drawing) for drawing in drawings_on(facts.frame, result)],
                "alignment": alignment and asdict(alignment),
                "takesHips": result.takes_hips(facts.frame),
                "hips": (hips_px(column) if column else np.empty(0)).tolist(),
            }
        )
    data = {"films": films, "colours": LEVEL_COLOURS, "mayEdit": may_edit}
    return corrections_made_in("film_viewer", data, stored.run)


def _mark(box: Box) -> dict[str, Any]:
    corners_px = local_to_image(box.pose, box.outline_px)
    return {"level": box.level, "corners": corners_px.tolist(), "isCertain": box.level_certain}
