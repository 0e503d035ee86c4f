"""The kind of study that still films are. What needs torch is loaded late, so that pages need not wait for it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from analysis.imaging.box_table import options_by_frame
from analysis.imaging.film import Film, Radiographs, film_name
from analysis.marking.checks.column import is_upside_down
from analysis.measures.curves.criteria import OF_STANDING_FILMS
from analysis.measures.motion.criteria import criteria_of
from analysis.workflows.films import cohort
from analysis.workflows.films.checks import check_request
from analysis.workflows.films.corrections import corrected, describe_options_change
from analysis.workflows.films.impression import impression_of
from analysis.workflows.films.overview import marks_png, overview_png
from analysis.workflows.films.result import FilmsResult
from analysis.workflows.films.sections import all_sections
from analysis.workflows.films.stored import for_the_store, load_films
from analysis.workflows.kinds import Request, Section
from analysis.workflows.options import FilmOptions
from analysis.workflows.records.stored_run import StoredRun, read_pixels
from analysis.workflows.tables import ANGLES, BALANCE, DISCS, FILMS, HEIGHTS, MEASURES, SEGMENTS
from analysis.workflows.track.changes import describe_marks_change
from analysis.workflows.x_rays import XRayKind

if TYPE_CHECKING:
    from analysis.imaging.image import Image
    from analysis.progress import Progress
    from analysis.workflows.exchange.dicom_export import DicomContext
    from analysis.workflows.results import Result
    from db.tables import Run, Study


class FilmsKind(XRayKind):
    """The vertebrae are marked on each film and followed between films, and curves and movement are judged."""

    name = "films"
    title = "Radiographs"
    study_type = Radiographs
    image_type = Film
    tables = (FILMS, ANGLES, BALANCE, DISCS, HEIGHTS, SEGMENTS, MEASURES)
    options_type = FilmOptions
    report_title = "Spinal alignment and motion from radiographs"
    site_title = "Finding"
    counting_rule = (
        "A study counts for a site where a film shows all of it, and for a range or balance if it was taken standing."
    )
    thresholded = ("cobb_deg", "slip_pct", "translation_range_pct", "translation_range_mm", "rotation_range_deg")

    load = staticmethod(load_films)
    correct = staticmethod(corrected)  # type: ignore[assignment]
    impression = staticmethod(impression_of)  # type: ignore[assignment]
    cohort_measures = staticmethod(cohort.cohort_measures)
    measured = staticmethod(cohort.measured)
    findings = staticmethod(cohort.findings)

    def images_of(self, study: Radiographs) -> Sequence[Film]:
        """Give the films."""
        return study.films

    def study_from(self, images: Sequence[Image]) -> Radiographs:
        """Put the films together."""
        return Radiographs(tuple(images))  # type: ignore[arg-type]

    def describe(self, study: Radiographs) -> dict[str, str]:
        """Give each film's size, and what its header says."""
        lines = {"Kind": self.title}
        for frame, film in enumerate(study.films):
            size = f"{film.pixels.shape[1]} × {film.pixels.shape[0]} px"
            facts = (size, film.view, film.posture, str(film.calibration or "no scale in the file"))
            lines[film_name(frame).capitalize()] = ", ".join(filter(None, facts))
        return lines

    def options_beside_boxes(self, table: bytes) -> dict[str, Any]:
        """Read what a marks.csv says of each film."""
        each = options_by_frame(table)
        return {"each": each} if each else {}

    def options_again(self, run: Run, changes: Mapping[str, Any]) -> FilmOptions:
        """Keep all that was said of the films."""
        return self.options_from({**run.parameters, **changes})

    def check_request(self, study: Study, request: Request) -> None:
        """Refuse options that make no sense, and marks that fit neither the films nor a spine."""
        check_request([(image.rows, image.columns) for image in study.images], request.marks, request.options)

    def name_run(self, options: FilmOptions) -> str:
        """Name a run."""
        return "Measured"

    def describe_change(self, before: Request, after: Request) -> str:
        """Say which boxes and options differ."""
        film_count = 1 + max((box.frame for box in (*before.marks, *after.marks)), default=0)
        changes = (
            describe_marks_change(before.marks, after.marks, picture_name=film_name),
            describe_options_change(before.options, after.options, film_count),
        )
        return "; ".join(filter(None, changes))

    def criteria_of(self, parameters: Mapping[str, Any]) -> str:
        """Spell out the limits of instability and of the curves."""
        return f"{criteria_of(parameters['criteria'])}. {OF_STANDING_FILMS}"

    def analyse(self, study: Radiographs, request: Request, progress: Progress) -> Result:
        """Mark and measure the films."""
        from analysis.workflows.films.pipeline import analyse_films

        return for_the_store(
            analyse_films(study, request.marks, request.options, with_overview=False, progress=progress)
        )

    def completed_request(self, request: Request, result: Result) -> Request:
        """Add the marks that were found, and the way up that they show, so that a reader can start from them."""
        assert isinstance(result, FilmsResult)
        each = dict(request.options.each)
        for frame, film in enumerate(result.marked):
            if is_upside_down(film.boxes):
                each[str(frame)] = each.get(str(frame), {}) | {"upside_down": True}
        return replace(request, options=replace(request.options, each=each), marks=request.marks or result.marks)

    def sections(self, result: Result) -> list[Section]:
        """Give the tables that have rows."""
        assert isinstance(result, FilmsResult)
        return all_sections(result)

    def warnings(self, result: Result) -> list[str]:
        """List the doubts about the films and their marks."""
        assert isinstance(result, FilmsResult)
        return list(result.warnings)

    def picture(self, stored: StoredRun) -> bytes:
        """Draw the overview, from the films as they are stored now."""
        return overview_png([film.pixels for film in read_pixels(stored.store, stored.study).films], load_films(stored))

    def thumbnail(self, stored: StoredRun) -> bytes:
        """Draw the films small, with their marks."""
        return marks_png([film.pixels for film in read_pixels(stored.store, stored.study).films], load_films(stored))

    def dicom_results(self, stored: StoredRun, context: DicomContext) -> dict[str, Any]:
        """Give a structured report."""
        from analysis.workflows.films.dicom import dicom_results

        return dicom_results(load_films(stored), context)


RADIOGRAPHS = FilmsKind()
