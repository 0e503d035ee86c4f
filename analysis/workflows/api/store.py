"""The store, for scripts: importing, reviewing and exporting, as the pages do."""

import datetime
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.errors import InputError
from analysis.imaging.image import Rectangle
from analysis.imaging.isolation import read_apart
from analysis.measures.findings import OF_PROGRESSION
from analysis.workflows import home
from analysis.workflows.analysing import request_analysis
from analysis.workflows.api.cohort import Cohort
from analysis.workflows.api.inputs import FilePath, Table, bytes_of, marks_of, parsed
from analysis.workflows.api.records import RunRecord, StudyRecord, run_record, study_record
from analysis.workflows.api.results import Results
from analysis.workflows.api.site import Pacs, Site
from analysis.workflows.cohorts.intake import Outcome, import_manifest
from analysis.workflows.cohorts.manifest import read_manifest
from analysis.workflows.cohorts.reference import against_reference
from analysis.workflows.importing.blanking import blank_study
from analysis.workflows.importing.filing import Filing, Imported
from analysis.workflows.importing.from_files import check_option_names, masks_asked_for
from analysis.workflows.importing.storing import import_study
from analysis.workflows.jobs.control import cancel, retry
from analysis.workflows.jobs.waiting import finish, finish_cohorts
from analysis.workflows.kinds import kind_named, kind_of
from analysis.workflows.out_folder import write_files
from analysis.workflows.records import studies
from analysis.workflows.records.curve_history import cobb_histories
from analysis.workflows.records.stored_run import stored_run
from analysis.workflows.records.worklist import find_studies, worklist
from analysis.workflows.report.files import report_files
from analysis.workflows.review import decisions, deleting, details

STUDIES_A_QUERY = 1000


def open_store(folder: FilePath | None = None, *, user: str | None = None) -> "Store":
    """Open the store that the dashboard and the commands use, or else the one in `folder`.

    `user` is the name under which changes are logged and runs are signed. It is the account's by default.
    """
    store = home.open_store() if folder is None else home.store_at(Path(folder))
    return Store(store.acting_as(home.User(user)) if user else store)


class Store:
    """Studies and their runs, each known by its number. `site` and `pacs` lead to the rest."""

    def __init__(self, store: home.Store) -> None:
        self._store = store
        self.site = Site(store)
        self.pacs = Pacs(store)

    def import_study(
        self,
        study: Any,
        *,
        patient: str,
        cohort: str,
        boxes: Table | None = None,
        trajectory: Table | None = None,
        truth: Table | None = None,
        date: datetime.date | str | None = None,
        issuer: str | None = None,
        same_patient: bool | None = None,
        simulated: bool | None = None,
        covariates: Mapping[str, object] | None = None,
        series: int | None = None,
        keep_text: bool = False,
        blank: Sequence[Rectangle] = (),
        wait: bool = True,
        **options: Any,
    ) -> Imported:
        """Store a study and analyse it. `study` is a path, several paths of films, or what `pacs.fetch` gave.

        Further keywords are those of `track`, `ct` or `films`. Without `wait`, the analysis is left in the queue.
        A clip or films in which no spine is seen is stored with the status "needs boxes".
        """
        study = read_apart(study, series=series) if isinstance(study, str | Path | list | tuple) else study
        marks, untracked = marks_of(boxes, trajectory)
        check_option_names(kind_of(study), options)
        filing = Filing(
            patient,
            cohort,
            boxes=marks,
            truth=() if truth is None else bytes_of(truth, "truth"),
            options=options | untracked,
            simulated=simulated,
            visit_date=_as_date(date),
            issuer=issuer,
            covariates={name: str(value) for name, value in (covariates or {}).items() if pd.notna(value)},
            same_patient=same_patient,
        )
        imported = import_study(self._store, study, filing, masks=masks_asked_for(study, blank, keep_text=keep_text))
        if wait and not finish(self._store, imported.run_id).needs_marks:
            self.wait(imported.run_id)
        return imported

    def import_manifest(
        self,
        manifest: Table,
        *,
        folder: FilePath | None = None,
        cohort: str = "",
        skip: Collection[str] = (),
        same_patient: bool | None = None,
        keep_text: bool = False,
        wait: bool = True,
    ) -> list[Outcome]:
        """Import the studies that a table lists, and give each row's outcome. A bad row stops no other.

        Its paths start from `folder`, or else from beside the table.
        """
        start = Path(folder or ("." if isinstance(manifest, pd.DataFrame) else Path(manifest).parent))
        table = bytes_of(manifest, "manifest")
        listed = read_manifest(self._store, table, start, cohort=cohort, skip=skip, same_patient=same_patient)
        outcomes = list(import_manifest(self._store, listed, keep_text=keep_text))
        if wait:
            list(finish_cohorts(self._store, {outcome.cohort for outcome in outcomes}))
        return outcomes

    def load_demo(self) -> Cohort:
        """Simulate, store and analyse the demo cohort."""
        from analysis.workflows.importing.demo import COHORT, import_demo

        list(import_demo(self._store))
        list(finish_cohorts(self._store, [COHORT]))
        return self.cohort(COHORT)

    def studies(
        self,
        *,
        cohort: str | None = None,
        patient_contains: str = "",
        statuses: Collection[str] = (),
        findings: Collection[str] = (),
    ) -> list[StudyRecord]:
        """List the studies of the worklist, newest first."""
        filters: dict[str, Any] = {"cohort": cohort, "statuses": statuses, "findings": findings}
        numbers = find_studies(self._store, patient_contains=patient_contains, **filters)
        parts = (numbers[start : start + STUDIES_A_QUERY] for start in range(0, len(numbers), STUDIES_A_QUERY))
        return [study_record(*row) for part in parts for row in worklist(self._store, part)]

    def study(self, study_id: int) -> StudyRecord:
        """Give one study."""
        return study_record(*worklist(self._store, [studies.get_study(self._store, study_id).id])[0])

    def runs(self, study_id: int) -> list[RunRecord]:
        """List a study's runs, newest first."""
        return [run_record(run) for run in studies.runs_of(self._store, study_id)]

    def current_run(self, study_id: int) -> RunRecord:
        """Give a study's newest finished run."""
        return run_record(studies.current_run(self._store, study_id))

    def result(self, study_id: int, *, run_id: int | None = None) -> Results:
        """Give a study's current result, or that of an earlier run of it."""
        stored = stored_run(self._store, self._run_of(study_id, run_id))
        main = stored.kind.sections(stored.result)[0]
        picture = partial(stored.kind.picture, stored)
        impression = stored.kind.impression(stored.result)
        return Results(stored.result, main, command="result", picture=picture, impression=impression)

    def log(self, study_id: int) -> pd.DataFrame:
        """List who changed what in a study, oldest first."""
        rows = [(one.at, one.author, one.action, one.run_id) for one in studies.events_of(self._store, study_id)]
        return pd.DataFrame(rows, columns=["at", "author", "action", "run"])

    def analyse(
        self,
        study_id: int,
        *,
        boxes: Table | None = None,
        drop_corrections: bool = False,
        wait: bool = True,
        **options: Any,
    ) -> RunRecord:
        """Analyse a study again. Whatever is not given stays as in its newest run."""
        study = studies.get_study(self._store, study_id)
        kind = kind_named(study.kind)
        runs = studies.runs_of(self._store, study_id)
        check_option_names(kind, options)
        before = kind.options_of(runs[0]) if runs else kind.options_from(study.given)
        marks, of_the_table = parsed(marks_of(boxes)[0], kind.options_beside_boxes)
        marks = marks or (studies.marks_of(self._store, runs[0].id) if runs else [])
        changed = replace(before, **of_the_table | kind.stated_options(self._store, options))
        run_id = request_analysis(self._store, study_id, changed, boxes=marks, drop_corrections=drop_corrections)
        return self.wait(run_id) if wait else self._record(run_id)

    def wait(self, run_id: int) -> RunRecord:
        """Give a run once it has ended, with or without a worker. A run that fails raises its message."""
        run = finish(self._store, run_id)
        if run.status == "failed":
            raise InputError(run.message)
        return run_record(run)

    def cancel(self, run_id: int) -> None:
        """Cancel a run that is queued or running."""
        cancel(self._store, run_id)

    def retry(self, run_id: int) -> None:
        """Queue a failed or cancelled run again."""
        retry(self._store, run_id)

    def correct(self, run_id: int, **correction: Any) -> RunRecord:
        """Correct a study's newest run, and give the new run.

        A clip's track is judged again with other options, as in `pixel_mm=0.5`. A scan takes one edit: `rename="L5",
        to="L4"`, `remove="T7"`, `add=[x, y, z]`, `move="T7", to=[x, y, z]`, `ends=["T5", "T11"]` or `remove_angle=0`.
        Films take options, for the one film `frame` or for all, or one edit: `level="L4", corner=0, to=[x, y]`,
        `shift=1`, `remove="T7"` or `hips=[[x, y], [x, y]]`.
        """
        return self._record(decisions.correct(self._store, run_id, correction))

    def go_back_to(self, run_id: int) -> RunRecord:
        """Make an earlier run's results current again, as a new run."""
        return self._record(decisions.go_back_to(self._store, run_id))

    def sign(self, run_id: int, *, notes: str = "") -> RunRecord:
        """Sign a study's newest run in the name of the store's user."""
        decisions.sign(self._store, run_id, notes=notes)
        return self._record(run_id)

    def save_report(
        self, study_id: int, folder: FilePath, *, dicom: bool = False, run_id: int | None = None
    ) -> list[str]:
        """Write a study's PDF report and a clip's overlay video, or else its DICOM results, and list the files."""
        files = report_files(self._store, self._run_of(study_id, run_id), dicom=dicom)
        return write_files(Path(folder), "report --dicom" if dicom else "report", files)

    def edit(self, study_id: int, *, date: datetime.date | str | None = None, **changes: Any) -> StudyRecord:
        """Correct a study's `date`, `patient`, `issuer`, `cohorts` or `simulated`. `undated=True` removes the date."""
        details.correct_study(self._store, study_id, visit_date=_as_date(date), **changes)
        return self.study(study_id)

    def blank(self, study_id: int, areas: Sequence[Rectangle], *, frame: int | None = None) -> None:
        """Blank areas (left, top, width, height) of a stored X-ray, for good. `frame` keeps it to one of its films."""
        blank_study(self._store, study_id, areas, image_number=frame)

    def merge_patients(
        self, patient: str, into: str, *, issuer: str | None = None, into_issuer: str | None = None
    ) -> int:
        """Give all of one patient's studies to another, and count them."""
        merged = deleting.find_patient(self._store, patient, issuer)
        return details.merge_patients(self._store, merged, deleting.find_patient(self._store, into, into_issuer))

    def delete_patient(self, patient: str, *, issuer: str | None = None) -> int:
        """Delete a patient for good, with every study, result and signature, and count the studies."""
        return deleting.delete_patient(self._store, deleting.find_patient(self._store, patient, issuer))

    def curve_history(self, patient: str, *, issuer: str | None = None) -> pd.DataFrame:
        """List each of a patient's coronal curves at each visit, with its change and whether that is a progression.

        Only the visits of one `series` are compared: the scans, or the films of one posture.
        """
        histories = cobb_histories(self._store, deleting.find_patient(self._store, patient, issuer))
        rows = [
            {"curve": seen.curve, "study": study.id, "date": study.visit_date, "series": series}
            | {name: getattr(seen.angle, name) for name in ("levels", "side", "angle_deg", "at_least")}
            | {"change_deg": seen.change_deg, "finding": OF_PROGRESSION[seen.finding].label}
            for series, history in histories.items()
            for study, seen in history
        ]
        return pd.DataFrame(rows)

    def against_reference(self, study_id: int, measure: str, *, cohort: str | None = None) -> pd.DataFrame:
        """Set one study's values against the range of a cohort, which is the site's reference by default."""
        return against_reference(self._store, study_id, measure, cohort)

    def cohort_names(self) -> list[str]:
        """List the cohorts."""
        return studies.cohort_names(self._store)

    def cohort(
        self, *names: str, kind: str | None = None, simulated: bool | None = None, view: str | None = None
    ) -> Cohort:
        """Give one cohort, or several together. Its statistics are of one kind of study, "cine", "ct" or "films"."""
        studies.check_cohorts(self._store, names)
        return Cohort(self._store, names, {"kind": kind, "simulated": simulated, "view": view})

    def _record(self, run_id: int) -> RunRecord:
        return run_record(studies.get_run(self._store, run_id))

    def _run_of(self, study_id: int, run_id: int | None) -> int:
        if run_id is None:
            return studies.current_run(self._store, study_id).id
        if studies.get_run(self._store, run_id).study_id != study_id:
            raise InputError(f"Run {run_id} is not of study {study_id}.")
        return run_id


def _as_date(date: datetime.date | str | None) -> datetime.date | None:
    try:
        return datetime.date.fromisoformat(str(date)[:10]) if date else None
    except ValueError:
        raise InputError("The date must be written as 2025-03-31.") from None
