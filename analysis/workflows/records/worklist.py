"""The worklist, and one patient's visits."""

from collections.abc import Collection, Sequence

from sqlalchemy import Select, case, func, select
from sqlalchemy.orm import aliased

from analysis.measures.findings import Finding
from db import queries
from db.store import Store
from db.tables import Patient, Run, Signature, Study

STATUSES = ("needs boxes", "queued", "running", "failed", "cancelled", "to review", "signed")
FINDINGS = tuple(finding.value for finding in Finding)
ORDERS = ("Newest first", "Oldest first", "Patient", "Status", "Finding")
STATUS = case(
    (Run.id.is_(None) | Run.needs_marks, "needs boxes"),
    (Signature.id.is_not(None), "signed"),
    (Run.status == "done", "to review"),
    else_=Run.status,
)


def worklist(store: Store, study_ids: Sequence[int]) -> list[tuple[Study, Run | None, str]]:
    """Fetch those studies in that order, each with its newest run and its status."""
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
    """Find the numbers of the studies that pass every filter, in one of ORDERS."""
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


def next_to_review(store: Store, order: Sequence[int], *, after: int) -> int | None:
    """Find the study that waits for review next in a list of studies, going round from its end to its start."""
    waiting = set(find_studies(store, statuses=["to review"])) - {after}
    start = order.index(after) if after in order else 0
    return next((number for number in (*order[start:], *order[:start]) if number in waiting), None)


def with_newest_run(query: Select) -> Select:
    """Join each study to its newest run. One that was cancelled counts only where there is no other."""
    other = aliased(Run)
    newest_id = func.coalesce(func.max(other.id).filter(other.status != "cancelled"), func.max(other.id))
    newest = select(newest_id).where(other.study_id == Study.id, ~other.comparison).correlate(Study)
    query = query.select_from(Study).outerjoin(Run, Run.id == newest.scalar_subquery())
    return query.outerjoin(Signature, Signature.run_id == Run.id)


def visits_of(store: Store, patient_id: int) -> list[tuple[Study, Run]]:
    """List a patient's analysed studies with their current runs, by date. Undated ones come last, as imported."""
    theirs = select(Study.id).filter_by(patient_id=patient_id).correlate(None)
    query = select(Study, Run).join(Run).where(Run.id.in_(queries.current_run_ids(Run.study_id.in_(theirs))))
    with store.reading() as session:
        return [(study, run) for study, run in session.execute(query.order_by(Study.visit_date.nulls_last(), Study.id))]
