"""The commands that work on stored studies."""

from argparse import Namespace

from analysis.commands.importing import wait_for_cohorts
from analysis.errors import InputError
from analysis.workflows.home import open_store


def analyse(arguments: Namespace) -> None:
    from analysis.workflows.cohorts.batches import analyse_cohort
    from analysis.workflows.site_criteria import find_criteria

    criteria = arguments.criteria and find_criteria(open_store(), arguments.criteria)
    changes = {"tracker": arguments.tracker, "criteria": criteria}
    _queued(analyse_cohort(open_store(), arguments.cohort, again=arguments.again, **changes), arguments)


def compare(arguments: Namespace) -> None:
    from analysis.workflows.cohorts.batches import compare_trackers

    _queued(compare_trackers(open_store(), arguments.cohort, arguments.trackers), arguments)


def export(arguments: Namespace) -> None:
    from analysis.workflows.cohorts.export import TABLES, export_cohort, write_export

    files = export_cohort(
        open_store(), arguments.cohort, tables=arguments.tables or TABLES, pseudonyms=arguments.pseudonyms
    )
    print(f"Wrote {', '.join(write_export(files, arguments.out))}.")


def report(arguments: Namespace) -> None:
    from analysis.workflows.outputs import write_files
    from analysis.workflows.studies import current_run

    run = current_run(store := open_store(), arguments.study)
    if arguments.dicom:
        from analysis.workflows.dicom_export import dicom_files

        files = dicom_files(store, run.id)
    else:
        from analysis.workflows.overlay import overlay_video
        from analysis.workflows.report import report_pdf

        files = {"report.pdf": report_pdf(store, run.id)}
        if run.method != "ct":
            files["overlay.mp4"] = overlay_video(store, run.id)
    write_files(files, arguments.out)
    print(f"Wrote {', '.join(files)}.")


def pacs_send(arguments: Namespace) -> None:
    from analysis.workflows.pacs import send
    from analysis.workflows.studies import current_run

    print(f"The PACS took {send(open_store(), current_run(open_store(), arguments.study).id)} of our objects.")


def delete(arguments: Namespace) -> None:
    from analysis.workflows.deleting import delete_patient, find_patient

    patient_id = find_patient(open_store(), arguments.patient, arguments.issuer)
    if not arguments.yes:
        raise InputError("This deletes the patient's studies, results and signatures for good. Add --yes to do it.")
    print(f"Deleted the patient, with {delete_patient(open_store(), patient_id)} of their studies.")


def _queued(outcomes: dict[str, int], arguments: Namespace) -> None:
    print("; ".join(f"{count} {what}" for what, count in outcomes.items()) or "There is no such study", end=".\n")
    if arguments.wait:
        wait_for_cohorts(arguments.cohort)
