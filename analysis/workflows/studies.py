"""Reading studies, runs and results from the store. The rows that come back are for reading only."""

import io

import pandas as pd
from sqlalchemy import select
from sqlalchemy.orm import Session

from analysis.errors import InputError
from analysis.geometry.boxes import Box
from analysis.imaging.box_table import parse_boxes
from analysis.workflows.csv_tables import csv_bytes, rows_table
from db import queries
from db.store import Store
from db.tables import RESULT_TABLES, Cohort, Event, Mark, Run, Study

__all__ = ["Run", "Study"]
PENDING = ("queued", "running")


def study_row(session: Session, study_id: int) -> Study:
    if not 0 < study_id < 2**31 or (study := session.get(Study, study_id)) is None:
        raise InputError(f"There is no study {study_id}.")
    return study


def get_study(store: Store, study_id: int) -> Study:
    with store.reading() as session:
        return study_row(session, study_id)


def get_run(store: Store, run_id: int) -> Run:
    with store.reading() as session:
        return session.get_one(Run, run_id)


def cohort_names(store: Store) -> list[str]:
    with store.reading() as session:
        return list(session.scalars(select(Cohort.name).order_by(Cohort.name)))


def events_of(store: Store, study_id: int | None) -> list[Event]:
    """Oldest first. With None, those of the site's settings."""
    with store.reading() as session:
        return list(session.scalars(select(Event).filter_by(study_id=study_id).order_by(Event.id)))


def last_event_id(store: Store, study_id: int) -> int:
    """What an editor passes back as `seen`, so that a change made meanwhile is noticed."""
    return events_of(store, study_id)[-1].id


def runs_of(store: Store, study_id: int) -> list[Run]:
    """Newest first."""
    with store.reading() as session:
        return list(session.scalars(select(Run).filter_by(study_id=study_id).order_by(Run.id.desc())))


def marks_of(store: Store, run_id: int) -> list[Box]:
    with store.reading() as session:
        marks = session.scalars(select(Mark).filter_by(run_id=run_id).order_by(Mark.id)).all()
    return [
        Box(m.frame, m.level, m.x_px, m.y_px, m.width_px, m.height_px, m.angle_deg, tuple(m.corners_px or ()) or None)
        for m in marks
    ]


def truth_of(store: Store, run_id: int) -> list[Box]:
    with store.reading() as session:
        blob = queries.files_of(session, run_id).get("truth.csv")
    return parse_boxes(store.blobs.read(blob)) if blob else []


def tracked_boxes(store: Store, run_id: int, frame: int) -> list[Box]:
    """Where a finished run has the vertebrae in one frame."""
    with store.reading() as session:
        blob = queries.files_of(session, run_id).get("trajectory.csv")
    if blob is None:
        return []
    rows = read_table(store.blobs.read(blob)).query("frame == @frame").dropna(subset=["x_px", "angle_deg"])
    return parse_boxes(csv_bytes(rows)) if len(rows) else []


def files_of(store: Store, run_id: int) -> dict[str, bytes]:
    """Everything that `spinetrace track` or `spinetrace ct` would have written."""
    with store.reading() as session:
        return {name: store.blobs.read(blob) for name, blob in queries.files_of(session, run_id).items()}


def read_table(content: bytes) -> pd.DataFrame:
    """One of our own CSV files."""
    return pd.read_csv(io.BytesIO(content))


def export_cohort(store: Store, cohort: str) -> dict[str, bytes]:
    """The CSV files of the cohort's current runs, by name."""
    if (cohort := cohort.strip()) not in cohort_names(store):
        raise InputError("There is no cohort of that name. Names are case-sensitive; the worklist lists them.")
    with store.reading() as session:
        results = {name: session.execute(queries.cohort_results(name, cohort)) for name in RESULT_TABLES}
        return {f"{name}.csv": csv_bytes(rows_table(rows.all(), list(rows.keys()))) for name, rows in results.items()}
