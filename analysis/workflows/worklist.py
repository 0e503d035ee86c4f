"""The worklist, and one patient's visits."""

from collections.abc import Collection, Sequence

import pandas as pd
from sqlalchemy import Select, case, func, select
from sqlalchemy.orm import aliased

from analysis.workflows.csv_tables import rows_table
from db import queries
from db.store import Store
from db.tables import AngleResult, Patient, Run, Signature, Study

STATUSES = ("needs boxes", "queued", "running", "failed", "cancelled", "to review", "signed")
FINDINGS = ("flagged", "partly assessed", "not assessable", "nothing flagged")
ORDERS = ("Newest first", "Oldest first", "Patient", "Status", "Finding")
PROGRESSION_DEG = 5.0
STATUS = case(
    (Run.id.is_(None), "needs boxes"),
    (Signature.id.is_not(None), "signed"),
    (Run.status == "done", "to review"),
    else_=Run.status,
)


def worklist(store: Store, study_ids: Sequence[int]) -> list[tuple[Study, Run | None, str]]:
    """Those studies in that order, each with its newest run and its status."""
    query = with_newest_run(select(Study, Run, STATUS)).where(Study.id.in_(study_ids))
    with store.reading() as session:
        rows = {study.id: (study, run, status) for study, run, status in session.execute(query)}
    return [rows[number] for number in study_ids if number in rows]


def find_studies(
    store: Store,
    *,
    cohort: str | None = None,
    patient_contains: str = "",
    statuses: Collection[str] = (),
    findings: Collection[str] = (),
    order: str = ORDERS[0],
) -> list[int]:
    keys = {
        "Newest first": Study.id.desc(),
        "Oldest first": Study.id,
        "Patient": Patient.code,
        "Status": case({name: rank for rank, name in enumerate(STATUSES)}, value=STATUS),
        "Finding": case({name: rank for rank, name in enumerate(FINDINGS)}, value=Run.finding, else_=len(FINDINGS)),
    }
    query = select(Study.id).join(Patient).where(Patient.code.icontains(patient_contains.strip(), autoescape=True))
    if statuses or findings or order in ("Status", "Finding"):
        query = with_newest_run(query)
    for wanted, condition in (
        (cohort, Study.cohorts.any(name=cohort)),
        (statuses, STATUS.in_(statuses)),
        (findings, Run.finding.in_(findings)),
    ):
        if wanted:
            query = query.where(condition)
    with store.reading() as session:
        return list(session.scalars(query.order_by(keys[order], Study.id.desc())))


def with_newest_run(query: Select) -> Select:
    other = aliased(Run)
    newest = select(func.max(other.id)).where(other.study_id == Study.id, ~other.comparison).correlate(Study)
    query = query.select_from(Study).outerjoin(Run, Run.id == newest.scalar_subquery())
    return query.outerjoin(Signature, Signature.run_id == Run.id)


def visits_of(store: Store, patient_id: int) -> list[tuple[Study, Run]]:
    """The patient's analysed studies with their current runs, by date. Undated ones come last, as imported."""
    query = (
        select(Study, Run)
        .join(Run)
        .where(
            Study.patient_id == patient_id,
            Run.id.in_(
                queries.current_run_ids(
                    Run.study_id.in_(select(Study.id).filter_by(patient_id=patient_id).correlate(None))
                )
            ),
        )
    )
    with store.reading() as session:
        return [(study, run) for study, run in session.execute(query.order_by(Study.visit_date.nulls_last(), Study.id))]


def cobb_history(store: Store, patient_id: int) -> pd.DataFrame:
    """Each CT's largest coronal Cobb angle, and its change since the first dated one.

    There is no change where a visit has no date, the curve is to the other side, or a scan cuts it off.
    """
    rows, first = [], None
    for study, run in visits_of(store, patient_id):
        with store.reading() as session:
            largest = (
                select(AngleResult)
                .filter_by(run_id=run.id, plane="coronal", method="cobb")
                .order_by(AngleResult.angle_deg.desc())
            )
            angle = session.scalar(largest)
        if angle is None:
            continue
        change_deg = None
        if study.visit_date and not angle.at_least:
            first = first or angle
            if angle is not first and (angle.side == first.side or None in (angle.side, first.side)):
                change_deg = angle.angle_deg - first.angle_deg
        progressed = None if change_deg is None else change_deg >= PROGRESSION_DEG
        rows.append(
            (
                study.id,
                study.visit_date,
                f"{angle.upper_level} to {angle.lower_level}",
                angle.side,
                angle.angle_deg,
                angle.uncertainty_deg,
                angle.at_least,
                angle is first,
                change_deg,
                progressed,
            )
        )
    return rows_table(
        rows,
        [
            "study",
            "date",
            "levels",
            "side",
            "angle_deg",
            "uncertainty_deg",
            "at_least",
            "baseline",
            "change_deg",
            "progressed",
        ],
    )
