"""The commands that bring studies in. Each loads what it needs late, so that a decoder can start meanwhile."""

import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from analysis.cli.analysing import FILM_OPTIONS, TRACKING_OPTIONS, picked
from analysis.cli.progress_line import ProgressLine
from analysis.errors import InputError
from analysis.imaging.isolation import Paths, Reader

if TYPE_CHECKING:
    from analysis.workflows.cohorts.intake import Outcome
    from analysis.workflows.cohorts.manifest import Manifest
    from analysis.workflows.importing.filing import Filing
    from analysis.workflows.records.studies import Run


def import_(arguments: Namespace) -> None:
    """Store a study from its files."""
    _import(arguments, arguments.paths)


def pacs_fetch(arguments: Namespace) -> None:
    """Store a study from the PACS."""
    from analysis.workflows.exchange.pacs import fetched
    from analysis.workflows.home import open_store

    with ExitStack() as stack:
        with ProgressLine("Fetching the study"):
            folder = stack.enter_context(fetched(open_store(), arguments.uid))
        _import(arguments, folder)


def pacs_search(arguments: Namespace) -> None:
    """List the PACS's studies."""
    from analysis.workflows.exchange.pacs import search
    from analysis.workflows.home import open_store

    studies, more = search(
        open_store(), patient_id=arguments.patient, **picked(arguments, "accession", "since", "page")
    )
    for study in studies:
        print(*("".join(filter(str.isprintable, text)) for text in vars(study).values()), sep="\t")
    print(f"There are more, on --page {arguments.page + 1}." if more else f"{len(studies)} found.", file=sys.stderr)


def manifest(arguments: Namespace) -> None:
    """Store the studies that a table lists, or only say what would be stored."""
    from analysis.imaging.tables.reading import table_bytes
    from analysis.workflows.cohorts.intake import Outcome, import_manifest
    from analysis.workflows.cohorts.manifest import read_manifest
    from analysis.workflows.home import open_store

    store = open_store()
    table = table_bytes(arguments.table, "manifest")
    folder = arguments.folder or arguments.table.parent
    listed = read_manifest(store, table, folder, **picked(arguments, "cohort", "skip", "same_patient"))
    _describe_manifest(listed, with_values=arguments.preview)
    rows = len(listed.entries)
    if arguments.preview:
        problems = _tell_outcomes((Outcome(entry.line, None, entry.problem) for entry in listed.entries), rows)
    else:
        problems = _tell_outcomes(import_manifest(store, listed, keep_text=arguments.keep_text), rows)
        if arguments.wait:
            wait_for_cohorts(sorted({entry.filing.cohort for entry in listed.entries if entry.filing}))
    if problems:
        raise InputError(f"{problems} of {rows} rows cannot be imported. Mend them, and run this again.")


def demo(arguments: Namespace) -> None:
    """Simulate the demo cohort."""
    from analysis.workflows.jobs.companion import exit_with_parent

    if arguments.companion:
        exit_with_parent()
    from analysis.workflows.home import open_store
    from analysis.workflows.importing.demo import COHORT, import_demo

    with ProgressLine("Simulating the demo cohort"):
        count = len(list(import_demo(open_store())))
    print(f"Simulated and stored {count} studies.", flush=True)
    if not arguments.companion:
        wait_for_cohorts([COHORT])
        print(f"The cohort '{COHORT}' is ready. See it with `spinetrace serve`.")


def wait_for_cohorts(cohorts: list[str]) -> None:
    """See the cohorts' pending runs finished, with a line for each."""
    from analysis.workflows.home import open_store
    from analysis.workflows.jobs.activity import backlog
    from analysis.workflows.jobs.waiting import finish_cohorts
    from analysis.workflows.report.figures import duration

    store = open_store()
    with ProgressLine("Analysing") as progress:
        for ended, run in enumerate(finish_cohorts(store, cohorts), 1):
            state = backlog(store, cohorts)
            progress(ended / (ended + state.pending))
            ending = run.message or f"{run.status}."
            time_left = f", about {duration(state.seconds_left)}" if state.pending and state.seconds_left else ""
            progress.say(f"Study {run.study_id}, run {run.id}: {ending} {state.pending} left{time_left}.")


def _describe_manifest(listed: "Manifest", *, with_values: bool) -> None:
    covariates = ", ".join(listed.covariates) or "none"
    print(f"{len(listed.entries)} rows. These columns are stored as covariates: {covariates}.")
    if with_values:
        for name, values in listed.examples().items():
            print(f"  {name}: {' | '.join(values)}")
    if listed.withheld:
        print(f"Not stored, because they are skipped or could identify a patient: {', '.join(listed.withheld)}.")
    for note in listed.notes:
        print(note)


def _tell_outcomes(outcomes: Iterable["Outcome"], rows: int) -> int:
    """Print a line for each of a manifest's rows, and count the problems."""
    problems = 0
    with ProgressLine("Importing") as progress:
        for done, outcome in enumerate(outcomes, 1):
            progress(done / rows)
            if imported := outcome.imported:
                stored = "was already stored" if imported.already_stored else "is stored"
                progress.say(f"Line {outcome.line}: study {imported.study_id} {stored}.", *imported.notes)
            elif outcome.problem:
                problems += 1
                progress.say(f"Line {outcome.line}: {outcome.problem}")
    return problems


def _import(arguments: Namespace, path: Paths) -> None:
    with Reader() as reader, ProgressLine("Reading the study"):
        from analysis.workflows.home import open_store
        from analysis.workflows.importing.from_files import masks_asked_for
        from analysis.workflows.importing.storing import import_study
        from analysis.workflows.kinds import kind_of
        from analysis.workflows.records.studies import get_study

        study = reader.read(path, series=arguments.series, meanwhile=partial(_get_ready, arguments))
    kind = kind_of(study)
    images = kind.images_of(study)
    print(*(f"{name}: {text}" for name, text in kind.describe(study).items()), sep="\n")
    for note in dict.fromkeys(note for image in images for note in image.notes):
        print(note, flush=True)
    if arguments.preview:
        return
    store = open_store()
    with ProgressLine("Storing the study"):
        masks = masks_asked_for(study, arguments.blank or (), keep_text=arguments.keep_text)
        imported = import_study(store, study, _filing(arguments, images[0].origin.patient_id), masks=masks)
    if not imported.already_stored and any(image.masks for image in get_study(store, imported.study_id).images):
        print("Text that was burned into the picture is blanked in the stored copy.")
    stored = "was already stored" if imported.already_stored else "is stored"
    print(f"Study {imported.study_id} {stored}.", *imported.notes, flush=True)
    if arguments.wait or imported.already_stored:
        run = _finish(imported.run_id)
        if run.needs_marks:
            print(f"It needs boxes. {run.message}")
        elif run.status == "failed":
            raise InputError(run.message)
        else:
            print(f"Run {run.id} is {run.status}.")
    else:
        print(f"Run {imported.run_id} is queued. The dashboard or `spinetrace worker` will analyse it.")


def _finish(run_id: int) -> "Run":
    """Give a run once it has ended, and show its progress meanwhile."""
    from analysis.workflows.home import open_store
    from analysis.workflows.jobs.waiting import Waiter
    from analysis.workflows.records.studies import Run

    with ProgressLine("Analysing") as progress, Waiter(open_store()) as waiter:
        for run in waiter.watch(Run, run_id):
            progress(run.progress)
    return run


def _get_ready(arguments: Namespace) -> None:
    """Do what storing and analysing will need, while another process decodes the study."""
    from analysis.workflows.home import open_store
    from analysis.workflows.jobs.queue import open_queue
    from analysis.workflows.kinds import all_kinds

    all_kinds()
    if arguments.preview:
        return
    open_queue(open_store())
    if arguments.wait:
        import_module("torch")


def _filing(arguments: Namespace, header_patient: str) -> "Filing":
    from analysis.workflows.api.inputs import bytes_of, marks_of
    from analysis.workflows.importing.filing import Filing

    marks, untracked = marks_of(arguments.boxes, arguments.trajectory)
    options: dict[str, Any] = picked(arguments, *TRACKING_OPTIONS, *FILM_OPTIONS, "lowest") | {
        "upside_down": arguments.upside_down or None
    }
    return Filing(
        header_patient if arguments.patient is None else arguments.patient,
        arguments.cohort,
        boxes=marks,
        truth=bytes_of(arguments.truth, "truth") if arguments.truth else (),
        options=options | untracked,
        visit_date=arguments.date,
        **picked(arguments, "simulated", "issuer", "same_patient"),
    )
