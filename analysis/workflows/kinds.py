"""What a kind of study must know, and finding the kind of a study. Nothing else asks which kind it has."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING, Any, ClassVar

from analysis.errors import InputError
from analysis.measures.catalogue import Measure, labelled
from analysis.workflows.impression import Line, headline_of

if TYPE_CHECKING:
    import pandas as pd
    from sqlalchemy import Select

    from analysis.geometry.boxes import Box
    from analysis.imaging.image import Image
    from analysis.progress import Progress
    from analysis.workflows.cohorts.findings import Findings
    from analysis.workflows.cohorts.sample import Sample
    from analysis.workflows.exchange.dicom_export import DicomContext
    from analysis.workflows.records.stored_run import StoredRun
    from analysis.workflows.results import Result
    from analysis.workflows.tables import ResultTable
    from db.store import Store
    from db.tables import Run, Study

ENTRY_POINT_GROUP = "spinetrace.kinds"
BUILT_IN = {
    "cine": "analysis.workflows.track.kind:CLIPS",
    "ct": "analysis.workflows.ct.kind:SCANS",
    "films": "analysis.workflows.films.kind:RADIOGRAPHS",
}
_registered: dict[str, StudyKind] = {}


@dataclass(frozen=True)
class Request:
    """What to analyse a study with. `truth` is in whatever form the kind's `parse_truth` gives."""

    options: Any
    marks: Sequence[Box] = ()
    truth: Any = ()
    simulated: bool = False
    is_comparison: bool = False


@dataclass(frozen=True)
class Correction:
    """A run's result as a reader has changed it, with the new run's parameters and name, and any new marks."""

    result: Result
    parameters: dict[str, Any]
    change: str
    by_hand: bool
    marks: Sequence[Box] | None = None


@dataclass(frozen=True)
class Section:
    """A titled table, as rows of cells by their heading, with a note under it."""

    title: str
    rows: Sequence[Mapping[str, object]]
    note: str = ""


@dataclass(frozen=True)
class NoOptions:
    """The options of a kind that has none."""


class StudyKind(ABC):
    """One kind of study: its images, options, analysis, corrections, report, DICOM results and measures.

    A new kind sets the first five attributes and writes `analyse`. Everything else has a default that follows from
    its tables. Methods load what they need late, so that a page can ask any kind for its title.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    # The type of a study as it is read, and of each of its images.
    study_type: ClassVar[type]
    image_type: ClassVar[type[Image]]
    tables: ClassVar[tuple[ResultTable, ...]]

    options_type: ClassVar[Any] = NoOptions
    # Whether readers mark it. Its corrections are then marks, and outlast a new analysis.
    takes_marks: ClassVar[bool] = False
    report_title: ClassVar[str] = "Results"
    # For the page of findings: what a site is called, when a study counts, and the measures worth a threshold.
    site_title: ClassVar[str] = "Site"
    counting_rule: ClassVar[str] = ""
    thresholded: ClassVar[tuple[str, ...]] = ()

    # Importing

    def images_of(self, study: Any) -> Sequence[Image]:
        """Take a study apart into the images that are stored."""
        return [study]

    def study_from(self, images: Sequence[Image]) -> Any:
        """Put a study together again."""
        return images[0]

    def describe(self, study: Any) -> dict[str, str]:
        """Say what was read, to be shown before it is stored."""
        return {"Kind": self.title}

    def check_study(self, study: Any) -> None:  # noqa: B027
        """Refuse a study that could never be analysed."""

    def may_be_one(self, header: Mapping[str, str], other_header: Mapping[str, str]) -> bool:
        """Say whether two studies with nearly the same pixels may be copies of one."""
        return True

    def parse_truth(self, table: bytes) -> Any:
        """Read a table of what is known to be true of a study."""
        raise InputError(f"A study of the kind {self.title} takes no truth.")

    def truth_table(self, truth: Any) -> bytes:
        """Write a truth as a table that is the same in whatever order its rows came."""
        raise InputError(f"A study of the kind {self.title} takes no truth.")

    # Options

    def options_from(self, values: Mapping[str, Any]) -> Any:
        """Make options from those of the values that this kind knows."""
        return self.options_type(**self._known(values))

    def options_of(self, run: Run) -> Any:
        """Give the options that a run was made with."""
        return self.options_from(run.parameters)

    def options_beside_boxes(self, table: bytes) -> dict[str, Any]:
        """Read the options that a table of marks holds. Those that the user states come before them."""
        return {}

    def stated_options(self, store: Store, given: Mapping[str, Any]) -> dict[str, Any]:
        """Pick this kind's options from all that a user gave, and put them as a run holds them."""
        return {name: value for name, value in self._known(given).items() if value is not None}

    def usual_options(self, store: Store) -> Any:
        """Give the options that hold at this site where none is stated."""
        return self.options_type()

    def options_again(self, run: Run, changes: Mapping[str, Any]) -> Any:
        """Give the options with which to analyse a study again when its whole cohort is."""
        return self.options_from(run.parameters)

    def check_request(self, study: Study, request: Request) -> None:
        """Refuse options, marks or a truth that do not fit a study."""
        if request.marks and not self.takes_marks:
            raise InputError(f"This is a {self.title} study, which takes no boxes.")

    def method_of(self, options: Any) -> str:
        """Name the method that a run's results are compared under."""
        return self.name

    def name_run(self, options: Any) -> str:
        """Name a run for the list of a study's runs."""
        return "Analysed"

    def describe_change(self, before: Request, after: Request) -> str:
        """Say what differs from one request to the next, where that names a run better."""
        return ""

    def criteria_of(self, parameters: Mapping[str, Any]) -> str | None:
        """Spell out the criteria that a run with those parameters was judged by."""
        return None

    # Results

    @abstractmethod
    def analyse(self, study: Any, request: Request, progress: Progress) -> Result:
        """Analyse a study for the store."""

    def completed_request(self, request: Request, result: Result) -> Request:
        """Give the request with whatever the analysis filled in for itself. The run then records that."""
        return request

    def result_at_once(self, stored: StoredRun, request: Request) -> Result | None:
        """Give a request's result from a finished run's, where that needs no new analysis."""
        return None

    def load(self, stored: StoredRun) -> Result:
        """Give a finished run's result again."""
        from analysis.workflows.results import Result

        return Result(**stored.common_fields())

    def correct(self, stored: StoredRun, correction: Any, seen: StoredRun) -> Correction | None:
        """Apply a correction that a reader made while looking at `seen`. None says that nothing changes."""
        raise InputError(f"A study of the kind {self.title} cannot be corrected.")

    def sections(self, result: Result) -> list[Section]:
        """Give a result's tables as a reader wants them, the main one first."""
        return [
            Section(table.name.capitalize(), [labelled(row, *table.measures) for row in result.rows_of(table)])
            for table in self.tables
            if table.exported
        ]

    def impression(self, result: Result) -> list[Line]:
        """Sum a result up in a few sentences, each with its finding, with the flagged ones first."""
        return []

    def headline(self, result: Result) -> str:
        """Say in one line why a result has its finding."""
        return headline_of(self.impression(result), result.finding)

    def warnings(self, result: Result) -> list[str]:
        """List what a reader must see before trusting a result's numbers."""
        return []

    def picture(self, stored: StoredRun) -> bytes | None:
        """Draw a run's picture for its report, as PNG."""
        return None

    def thumbnail(self, stored: StoredRun) -> bytes | None:
        """Draw a run's marks for a contact sheet, as PNG. By default it is the report's picture."""
        return self.picture(stored)

    def downloads(self) -> dict[str, tuple[str, Callable[[StoredRun], bytes]]]:
        """Give what can be saved beside the report: by file name, its label and how to make it."""
        return {}

    def dicom_results(self, stored: StoredRun, context: DicomContext) -> dict[str, Any]:
        """Give a run's results as DICOM objects, by file name."""
        raise InputError(f"A study of the kind {self.title} has no DICOM results.")

    # Cohorts

    def tables_by_frame(self) -> dict[str, tuple[str, Mapping[str, Measure]]]:
        """Give the exported tables that have a row for each frame: by name, a run's file and its columns."""
        return {}

    def cohort_measures(self) -> dict[str, Measure]:
        """Give the measures that cohorts are compared by, by name."""
        return {name: one for table in self.tables for name, one in table.measures.items() if one.compared}

    def measured(self, sample: Sample, measure: Measure, runs: Select | None) -> pd.DataFrame:
        """List `study, site, value, left_out` of a measure. By default a table's first column is the site."""
        table = next(table for table in self.tables if measure.name in table.measures)
        rows = sample.rows(table, site=next(iter(table.measures)), value=measure.name, runs=runs)
        return rows.assign(left_out="")

    def findings(self, sample: Sample, criteria: str | None) -> Findings:
        """Gather each patient's findings. By default there is one site, which is the whole study."""
        from analysis.workflows.cohorts.findings import of_whole_studies

        return of_whole_studies(sample)

    def _known(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {field.name: values[field.name] for field in fields(self.options_type) if field.name in values}


def register(kind: StudyKind) -> None:
    """Add a kind to this process. A package adds one to every process through the entry points `spinetrace.kinds`."""
    _registered[kind.name] = kind


def kind_named(name: str) -> StudyKind:
    """Find a kind by the name that the store knows it by."""
    if name in BUILT_IN:
        return EntryPoint(name, BUILT_IN[name], ENTRY_POINT_GROUP).load()
    if kind := (_of_plug_ins() | _registered).get(name):
        return kind
    raise InputError(f"This Spinetrace knows no studies of the kind '{name[:40]}'. Install the plug-in that adds it.")


def all_kinds() -> list[StudyKind]:
    """List every kind, our own first."""
    return [kind_named(name) for name in BUILT_IN | _of_plug_ins() | _registered]


def kind_of(study: object) -> StudyKind:
    """Find the kind of a study that was read."""
    for kind in all_kinds():
        if type(study) is kind.study_type:
            return kind
    raise TypeError(f"No kind of study takes a {type(study).__name__}.")


@cache
def _of_plug_ins() -> dict[str, StudyKind]:
    kinds = (entry.load() for entry in entry_points(group=ENTRY_POINT_GROUP))
    return {kind.name: kind for kind in kinds}
