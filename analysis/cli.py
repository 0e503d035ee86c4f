"""The `spinetrace` command. Each command imports what it needs, so that none waits for the others' libraries."""

import argparse
import logging
import sys
from collections.abc import Callable, Sequence
from datetime import date
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analysis.errors import InputError
from analysis.workflows.options import DETECTORS, DEVICES, IMPORTED, OUTLINES, CtOptions, TrackOptions

if TYPE_CHECKING:
    from analysis.workflows.outputs import Outputs

Arguments = argparse.Namespace
MODELS = ("siamese", "siamfc", "dcir", "column", "cascade", "body")


def serve(arguments: Arguments) -> None:
    """Open the dashboard, with a worker, on 127.0.0.1."""
    from streamlit.web import cli

    from analysis.workflows.companion import ensure_worker
    from analysis.workflows.home import open_store

    open_store()
    ensure_worker()
    package = find_spec("dashboard")
    assert package and package.origin
    port = ["--server.port", str(arguments.port)] if arguments.port else []
    cli.main(["run", str(Path(package.origin).with_name("Home.py")), *port], prog_name="streamlit")


def track(arguments: Arguments) -> None:
    """Track the marked vertebrae through a clip, and judge each segment."""
    from analysis.imaging.study import read_cine
    from analysis.workflows.track import analyse_cine

    request = _track_request(arguments, arguments.criteria or TrackOptions.criteria)
    outputs = analyse_cine(read_cine(arguments.cine), **request)
    written = {(arguments.out / name).resolve() for name in (*outputs.all_files(), "errors.csv")}
    if any(table and table.resolve() in written for table in (arguments.boxes, arguments.trajectory, arguments.truth)):
        raise InputError("A result would be written over one of the tables given. Choose another folder for --out.")
    (arguments.out / "errors.csv").unlink(missing_ok=True)
    _deliver(outputs, arguments.out, "segments")


def ct(arguments: Arguments) -> None:
    """Find and name the vertebral bodies in a CT scan, and measure its curves."""
    from analysis.imaging.study import read_volume
    from analysis.workflows.ct import analyse_ct

    options = CtOptions(arguments.detector, arguments.outline, arguments.device)
    _deliver(analyse_ct(read_volume(arguments.study), options), arguments.out, "angles")


def import_(arguments: Arguments) -> None:
    """Store a study, and queue its analysis."""
    from analysis.imaging.study import read_study
    from analysis.workflows.home import open_store
    from analysis.workflows.importing import import_study
    from analysis.workflows.site_criteria import find_criteria

    store = open_store()
    request = _track_request(arguments, find_criteria(store, arguments.criteria)) | {"visit_date": arguments.date}
    names = {"patient": arguments.patient, "cohort": arguments.cohort, "simulated": arguments.simulated}
    imported = import_study(store, read_study(arguments.path), **names, **request)
    print(f"Study {imported.study_id} {'was already' if imported.already_stored else 'is'} stored.")
    if imported.run_id is None:
        print("It needs boxes: draw them in the dashboard, or import it again with --boxes.")
    elif arguments.wait or imported.already_stored:
        _wait_for(imported.run_id)
    else:
        print(f"Run {imported.run_id} is queued. The dashboard or `spinetrace worker` will analyse it.")


def export(arguments: Arguments) -> None:
    """Write the current results of a cohort's studies as CSV."""
    from analysis.workflows.home import open_store
    from analysis.workflows.outputs import write_files
    from analysis.workflows.studies import export_cohort

    files = export_cohort(open_store(), arguments.cohort)
    write_files(files, arguments.out)
    print(f"Wrote {', '.join(files)}.")


def report(arguments: Arguments) -> None:
    """Write a stored study's current run as a PDF report, and a clip's overlay as a video."""
    from analysis.workflows.home import open_store
    from analysis.workflows.outputs import write_files
    from analysis.workflows.overlay import overlay_video
    from analysis.workflows.report import report_pdf
    from analysis.workflows.studies import get_study, runs_of

    study = get_study(store := open_store(), arguments.study)
    if (run := next((run for run in runs_of(store, study.id) if run.status == "done"), None)) is None:
        raise InputError("The study has no finished analysis yet.")
    files = {"report.pdf": report_pdf(store, run.id)} | (
        {"overlay.mp4": overlay_video(store, run.id)} if study.kind == "cine" else {}
    )
    write_files(files, arguments.out)
    print(f"Wrote {', '.join(files)}.")


def worker(arguments: Arguments) -> None:
    """Analyse queued studies until stopped."""
    from analysis.workflows.companion import exit_with_parent

    if arguments.companion:
        exit_with_parent()
    from analysis.workflows.home import open_store
    from analysis.workflows.worker import work

    work(open_store())


def demo(arguments: Arguments) -> None:
    """Simulate a demo cohort, store it and analyse it."""
    from analysis.workflows.demo import COHORT, import_demo
    from analysis.workflows.home import open_store

    for imported in import_demo(open_store()):
        assert imported.run_id
        _wait_for(imported.run_id)
    print(f"The cohort '{COHORT}' is ready. See it with `spinetrace serve`.")


def train(arguments: Arguments) -> None:
    """Train one of the models again. An interrupted run resumes from its checkpoint."""
    from analysis.workflows import train

    logging.basicConfig(level=logging.INFO, format="%(message)s")
    settings = {name: getattr(arguments, name) for name in ("videos", "steps", "device", "bfloat16")}
    train.train(arguments.model, arguments.data, arguments.out, **settings)


def _track_request(arguments: Arguments, criteria: str | dict[str, Any]) -> dict[str, Any]:
    from analysis.imaging.box_table import read_boxes

    tracker, table, name = (
        (IMPORTED, arguments.trajectory, "trajectory")
        if arguments.trajectory
        else (arguments.tracker, arguments.boxes, "boxes")
    )
    return {
        "boxes": read_boxes(table, name=name) if table else [],
        "options": TrackOptions(tracker, arguments.pixel_mm, arguments.anterior, criteria, arguments.device),
        "truth": read_boxes(arguments.truth, name="truth") if arguments.truth else [],
    }


def _deliver(outputs: "Outputs", folder: Path, shown: str) -> None:
    from analysis.workflows.outputs import write_files

    files = outputs.all_files()
    write_files(files, folder)
    table = outputs.results[shown].loc[:, :"finding"]
    if len(table):
        print(
            table.map(
                lambda cell: f"{cell:.1f}" if isinstance(cell, float) else "" if cell is None else cell
            ).to_string(index=False)
        )
    print(*outputs.notes, f"Wrote {', '.join(files)}. For research only: not a certified medical device.", sep="\n")


def _wait_for(run_id: int) -> None:
    from analysis.workflows.home import open_store
    from analysis.workflows.worker import finish

    run = finish(open_store(), run_id)
    if run.status == "failed":
        raise InputError(run.message)
    print(f"Run {run_id} is {run.status}.")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="spinetrace", description="Vertebral motion and spinal curvature. For research only."
    )
    parser.add_argument("--version", action="version", version=version("spinetrace"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        action: Callable[[Arguments], None], *, out: bool = False, device: bool = False
    ) -> argparse.ArgumentParser:
        one = commands.add_parser(action.__name__.rstrip("_"), help=action.__doc__, description=action.__doc__)
        one.set_defaults(action=action)
        if out:
            one.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to write into")
        if device:
            one.add_argument("--device", choices=DEVICES, default="auto")
        return one

    command(serve).add_argument("--port", type=int, help="8501 by default")
    one = command(track, out=True, device=True)
    one.add_argument("cine", type=Path, help="DICOM, a video, or a folder or zip of frames")
    _add_tracking_options(one, boxes_required=True)
    one = command(ct, out=True, device=True)
    one.add_argument("study", type=Path, help="a DICOM folder, zip or multi-frame file, or NIfTI")
    one.add_argument("--detector", choices=DETECTORS, default=CtOptions.detector, help="what finds the bodies")
    one.add_argument("--outline", choices=OUTLINES, default=CtOptions.outline, help="what outlines them")
    one = command(import_, device=True)
    one.add_argument("path", type=Path, help="a clip or a CT scan")
    one.add_argument("--patient", required=True, metavar="ID")
    one.add_argument("--cohort", required=True, metavar="NAME")
    one.add_argument("--date", type=date.fromisoformat, metavar="YYYY-MM-DD", help="of the visit, if not the header's")
    one.add_argument("--simulated", action="store_true", help="label the study as simulated wherever it shows")
    one.add_argument("--wait", action="store_true", help="see the analysis finished, with or without a worker")
    _add_tracking_options(one, boxes_required=False)
    command(export, out=True).add_argument("--cohort", required=True, metavar="NAME")
    command(report, out=True).add_argument("study", type=int, help="its number, as import and export give it")
    command(worker).add_argument("--companion", action="store_true", help=argparse.SUPPRESS)
    command(demo)
    one = command(train, out=True, device=True)
    one.add_argument("model", choices=MODELS)
    one.add_argument("--data", type=Path, required=True, metavar="DIR", help="CT scans, as <group>/<scan>/ct.nii.gz")
    one.add_argument("--videos", type=Path, metavar="DIR", help="unlabelled videos of your own, for siamfc")
    one.add_argument("--steps", type=int, help="instead of the shipped model's")
    one.add_argument("--bfloat16", action="store_true", help="faster on processors with AVX-512 BF16, slower on others")
    return parser


def _add_tracking_options(parser: argparse.ArgumentParser, *, boxes_required: bool) -> None:
    marks = parser.add_mutually_exclusive_group(required=boxes_required)
    marks.add_argument("--boxes", type=Path, metavar="CSV", help="a box for each vertebra, on any frames")
    marks.add_argument(
        "--trajectory", type=Path, metavar="CSV", help="another program's trajectory, to measure instead of tracking"
    )
    parser.add_argument(
        "--tracker",
        default=TrackOptions.tracker,
        metavar="NAME",
        help="siamese (the default), siamfc, asbpf, dcir, tgpr, ecc or a plug-in",
    )
    parser.add_argument("--pixel-mm", type=float, metavar="F", help="the size of a pixel at the spine")
    parser.add_argument("--anterior", choices=("left", "right"), help="the side of the picture that the patient faces")
    parser.add_argument("--criteria", metavar="NAME", help="white-panjabi, surgical, or on import the site's own")
    parser.add_argument("--truth", type=Path, metavar="CSV", help="true boxes, for a table of errors")


def main(words: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(words)
    try:
        arguments.action(arguments)
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    except OSError as error:
        print(
            f"A file could not be read or written: {error.strerror or type(error).__name__}. Check the paths.",
            file=sys.stderr,
        )
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
