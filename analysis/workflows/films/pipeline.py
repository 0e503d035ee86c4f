"""From films, with or without boxes, to curves, discs, balance and movement."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version

from analysis.errors import NoSpineSeen
from analysis.geometry.boxes import Box
from analysis.imaging.film import Radiographs
from analysis.networks.devices import choose_device
from analysis.networks.shipped import weights_version
from analysis.progress import Progress, unreported
from analysis.workflows.films.checks import about_film, check_request
from analysis.workflows.films.finding import mark_film
from analysis.workflows.films.measuring import measure_films
from analysis.workflows.films.overview import overview_png
from analysis.workflows.films.result import FilmsResult
from analysis.workflows.options import FilmOptions
from analysis.workflows.results import OVERVIEW_FILE


def analyse_films(
    study: Radiographs,
    boxes: Sequence[Box] = (),
    options: FilmOptions | None = None,
    *,
    with_overview: bool = True,
    progress: Progress = unreported,
) -> FilmsResult:
    """Measure and judge each film, and the movement between those of one view.

    On each film that has no boxes, the vertebrae, the view and the sides are found in the picture.
    """
    options = options or FilmOptions()
    check_request([film.pixels.shape for film in study.films], boxes, options)
    device = choose_device(options.device)
    marked = []
    for frame, film in enumerate(study.films):
        progress(frame / len(study.films))
        with about_film(frame):
            own = [box for box in boxes if box.frame == frame]
            marked.append(mark_film(film, frame, own, options.stated_of(frame), device))
    if not any(film.boxes for film in marked):
        raise NoSpineSeen
    model_version = f"{version('spinetrace')} films, finder {weights_version('finder')}"
    result = measure_films(study.films, marked, options, model_version=model_version)
    if not with_overview:
        return result
    return replace(result, files={OVERVIEW_FILE: overview_png([film.pixels for film in study.films], result)})
