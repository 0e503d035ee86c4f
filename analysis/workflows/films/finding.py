"""The finder's part in measuring a film: marking one that has no boxes, and checking the boxes of one that has."""

from collections.abc import Sequence
from contextlib import suppress

import torch

from analysis.errors import InputError
from analysis.geometry.boxes import Box
from analysis.imaging.film import Film
from analysis.marking.checks.marks import checked_marks
from analysis.marking.checks.sight import check_boxes_hold_bodies, dispute_of_names, is_plain
from analysis.marking.finder import find_spine, load_finder
from analysis.marking.heart import side_of_the_heart
from analysis.marking.side_marker import left_by_the_marker
from analysis.workflows.films.marked import MarkedFilm
from analysis.workflows.options import Stated
from analysis.workflows.track.finding import marks_of

# A fainter body at the end of a column is behind the jaw or lost in glare, and its tilt would make a false curve.
MIN_END_CONFIDENCE = 0.4


def mark_film(film: Film, frame: int, boxes: Sequence[Box], stated: Stated, device: torch.device) -> MarkedFilm:
    """Give a film with the reader's boxes, or else with those that are found."""
    spine = find_spine(film.pixels, load_finder(device))
    marks = checked_marks(boxes, upside_down=stated.upside_down)
    if spine is None or (marks and not is_plain(spine)):
        return MarkedFilm(tuple(marks))
    dispute = None
    if marks:
        readers = [box for box in marks if box.source == "reader"]
        check_boxes_hold_bodies(readers, spine)
        dispute = dispute_of_names(readers, spine)
    else:
        # Where the bodies make no spine, this film alone is left unmarked.
        with suppress(InputError):
            marks = marks_of(spine.with_sure_ends(MIN_END_CONFIDENCE), frame)
    if spine.aspect.view != "frontal":
        return MarkedFilm(tuple(marks), spine.aspect, dispute=dispute)
    heart = side_of_the_heart(film.pixels, spine)
    return MarkedFilm(tuple(marks), spine.aspect, heart, left_by_the_marker(film.pixels, spine), dispute)
