"""The kind of study that a CT scan is. What needs torch is loaded late, so that pages need not wait for it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from analysis.errors import InputError
from analysis.imaging.tables.centres import AXES, Centres, parse_centres
from analysis.imaging.tables.writing import csv_bytes
from analysis.imaging.volume import Volume
from analysis.measures.bone import BONE_CRITERIA
from analysis.measures.curves.angle import BY_METHOD
from analysis.measures.curves.criteria import curve_criteria_of
from analysis.scoliosis.suitability import check_scan
from analysis.workflows.ct import cohort, sections
from analysis.workflows.ct.impression import impression_of, warnings_of
from analysis.workflows.ct.result import SpineResult, curve_through
from analysis.workflows.kinds import Correction, Request, Section, StudyKind
from analysis.workflows.options import CtOptions
from analysis.workflows.results import OVERVIEW_FILE, Result
from analysis.workflows.tables import ANGLES, DETECTION, PELVIS, VERTEBRAE, WINDOWS

if TYPE_CHECKING:
    from analysis.measures.catalogue import Measure
    from analysis.progress import Progress
    from analysis.workflows.exchange.dicom_export import DicomContext
    from analysis.workflows.records.stored_run import StoredRun
    from db.tables import Run, Study

# A run of store format 0001 names no criteria, and was judged by these.
EARLY_CRITERIA = {"criteria": "standing"}


class ScanKind(StudyKind):
    """The vertebral bodies are found, named and outlined, and the spine's curves and bone health are judged."""

    name = "ct"
    title = "CT"
    study_type = image_type = Volume
    tables = (VERTEBRAE, ANGLES, PELVIS, DETECTION, WINDOWS)
    options_type = CtOptions
    report_title = "Spinal curvature and bone health from CT"
    site_title = "Finding"
    counting_rule = (
        "A scan counts where five bodies or more show, and for a region where all of it shows with certain names. "
        "It counts for fractures where it has five bodies or more from T4 to L4 and all are graded, and for density "
        "where T12, L1 or L2 shows."
    )
    thresholded = tuple(measure.name for measure in BY_METHOD.values())

    check_study = staticmethod(check_scan)  # type: ignore[assignment]
    impression = staticmethod(impression_of)  # type: ignore[assignment]
    warnings = staticmethod(warnings_of)  # type: ignore[assignment]
    measured = staticmethod(cohort.measured)
    findings = staticmethod(cohort.findings)

    def describe(self, study: Volume) -> dict[str, str]:
        """Give the size and the voxels."""
        slices, rows, columns = study.hu.shape
        spacing = " × ".join(f"{step_mm:.2f}" for step_mm in study.spacing_mm)
        return {"Kind": self.title, "Size": f"{slices} slices of {columns} × {rows} px", "Voxels": f"{spacing} mm"}

    def may_be_one(self, header: Mapping[str, str], other_header: Mapping[str, str]) -> bool:
        """Ask for the same series. Two reconstructions of one CT share their grain, and yet are two studies."""
        series = header.get("SeriesInstanceUID")
        return series is not None and series == other_header.get("SeriesInstanceUID")

    def parse_truth(self, table: bytes) -> Centres:
        """Read the true centres."""
        return parse_centres(table)

    def truth_table(self, truth: Centres) -> bytes:
        """Write the true centres."""
        if not isinstance(truth, Mapping):
            raise InputError("This is a CT scan, and its truth is a table of level, x_mm, y_mm, z_mm.")
        return csv_bytes(pd.DataFrame([(level, *point) for level, point in truth.items()], columns=["level", *AXES]))

    def options_of(self, run: Run) -> CtOptions:
        """Give the options that a run was made with."""
        return self.options_from(EARLY_CRITERIA | run.parameters)

    def check_request(self, study: Study, request: Request) -> None:
        """Refuse boxes, and options that do not exist."""
        super().check_request(study, request)
        request.options.check()

    def name_run(self, options: CtOptions) -> str:
        """Name a run after its stages and criteria."""
        lowest = f", lowest body {options.lowest}" if options.lowest else ""
        return f"Measured (detector {options.detector}, outline {options.outline}, criteria {options.criteria}{lowest})"

    def criteria_of(self, parameters: Mapping[str, Any]) -> str:
        """Spell out the limits of the curves and of the bone."""
        curves = curve_criteria_of({**EARLY_CRITERIA, **parameters}["criteria"])
        return f"{curves}; {BONE_CRITERIA}"

    def analyse(self, study: Volume, request: Request, progress: Progress) -> Result:
        """Measure a scan, and score it if it has a truth."""
        from analysis.workflows.ct.pipeline import analyse_ct
        from analysis.workflows.ct.scores import with_scores

        result = analyse_ct(study, request.options, simulated=request.simulated, for_review=True, progress=progress)
        return with_scores(result, study, request.truth) if request.truth else result

    def load(self, stored: StoredRun) -> SpineResult:
        """Give a finished run's result again."""
        fields = stored.common_fields()
        criteria = curve_criteria_of(stored.options.criteria)
        return SpineResult(**fields, criteria=criteria, curve_mm=curve_through(fields["rows"][VERTEBRAE]))

    def correct(self, stored: StoredRun, correction: Any, seen: StoredRun) -> Correction | None:
        """Rename, remove, add or move a body, or choose, draw or remove an angle."""
        from analysis.workflows.ct.corrections import corrected

        return corrected(stored, correction, seen)

    def sections(self, result: Result) -> list[Section]:
        """Give the angles and the bodies."""
        assert isinstance(result, SpineResult)
        return [sections.angles_section(result), sections.bodies_section(result.vertebrae)]

    def picture(self, stored: StoredRun) -> bytes:
        """Give the overview."""
        return stored.files[OVERVIEW_FILE]

    def dicom_results(self, stored: StoredRun, context: DicomContext) -> dict[str, Any]:
        """Give a structured report and a segmentation."""
        from analysis.workflows.ct.dicom import dicom_results

        return dicom_results(self.load(stored), context)

    def cohort_measures(self) -> dict[str, Measure]:
        """Give the angle by each method, and then the bodies' measures."""
        return {measure.name: measure for measure in BY_METHOD.values()} | super().cohort_measures()


SCANS = ScanKind()
