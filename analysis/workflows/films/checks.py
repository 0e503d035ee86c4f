"""Refusing marks and options that cannot be of a study's films, before anything is stored or computed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from analysis.errors import InputError
from analysis.geometry.boxes import Box
from analysis.imaging.film import film_name
from analysis.marking.checks.marks import checked_marks
from analysis.workflows.options import FilmOptions
from analysis.workflows.track.checks import plausible_calibration


def check_request(shapes_yx: Sequence[tuple[int, ...]], boxes: Sequence[Box], options: FilmOptions) -> None:
    """Refuse options that make no sense, and marks that fit neither films of those shapes nor a spine."""
    options.check(len(shapes_yx))
    if beyond := [box.frame for box in boxes if box.frame >= len(shapes_yx)]:
        raise InputError(
            f"A box is on frame {beyond[0]}, and the last film is frame {len(shapes_yx) - 1}. "
            "A film's frame is its place among the films, counted from 0."
        )
    for frame, (rows, columns) in enumerate(shapes_yx):
        if not (own := [box for box in boxes if box.frame == frame]):
            continue
        with about_film(frame):
            if len(own) < 2:
                raise InputError("One vertebra gives no measure. Mark at least two, or none to have them found.")
            for box in own:
                if not np.all((box.pose[:2] >= 0) & (box.pose[:2] < (columns, rows))):
                    raise InputError(f"{box.level} lies outside the picture, which is {columns} × {rows} px.")
            stated = options.stated_of(frame)
            plausible_calibration(checked_marks(own, upside_down=stated.upside_down), stated, None)


@contextmanager
def about_film(frame: int) -> Iterator[None]:
    """Say which film a refusal within the block is of."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{film_name(frame).capitalize()}: {error}") from error
