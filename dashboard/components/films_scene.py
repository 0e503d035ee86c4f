"""Measured films, as the viewer shows them."""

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
from dashboard.components.scene import Reel, Scene


def films_scene(stored: StoredRun, result: FilmsResult) -> Scene:
    """Give each film's marks and drawings, with the pictures to follow."""
    images = stored.study.images
    films = []
    for facts, image, marked in zip(result.rows_of(FILMS), images, result.marked, strict=True):
        column = result.columns.get(facts.frame)
        alignment = result.alignments.get(facts.frame)
        films.append(
            {
                "title": film_title(facts),
                "size": [image.columns, image.rows],
                "marks": [_mark(box) for box in marked.boxes],
                "drawings": [asdict(drawing) for drawing in drawings_on(facts.frame, result)],
                "alignment": alignment and asdict(alignment),
                "takesHips": result.takes_hips(facts.frame),
                "hips": (hips_px(column) if column else np.empty(0)).tolist(),
            }
        )
    reel = Reel(
        " ".join(image.blob for image in images),
        len(images),
        lambda part: [film_picture(stored.store, images[frame]) for frame in part],
    )
    return Scene("films", {"films": films, "colours": LEVEL_COLOURS}, reel)


def _mark(box: Box) -> dict[str, Any]:
    corners_px = local_to_image(box.pose, box.outline_px)
    return {"level": box.level, "corners": corners_px.tolist(), "isCertain": box.level_certain}
