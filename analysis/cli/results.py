"""The commands that work on stored studies."""

from argparse import Namespace

from analysis.cli.importing import wait_for_cohorts
from analysis.cli.progress_line import ProgressLine
from analysis.errors import InputError
from analysis.workflows.home import open_store

MAX_SHOWN_VALUES = 30


def analyse(arguments: Namespace) -> None:
    """Queue the analyses of a cohort's studies."""
    from analysis.workflows.cohorts.batches import analyse_cohort
    from analysis.workflows.site.criteria import find_criteria

    criteria = arguments.criteria and find_criteria(open_store(), arguments.criteria)
    changes = {"tracker": arguments.tracker, "criteria": criteria}
    with ProgressLine("Queueing") as progress:
        outcomes = analyse_cohort(open_store(), arguments.cohort, again=arguments.again, **changes, progress=progress)
    _queued(outcomes, arguments)


def compare(arguments: Namespace) -> None:
    """Queue each of several trackers on a cohort's clips that have truth."""
    from analysis.workflows.cohorts.batches import compare_trackers

    with ProgressLine("Queueing") as progress:
        outcomes = compare_trackers(open_store(), arguments.cohort, arguments.trackers, progress=progress)
    _queued(outcomes, arguments)


def export(arguments: Namespace) -> None:
    """Write a cohort's tables, and say which covariates a pseudonymous export holds."""
    from analysis.workflows.cohorts.export import covariate_names, covariate_values, export_cohort
    from analysis.workflows.out_folder import write_output

    store = open_store()
    cohort = arguments.cohort.strip()
    options = {"pseudonyms": arguments.pseudonyms, "covariates": arguments.covariates}
    with ProgressLine("Exporting") as progress:
        files = export_cohort(store, cohort, tables=arguments.tables, **options, progress=progress)
        written = write_output(arguments.out, "export", files)
    print(f"Wrote {', '.join(written)}.")
    if arguments.pseudonyms:
        exported = covariate_values(store, cohort, arguments.covariates or ())
        for name, values in exported.items():
            more = f" and {len(values) - MAX_SHOWN_VALUES} more" if len(values) > MAX_SHOWN_VALUES else ""
            print(f"Check that {name} identifies nobody. It holds: {' | '.join(values[:MAX_SHOWN_VALUES])}{more}")
        if withheld := [name for name in covariate_names(store, cohort) if name not in exported]:
            print(f"Covariates left out, unless --covariates names them: {', '.join(withheld)}.")


def report(arguments: Namespace) -> None:
    """Write a study's report."""
    from analysis.workflows.out_folder import write_files
    from analysis.workflows.records.studies import current_run
    from analysis.workflows.report.files import report_files

    store = open_store()
    with ProgressLine("Making the report"):
        files = report_files(store, current_run(store, arguments.study).id, dicom=arguments.dicom)
    write_files(arguments.out, "report --dicom" if arguments.dicom else "report", files)
    print(f"Wrote {', '.join(files)}.")


def pacs_send(arguments: Namespace) -> None:
    """Send a study's current result to the PACS."""
    from analysis.workflows.exchange.sending import send
    from analysis.workflows.records.studies import current_run

    with ProgressLine("Sending"):
        count = send(open_store(), current_run(open_store(), arguments.study).id)
    print(f"The PACS took {count} of our objects.")


def delete(arguments: Namespace) -> None:
    """Delete a patient with everything of theirs, once `--yes` confirms it."""
    from analysis.workflows.review.deleting import delete_patient, drop_waiting_imports, find_patient, remove_leftovers

    # This comes first, because an interrupted import or deletion leaves files, and no patient to find.
    if arguments.yes:
        drop_waiting_imports(open_store(), arguments.patient)
        remove_leftovers(open_store(), wait_s=0)
    patient_id = find_patient(open_store(), arguments.patient, arguments.issuer)
    if not arguments.yes:
        raise InputError("This deletes the patient's studies, results and signatures for good. Add --yes to do it.")
    print(f"Deleted the patient, with {delete_patient(open_store(), patient_id)} of their studies.")


def edit(arguments: Namespace) -> None:
    """Correct a study's details, and print what changed."""
    from analysis.workflows.review.details import correct_study

    changes = correct_study(
        open_store(),
        arguments.study,
        patient=arguments.patient,
        issuer=arguments.issuer,
        visit_date=arguments.date,
        undated=arguments.undated,
        cohorts=arguments.cohort,
        simulated=arguments.simulated,
        same_patient=arguments.same_patient,
    )
    print(f"{'. '.join(changes) or 'Nothing differs, so nothing was changed'}.")


def merge(arguments: Namespace) -> None:
    """Move one patient's studies to another patient."""
    from analysis.workflows.review.deleting import find_patient
    from analysis.workflows.review.details import merge_patients

    store = open_store()
    merged = find_patient(store, arguments.patient, arguments.issuer)
    kept = find_patient(store, arguments.into, arguments.into_issuer)
    print(f"Merged the two patients. {merge_patients(store, merged, kept)} of the studies changed hands.")


def blank(arguments: Namespace) -> None:
    """Blank an area in every frame of a stored study."""
    from analysis.workflows.importing.blanking import blank_study

    with ProgressLine("Blanking"):
        blank_study(open_store(), arguments.study, arguments.blank, image_number=arguments.frame)
    print("The area is blank in every frame, and the old pixels are gone. Backups keep theirs.")


def _queued(outcomes: dict[str, int], arguments: Namespace) -> None:
    print("; ".join(f"{count} {what}" for what, count in outcomes.items()) or "There is no such study", end=".\n")
    if arguments.wait:
        wait_for_cohorts(arguments.cohort)
