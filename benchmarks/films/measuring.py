"""Measuring pictures as films with nothing stated, and keeping their overviews to be looked at."""

from analysis.errors import InputError
from analysis.imaging.film import Film, Radiographs
from analysis.workflows.films.overview import overview_png
from analysis.workflows.films.pipeline import analyse_films
from analysis.workflows.options import FilmOptions
from analysis.workflows.tables import ANGLES
from benchmarks.shared_data import BUILD


def measured(pictures, *, keep_as=None, **options):
    """The result, or None where the films are refused."""
    try:
        result = analyse_films(Radiographs(tuple(map(Film, pictures))), (), FilmOptions(**options), with_overview=False)
    except InputError:
        return None
    if keep_as:
        (BUILD / "films").mkdir(parents=True, exist_ok=True)
        (BUILD / "films" / f"{keep_as}.png").write_bytes(overview_png(pictures, result))
    return result


def curves_of(result):
    """The coronal curves, the largest first."""
    angles = [angle for angle in result.rows_of(ANGLES) if angle.plane == "coronal"] if result else []
    return sorted(angles, key=lambda angle: -angle.angle_deg)
