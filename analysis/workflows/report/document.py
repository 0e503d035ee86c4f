"""One run as a PDF report."""

from collections.abc import Iterator
from importlib.metadata import version

from reportlab.platypus import Flowable, KeepTogether

from analysis.workflows.kinds import Section
from analysis.workflows.records.stored_run import StoredRun, stored_run
from analysis.workflows.records.studies import runs_of
from analysis.workflows.report.pdf import document, heading, picture, small, table, text, title
from analysis.workflows.review.decisions import is_going_back, lineage_of
from analysis.workflows.site.roles import log_access
from db.store import Store

NOTICE = "For research only: Spinetrace is not a certified medical device."


def report_pdf(store: Store, run_id: int) -> bytes:
    """Give a finished run's report."""
    stored = stored_run(store, run_id)
    log_access(store, f"Exported the report of run {run_id}", stored.study.id)
    footer = f"{'SIMULATED. ' if stored.study.simulated else ''}{NOTICE}"
    return document(list(_story(stored)), whose=_whose(stored), footer=footer)


def _whose(stored: StoredRun) -> str:
    study = stored.study
    return (
        f"Patient {study.patient}. Visit: {study.visit_date or 'date unknown'}. Study {study.id}, run {stored.run.id}."
    )


def _story(stored: StoredRun) -> Iterator[Flowable]:
    run = stored.run
    kind = stored.kind
    yield title(kind.report_title)
    yield text(_whose(stored))
    yield text(" ".join(_standing(stored)), bold=True)
    if run.signature and run.signature.notes:
        yield heading("The reader's notes")
        yield text(run.signature.notes)
    lineage = lineage_of(stored.store, run)
    if corrections := [one for one in lineage if one.by_hand and not is_going_back(one)]:
        yield heading("Corrected by hand")
        yield from (text(f"{one.change}, by {one.author}.") for one in corrections)
    yield heading("Impression")
    lines = kind.impression(stored.result)
    if not (lines and lines[0].is_flagged):
        yield text(kind.headline(stored.result), bold=True)
    yield from (text(f"{line.term}. {line.sentence}", bold=line.is_flagged) for line in lines)
    yield from (text(f"Take care. {warning}") for warning in stored.warnings)
    main, *further = kind.sections(stored.result)
    yield _section(main)
    if png := kind.picture(stored):
        yield picture(png)
    yield from map(_section, further)
    history = [f"Run {one.id}: {one.change}, by {one.author}, {one.created_at:%Y-%m-%d %H:%M} UTC." for one in lineage]
    notes = [note for note in run.notes if note not in stored.warnings]
    versions = (
        f"Report by Spinetrace {version('spinetrace')}. Model {run.model_version}. Input {run.input_digest[:12]}."
    )
    yield KeepTogether([heading("Notes and versions"), *map(small, (*notes, *history, versions))])


def _standing(stored: StoredRun) -> Iterator[str]:
    run = stored.run
    if run.signature:
        yield f"Signed by {run.signature.signer}, {run.signature.signed_at:%Y-%m-%d %H:%M} UTC."
    else:
        yield "DRAFT: not signed."
    if run.amends_id:
        yield f"It amends the signed run {run.amends_id}."
    if newer := [one.id for one in runs_of(stored.store, run.study_id) if one.status == "done" and one.id > run.id]:
        yield f"SUPERSEDED by run {newer[0]}."
    if stored.study.simulated:
        yield "SIMULATED: this study shows no real patient."


def _section(section: Section) -> Flowable:
    content = table(section.rows) if section.rows else text("None could be measured.")
    return KeepTogether([heading(section.title), content, small(section.note)])
