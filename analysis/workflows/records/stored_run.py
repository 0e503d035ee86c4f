"""A finished run as the store holds it, from which its kind makes the typed result again."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from analysis.geometry.boxes import Box
from analysis.imaging.archive import read_archive, read_archived_source
from analysis.imaging.image import Calibration, Image
from analysis.imaging.origin import SourceImage
from analysis.workflows.kinds import StudyKind, kind_named
from analysis.workflows.records.rows import read_rows
from analysis.workflows.records.studies import file_name_for, finished_run, get_study, late_images_warning, marks_of
from analysis.workflows.results import Result
from db import queries
from db.store import Store
from db.tables import Run, Study, StudyImage

TRUTH_FILE = "truth.csv"


class StoredFiles(Mapping[str, bytes]):
    """A run's files by name. Each is read when it is asked for."""

    def __init__(self, store: Store, run_id: int) -> None:
        self._store = store
        with store.reading() as session:
            self._blobs = queries.files_of(session, run_id)

    def __getitem__(self, name: str) -> bytes:
        return self._store.blobs.read(self._blobs[name])

    def __contains__(self, name: object) -> bool:
        return name in self._blobs

    def __iter__(self) -> Iterator[str]:
        return iter(self._blobs)

    def __len__(self) -> int:
        return len(self._blobs)


@dataclass(frozen=True)
class StoredRun:
    """A run with its study. Everything else is read when it is first asked for."""

    store: Store
    study: Study
    run: Run

    @property
    def kind(self) -> StudyKind:
        """The study's kind."""
        return kind_named(self.study.kind)

    @property
    def options(self) -> Any:
        """The options that it was made with."""
        return self.kind.options_of(self.run)

    @cached_property
    def files(self) -> StoredFiles:
        """Its files."""
        return StoredFiles(self.store, self.run.id)

    @cached_property
    def marks(self) -> list[Box]:
        """The marks that it was given."""
        return marks_of(self.store, self.run.id)

    @property
    def truth(self) -> Any:
        """The truth that it was given, if any."""
        return self.kind.parse_truth(self.files[TRUTH_FILE]) if TRUTH_FILE in self.files else ()

    @cached_property
    def result(self) -> Result:
        """Its typed result."""
        return self.kind.load(self)

    @property
    def warnings(self) -> list[str]:
        """What a reader must see before trusting its numbers."""
        return [*filter(None, [late_images_warning(self.study)]), *self.kind.warnings(self.result)]

    def file_name(self, name: str) -> str:
        """Name one of its files for saving."""
        return file_name_for(self.study, f"run-{self.run.id}_{name}")

    def common_fields(self) -> dict[str, Any]:
        """Give the fields that every kind's result has."""
        run = self.run
        with self.store.reading() as session:
            rows = {table: read_rows(session, table, run.id) for table in self.kind.tables}
        return {
            "rows": {table: some for table, some in rows.items() if some or f"{table.name}.csv" in self.files},
            "files": self.files,
            "notes": tuple(run.notes),
            "model_version": run.model_version or "",
            "calibration": Calibration(run.pixel_mm, str(run.calibration_source)) if run.pixel_mm else None,
            "view": run.view,
            "directed": run.directed,
        }


def stored_run(store: Store, run_id: int) -> StoredRun:
    """Open a finished run."""
    run = finished_run(store, run_id)
    return StoredRun(store, get_study(store, run.study_id), run)


def read_image(store: Store, study: Study, image: StudyImage) -> Image:
    """Read one of a study's images, having checked its hash."""
    with store.blobs.open(image.blob) as file:
        return read_archive(file, kind_named(study.kind).image_type)


def read_sources(store: Store, study: Study) -> list[tuple[Mapping[str, str], Sequence[SourceImage]]]:
    """Read the header of each of a study's images, with the DICOM files that the image came from."""
    sources: list[tuple[Mapping[str, str], Sequence[SourceImage]]] = []
    for image in study.images:
        with store.blobs.open(image.blob) as file:
            header, origin = read_archived_source(file)
        sources.append((header, origin.images))
    return sources


def read_pixels(store: Store, study: Study) -> Any:
    """Read a whole study, as its kind analyses it."""
    return kind_named(study.kind).study_from([read_image(store, study, image) for image in study.images])
