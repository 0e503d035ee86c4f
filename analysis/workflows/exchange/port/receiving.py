"""Running the port: each complete parcel is stored and queued, or listed with the cause."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout
from sqlalchemy import select
from sqlalchemy.orm import Session

from analysis.errors import InputError, explained, will_pass
from analysis.imaging.isolation import Reader
from analysis.workflows.exchange.port.arrivals import record_arrival, tidy_inbox
from analysis.workflows.exchange.port.inbox import Inbox, Parcel
from analysis.workflows.exchange.port.listener import listening
from analysis.workflows.exchange.port.settings import PortSettings
from analysis.workflows.importing.filing import Filing
from analysis.workflows.importing.storing import import_study
from analysis.workflows.records.runs import checked_name, log_event
from analysis.workflows.records.stored_run import read_sources
from analysis.workflows.records.studies import get_study, late_images_warning
from analysis.workflows.review.deleting import delete_studies
from db.store import Store, User
from db.tables import Arrival, Covariate, Draft, Event, Run, Study

PORT_USER = User("The DICOM port")
LOOK_EVERY_S = 0.5
TIDY_EVERY_S = 10
OUTAGE_WAIT_S = 3
log = logging.getLogger(__name__)


@contextmanager
def open_port(store: Store, settings: PortSettings) -> Iterator[Iterator[Arrival]]:
    """Listen for as long as the block lasts. It gets an endless series of arrivals, and stores each as it is taken."""
    checked_name(settings.cohort, "cohort name")
    inbox = Inbox(store.home)
    inbox.create()
    try:
        only_port = FileLock(inbox.folder / "port.lock").acquire(timeout=0)
    except Timeout:
        raise InputError("Another `spinetrace receive` is already running on this data folder.") from None
    with only_port, listening(inbox, settings), Reader() as reader:
        yield _arrivals(store, inbox, reader)


def _arrivals(store: Store, inbox: Inbox, reader: Reader) -> Iterator[Arrival]:
    tidied_s = 0.0
    while True:
        try:
            for parcel in inbox.complete_parcels():
                if inbox.has_room():
                    yield file_parcel(store, parcel, reader)
            if time.monotonic() > tidied_s + TIDY_EVERY_S:
                tidied_s = time.monotonic()
                tidy_inbox(store)
        except Exception as error:  # Whatever ails the database or the disk, the images wait in the inbox.
            log.warning("Nothing can be stored just now. %s", explained(error) or type(error).__name__)
            time.sleep(OUTAGE_WAIT_S)
        time.sleep(LOOK_EVERY_S)


def file_parcel(store: Store, parcel: Parcel, reader: Reader) -> Arrival:
    """Store a parcel as a study and queue it, or note why not. Doing so twice does no harm."""
    store = store.acting_as(PORT_USER)
    arrival = _import(store, parcel, reader)
    Inbox(store.home).mark_filed(parcel)
    return arrival


def _import(store: Store, parcel: Parcel, reader: Reader) -> Arrival:
    if parcel.label.problem:
        return _refuse(store, parcel, parcel.label.problem)
    try:
        filing = Filing(parcel.label.patient_id, parcel.label.cohort)
        study_id = import_study(store, reader.read(parcel.images), filing).study_id
    except Exception as error:
        if will_pass(error):
            raise
        fault = f"A fault of the program's kept it from being stored ({type(error).__name__})."
        return _refuse(store, parcel, explained(error) or fault)
    notes = [_give_way(store, earlier, study_id) for earlier in _earlier_parts(store, parcel, study_id)]
    return record_arrival(store, parcel, study_id=study_id, message=" ".join(notes))


def _refuse(store: Store, parcel: Parcel, cause: str) -> Arrival:
    whereabouts = f"For a week its files are in the data folder, under {parcel.images.relative_to(store.home)}."
    return record_arrival(store, parcel, message=f"{cause} {whereabouts}")


def _earlier_parts(store: Store, parcel: Parcel, study_id: int) -> list[int]:
    """Find the studies that were made of some of these images, before the rest had come."""
    study = get_study(store, study_id)
    earlier = select(Study).filter_by(patient_id=study.patient_id).where(Study.id < study_id)
    with store.reading() as session:
        others = session.scalars(earlier).all()
    return [
        other.id
        for other in others
        if other.header.get("StudyInstanceUID", "") == parcel.label.study_uid
        and (image_uids := [image.uid for _, images in read_sources(store, other) for image in images])
        and parcel.holds(image_uids)
    ]


def _give_way(store: Store, earlier_id: int, study_id: int) -> str:
    """Remove an incomplete study, unless someone has worked on it, and say which happened."""
    with store.writing() as session:
        if _is_untouched(session, earlier_id):
            delete_studies(session, [session.get_one(Study, earlier_id)], f"Replaced by study {study_id}")
            log_event(session, f"Took the place of study {earlier_id}, after late images", study_id)
            return f"It takes the place of study {earlier_id}, which lacked its late images."
        earlier = session.get_one(Study, earlier_id)
        if earlier.completed_by_id != study_id:
            earlier.completed_by_id = study_id
            log_event(session, str(late_images_warning(earlier)), earlier_id)
        return f"Study {earlier_id} lacks its late images, but is kept because someone has worked on it."


def _is_untouched(session: Session, study_id: int) -> bool:
    traces = (
        select(Event.study_id).filter_by(study_id=study_id).where(Event.author != PORT_USER.name),
        select(Run.study_id).filter_by(study_id=study_id).where(Run.author != PORT_USER.name),
        select(Draft.study_id).filter_by(study_id=study_id),
        select(Covariate.study_id).filter_by(study_id=study_id),
    )
    return not any(session.scalar(trace.limit(1)) for trace in traces)
