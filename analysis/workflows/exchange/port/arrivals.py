"""The record of what the port has received, and how long the received files stay."""

from datetime import timedelta

from sqlalchemy import delete, select

from analysis.workflows.exchange.port.inbox import Inbox, Parcel
from db.store import Store
from db.tables import Arrival, now

# The files hold the patient's name. They stay so that late images can join them, or so that someone can import them.
STORED_FILES_STAY = timedelta(hours=6)
REFUSED_FILES_STAY = timedelta(days=7)
REFUSALS_STAY = timedelta(days=90)


def record_arrival(store: Store, parcel: Parcel, *, study_id: int | None = None, message: str = "") -> Arrival:
    """Note what became of a parcel. Without a study, `message` is the cause."""
    arrival = Arrival(
        key=parcel.label.key,
        sender=parcel.sender,
        patient=None if study_id else parcel.label.patient_id,
        image_count=len(parcel.arrivals_ns),
        study_id=study_id,
        message=message,
        filed_at=now(),
    )
    with store.writing() as session:
        session.merge(arrival)
    return arrival


def recent_arrivals(store: Store, *, used: bool, limit: int = 50) -> list[Arrival]:
    """List, newest first, what became a study or what could not."""
    which = Arrival.study_id.is_not(None) if used else Arrival.study_id.is_(None)
    with store.reading() as session:
        return list(session.scalars(select(Arrival).where(which).order_by(Arrival.filed_at.desc()).limit(limit)))


def tidy_inbox(store: Store) -> None:
    """Remove the received files that have stayed their time, and those of deleted patients."""
    inbox = Inbox(store.home)
    # Asked first, since a parcel gets its row before it is marked as filed.
    filed = inbox.filed_keys()
    if not filed:
        return
    is_refused = Arrival.study_id.is_(None)
    is_recent = Arrival.filed_at > now() - STORED_FILES_STAY
    may_be_wanted = is_refused & (Arrival.filed_at > now() - REFUSED_FILES_STAY)
    with store.writing() as session:
        session.execute(delete(Arrival).where(is_refused, Arrival.filed_at < now() - REFUSALS_STAY))
        staying = set(session.scalars(select(Arrival.key).where(is_recent | may_be_wanted)))
    inbox.remove(filed - staying)
