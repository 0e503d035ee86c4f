"""What comes with a study, and applying it. Whatever was given last holds, or the user is told why not."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from analysis.geometry.boxes import Box
from analysis.imaging.box_table import parse_boxes
from analysis.workflows.analysing import asks_the_same, queue_run, request_of
from analysis.workflows.jobs.queue import Queue, open_queue
from analysis.workflows.kinds import Request, kind_named
from analysis.workflows.records.blob_keeping import writing_with_blobs
from analysis.workflows.records.runs import checked_name, log_event, newest_run
from analysis.workflows.records.stored_run import TRUTH_FILE
from analysis.workflows.records.studies import get_study, study_row
from analysis.workflows.site.roles import CLINICIAN, require
from db import queries
from db.store import Store
from db.tables import Covariate, Run, Study


@dataclass(frozen=True)
class Filing:
    """Whose a study is, and what comes with it. None leaves a stored study's value alone.

    `options` are the kind's own, or a mapping from which the kind takes what it knows. `boxes` and `truth` may be
    a table's bytes, and the options in a table of marks hold where no other is stated.
    With no `issuer`, the header's is taken if the header has this very patient id. `same_patient` says whether a
    stored patient with this id is the same person, where that is in doubt. `cleared` names covariates to remove.
    A run in a `batch` waits behind single studies.
    """

    patient: str
    cohort: str
    boxes: Sequence[Box] | bytes = ()
    truth: Any = ()
    options: Any = None
    simulated: bool | None = None
    visit_date: date | None = None
    issuer: str | None = None
    covariates: Mapping[str, str] = field(default_factory=dict)
    batch: str | None = None
    same_patient: bool | None = None
    cleared: Collection[str] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "patient", checked_name(self.patient, "patient id"))
        object.__setattr__(self, "cohort", checked_name(self.cohort, "cohort name"))


@dataclass(frozen=True)
class Imported:
    """A stored study and its newest run. `notes` say what a repeated import did or did not do."""

    study_id: int
    run_id: int
    already_stored: bool
    notes: tuple[str, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class CheckedFiling:
    """A filing that fits its study: what it asks to have analysed, the options that it states, and its files."""

    filing: Filing
    request: Request
    stated: dict[str, Any]
    files: dict[str, bytes]


def file_study(store: Store, study_id: int, filing: Filing, *, issuer: str = "") -> Imported:
    """Apply a filing to a stored study. `issuer` goes to its patient if they have none."""
    require(store, CLINICIAN)
    checked = check_filing(store, get_study(store, study_id), filing)
    queue = open_queue(store)
    with writing_with_blobs(store, checked.files) as (session, blobs):
        study = study_row(session, study_id)
        notes = _give_issuer(session, study, issuer)
        imported = apply_filing(queue, session, study, checked, blobs.get(TRUTH_FILE), is_new=False)
    return replace(imported, notes=(*notes, *imported.notes))


def check_filing(store: Store, study: Study, filing: Filing) -> CheckedFiling:
    """Read a filing's options and truth as the study's kind does, and refuse what is not of this study."""
    kind = kind_named(study.kind)
    if isinstance(filing.options, kind.options_type):
        options = filing.options
        defaults = asdict(kind.options_type())
        stated = {name: value for name, value in asdict(options).items() if value != defaults[name]}
    else:
        stated = kind.stated_options(store, filing.options) if isinstance(filing.options, Mapping) else {}
        options = kind.usual_options(store)
    boxes = filing.boxes
    if isinstance(boxes, bytes):
        stated = kind.options_beside_boxes(boxes) | stated
        boxes = parse_boxes(boxes)
    options = replace(options, **stated)
    truth = kind.parse_truth(filing.truth) if isinstance(filing.truth, bytes) else filing.truth
    files = {TRUTH_FILE: kind.truth_table(truth)} if truth else {}
    request = Request(options, boxes, truth)
    kind.check_request(study, request)
    return CheckedFiling(filing, request, stated, files)


def apply_filing(
    queue: Queue, session: Session, study: Study, checked: CheckedFiling, truth_blob: str | None, *, is_new: bool
) -> Imported:
    """Put the study into the cohort, set its details and covariates, and queue what has not been asked for last."""
    filing = checked.filing
    if filing.cohort not in [one.name for one in study.cohorts]:
        study.cohorts.append(queries.cohort_with(session, filing.cohort))
        log_event(session, f"Imported into the cohort {filing.cohort}", study.id)
    notes = [] if is_new else _apply_details(session, study, filing)
    for name, value in filing.covariates.items():
        session.merge(Covariate(study_id=study.id, name=name, value=value))
    session.execute(delete(Covariate).where(Covariate.study_id == study.id, Covariate.name.in_(filing.cleared)))
    run, run_notes = _queue_what_is_new(queue, session, study, checked, truth_blob)
    return Imported(study.id, run.id, not is_new, (*notes, *run_notes))


def _give_issuer(session: Session, study: Study, issuer: str) -> list[str]:
    patient = study.patient
    if not issuer or patient.issuer:
        return []
    if queries.patient_with(session, patient.code, issuer).id:
        return ["Another patient has this id from that issuer. If they are one person, merge them."]
    patient.issuer = issuer
    log_event(session, "Gave the patient's id its issuer", study.id)
    return []


def _apply_details(session: Session, study: Study, filing: Filing) -> list[str]:
    notes = []
    if filing.visit_date not in (None, study.visit_date):
        study.visit_date = filing.visit_date
        log_event(session, "Corrected the date", study.id)
        notes.append("Its date is corrected.")
    if filing.simulated not in (None, study.simulated):
        study.simulated = bool(filing.simulated)
        label = "simulated" if study.simulated else "real"
        log_event(session, f"Labelled it as {label}", study.id)
        notes.append(f"It is now labelled as {label}.")
    elif study.simulated and filing.simulated is None:
        notes.append("It stays labelled as simulated.")
    return notes


def _queue_what_is_new(
    queue: Queue, session: Session, study: Study, checked: CheckedFiling, truth_blob: str | None
) -> tuple[Run, list[str]]:
    """Give the study's newest run once the filing is applied, and what the user should know of that."""
    runs = select(Run).filter_by(study_id=study.id, comparison=False).order_by(Run.id.desc()).limit(1)
    newest = newest_run(session, study.id) or session.scalar(runs)
    last_import = session.scalar(runs.filter_by(by_import=True))
    stored_truth = queries.truth_blob(session, study.id)
    truth_blob = truth_blob or stored_truth
    batch = checked.filing.batch
    notes = []
    request = _request(session, study, checked, newest, has_new_truth=truth_blob != stored_truth)
    if request and not (last_import and asks_the_same(session, last_import, request, truth_blob)):
        if newest and newest.by_hand:
            notes.append(f"The new run lacks the corrections by hand. To have them again, go back to run {newest.id}.")
        return queue_run(queue, session, study, request, truth_blob, batch=batch, by_import=True), notes
    assert newest is not None
    if request and last_import and newest.id > last_import.id:
        notes.append(
            f"Run {last_import.id} already has these boxes and options. The later run {newest.id} is kept "
            f"({newest.change}). To undo that, go back to run {last_import.id} on the study's page."
        )
    if not all(map(queue.store.blobs.is_intact, queries.files_of(session, newest.id).values())):
        notes.append("Its stored results were damaged, so it is analysed again.")
        return queue_run(queue, session, study, request_of(session, newest), truth_blob, batch=batch), notes
    return newest, notes


def _request(
    session: Session, study: Study, checked: CheckedFiling, newest: Run | None, *, has_new_truth: bool
) -> Request | None:
    """Give what the filing asks to have analysed, if anything, and remember its options for the study."""
    kind = kind_named(study.kind)
    request = checked.request
    given_before = study.given
    study.given = given_before | checked.stated if given_before and not request.marks else asdict(request.options)
    if request.marks:
        return request
    if newest is None:
        return Request(kind.options_from(study.given))
    # The options that differ from the last import's apply to the marks that the study has.
    changed = {name: value for name, value in checked.stated.items() if value != given_before.get(name)}
    before = request_of(session, newest)
    after = replace(before, options=replace(before.options, **changed))
    if after == before and not has_new_truth:
        return None
    kind.check_request(study, after)
    return after
