"""The `spinetrace` command's words and options. This module loads nothing, so that its help is instant."""

import argparse
from datetime import date
from importlib import import_module
from pathlib import Path
from typing import Any

from analysis.workflows.choices import CT_CRITERIA, DETECTORS, DEVICES, MODELS, OUTLINES, POSTURES, SIDES, VIEWS
from analysis.workflows.exchange.port.settings import USUAL_PORT

Parser = argparse.ArgumentParser
ARGUMENTS: dict[str, dict[str, Any]] = {
    "--out": {"type": Path, "required": True, "metavar": "DIR", "help": "the folder to write into"},
    "--device": {"choices": DEVICES, "default": "auto"},
    "--series": {"type": int, "metavar": "N", "help": "which of several series, by the number that the output gives"},
    "--wait": {"action": "store_true", "help": "see the analysis finished, with or without a worker"},
    "--preview": {"action": "store_true", "help": "show what was found, and store nothing"},
    "--keep-text": {"action": "store_true", "help": "do not blank text that is burned into the frames"},
    "--tracker": {"metavar": "NAME", "help": "siamese (the default), siamfc, asbpf, dcir, tgpr, ecc or a plug-in"},
    "--criteria": {
        "metavar": "NAME",
        "help": "white-panjabi, surgical, or the site's own; for a CT, lying or standing",
    },
    "--boxes": {"type": Path, "metavar": "CSV", "help": "a box for each vertebra; without it, they are found"},
    "--pixel-mm": {
        "type": float,
        "metavar": "F",
        "help": "the size of a pixel at the spine; of films, the first one's",
    },
    "--anterior": {"choices": SIDES, "help": "the side of the picture that the patient faces"},
    "--view": {"choices": VIEWS, "help": "by default the picture's, or else the header's"},
    "--fused": {"metavar": "LEVELS", "help": "a stretch such as L4-S1, to be judged as a fusion"},
    "--posture": {"choices": POSTURES, "help": "of films; by default the header's"},
    "--left": {"choices": SIDES, "help": "the side of a frontal film that shows the patient's left"},
    "--lowest": {"metavar": "LEVEL", "help": "of a CT, the lowest whole vertebra above the sacrum, such as L2"},
    "--issuer": {"metavar": "NAME", "help": "who gave the patient id, where two hospitals' ids could clash"},
    "--cohort": {"required": True, "metavar": "NAME"},
    "--date": {"type": date.fromisoformat, "metavar": "YYYY-MM-DD", "help": "of the visit, if not the header's"},
    "--simulated": {"action": argparse.BooleanOptionalAction, "help": "label the study as simulated wherever it shows"},
    "--same-patient": {
        "action": argparse.BooleanOptionalAction,
        "help": "whether a stored patient with this id, of another cohort or issuer, is the same person",
    },
    "--blank": {
        "type": int,
        "nargs": 4,
        "action": "append",
        "metavar": ("LEFT", "TOP", "WIDTH", "HEIGHT"),
        "help": "an area to blank in every frame, in pixels; may be given several times",
    },
    "--allow": {
        "nargs": "+",
        "default": (),
        "metavar": "ADDRESS",
        "help": "the addresses or networks that may send to the DICOM port",
    },
    "--companion": {"action": "store_true", "help": argparse.SUPPRESS},
    "study": {"type": int, "help": "its number, as import and export give it"},
}
X_RAY_ARGUMENTS = ("--pixel-mm", "--anterior", "--view", "--criteria", "--fused", "--device")
FILM_ARGUMENTS = ("--posture", "--left")
MANY_COHORTS: dict[str, Any] = {
    "required": True,
    "action": "append",
    "metavar": "NAME",
    "help": "may be given several times",
}


def _command(commands: Any, name: str, action: str, about: str, *shared: str) -> Parser:
    """`action` names a module of this package, and its function."""
    parser = commands.add_parser(name, help=about, description=about)
    parser.set_defaults(action=action)
    for argument in shared:
        parser.add_argument(argument, **ARGUMENTS[argument])
    return parser


def _add_tracking(parser: Parser) -> None:
    marks = parser.add_mutually_exclusive_group()
    marks.add_argument("--boxes", **ARGUMENTS["--boxes"])
    marks.add_argument(
        "--trajectory", type=Path, metavar="CSV", help="another program's, to measure instead of tracking"
    )
    for argument in ("--tracker", *X_RAY_ARGUMENTS, "--series"):
        parser.add_argument(argument, **ARGUMENTS[argument])
    parser.add_argument("--upside-down", action="store_true", help="the head is at the bottom of the picture")
    parser.add_argument("--truth", type=Path, metavar="CSV", help="true boxes, or on import a CT's true centres")


def _add_filing(parser: Parser, *, patient_required: bool) -> None:
    parser.add_argument("--patient", required=patient_required, metavar="ID")
    for argument in ("--cohort", "--issuer", "--same-patient", "--date", "--simulated"):
        parser.add_argument(argument, **ARGUMENTS[argument])
    for argument in ("--wait", "--preview", "--keep-text", "--blank", "--lowest", *FILM_ARGUMENTS):
        parser.add_argument(argument, **ARGUMENTS[argument])
    _add_tracking(parser)


def _add_study_commands(commands: Any) -> None:
    one = _command(
        commands, "track", "analysing.track", "Track vertebrae through a clip, and judge each segment.", "--out"
    )
    one.add_argument("cine", type=Path, help="DICOM, a video, or a folder or zip of frames")
    _add_tracking(one)
    one = _command(
        commands,
        "ct",
        "analysing.ct",
        "Name the bodies in a CT scan, measure its curves, and grade its fractures.",
        "--lowest",
        "--out",
        "--series",
        "--device",
    )
    one.add_argument("study", type=Path, help="a DICOM folder, zip or multi-frame file, or NIfTI, NRRD or MetaImage")
    one.add_argument("--detector", choices=DETECTORS, default=DETECTORS[0], help="what finds the bodies")
    one.add_argument("--outline", choices=OUTLINES, default=OUTLINES[0], help="what outlines them")
    one.add_argument(
        "--criteria", choices=CT_CRITERIA, default=CT_CRITERIA[0], help="standing also judges kyphosis and lordosis"
    )
    about = "Measure curves, slips and balance on radiographs, and the movement between them."
    one = _command(commands, "films", "analysing.films", about, "--out", "--boxes", *FILM_ARGUMENTS, *X_RAY_ARGUMENTS)
    one.add_argument(
        "images", type=Path, nargs="+", metavar="IMAGE", help="DICOM, JPEG, PNG or TIFF, or a folder or zip"
    )
    one = _command(commands, "import", "importing.import_", "Store a study, and queue its analysis.")
    one.add_argument("paths", type=Path, nargs="+", metavar="PATH", help="a clip, a CT scan, or one visit's films")
    _add_filing(one, patient_required=True)
    one = _command(
        commands,
        "report",
        "results.report",
        "Write a stored study's PDF report, and a clip's overlay video.",
        "study",
        "--out",
    )
    one.add_argument("--dicom", action="store_true", help="write a structured report and a segmentation instead")
    one = _command(
        commands, "delete", "results.delete", "Delete a patient, with all their studies and results.", "--issuer"
    )
    one.add_argument("--patient", required=True, metavar="ID")
    one.add_argument("--yes", action="store_true", help="confirm it")
    about = "Correct a stored study's patient, date or cohorts."
    one = _command(
        commands, "edit", "results.edit", about, "study", "--issuer", "--same-patient", "--date", "--simulated"
    )
    one.add_argument("--patient", metavar="ID")
    one.add_argument("--undated", action="store_true", help="remove its date")
    one.add_argument("--cohort", action="append", metavar="NAME", help="each cohort that it is to be in")
    one = _command(commands, "merge", "results.merge", "Give all of one patient's studies to another.", "--issuer")
    one.add_argument("--patient", required=True, metavar="ID", help="the one who goes")
    one.add_argument("--into", required=True, metavar="ID", help="the one who stays")
    one.add_argument("--into-issuer", metavar="NAME")
    one = _command(commands, "blank", "results.blank", "Blank an area of a stored clip or film, for good.", "study")
    one.add_argument("--frame", type=int, metavar="N", help="of several films, the one to blank, counted from 0")
    one.add_argument("--blank", "--area", **ARGUMENTS["--blank"], required=True)
    pacs = _command(commands, "pacs", "", "Search a PACS, fetch a study from it, or send it results.").add_subparsers(
        required=True
    )
    one = _command(
        pacs, "search", "importing.pacs_search", "List studies: UID, patient id, issuer, date, modality, accession."
    )
    one.add_argument("--patient", default="", metavar="ID")
    one.add_argument("--accession", default="", metavar="NUMBER")
    one.add_argument("--since", type=date.fromisoformat, metavar="YYYY-MM-DD")
    one.add_argument("--page", type=int, default=1)
    one = _command(pacs, "fetch", "importing.pacs_fetch", "Import a study, by default under the hospital's patient id.")
    one.add_argument("uid", help="the study's UID, from the search")
    _add_filing(one, patient_required=False)
    _command(pacs, "send", "results.pacs_send", "Send a stored study's current results.", "study")


def _add_cohort_commands(commands: Any) -> None:
    one = _command(
        commands,
        "manifest",
        "importing.manifest",
        "Import the studies that a table lists.",
        "--preview",
        "--wait",
        "--keep-text",
        "--same-patient",
    )
    one.add_argument("--skip", nargs="+", default=(), metavar="COLUMN", help="columns that are not to be stored")
    one.add_argument("table", type=Path, help="CSV or xlsx, with the columns patient, cohort and file")
    one.add_argument("--folder", type=Path, metavar="DIR", help="where its paths start, if not beside it")
    one.add_argument("--cohort", default="", metavar="NAME", help="for the rows that name none")
    one = _command(
        commands,
        "analyse",
        "results.analyse",
        "Queue the studies of cohorts that have no result.",
        "--tracker",
        "--criteria",
        "--wait",
    )
    one.add_argument("--cohort", **MANY_COHORTS)
    one.add_argument("--again", action="store_true", help="also those that have one, unless it is signed")
    one = _command(
        commands, "compare", "results.compare", "Queue trackers on the clips of cohorts that have a truth.", "--wait"
    )
    one.add_argument("--cohort", **MANY_COHORTS)
    one.add_argument("--trackers", nargs="+", required=True, metavar="NAME")
    one = _command(
        commands, "export", "results.export", "Write a cohort's current results as CSV.", "--cohort", "--out"
    )
    one.add_argument("--tables", nargs="+", metavar="NAME", help="such as segments; all by default")
    one.add_argument("--pseudonyms", action="store_true", help="in place of patient ids, and with no dates")
    one.add_argument("--covariates", nargs="+", metavar="NAME", help="all by default, but with --pseudonyms none")
    _command(commands, "demo", "importing.demo", "Simulate a demo cohort, store it and analyse it.", "--companion")


def _add_site_commands(commands: Any) -> None:
    one = _command(
        commands, "worker", "operating.worker", "Analyse queued studies until stopped.", "--device", "--companion"
    )
    one.add_argument("--threads", type=int, choices=range(1, 257), metavar="N", help="all the processor's by default")
    about = "Receive studies as the DICOM node SPINETRACE, and store and queue them."
    one = _command(commands, "receive", "operating.receive", about, "--cohort", "--allow", "--companion")
    one.add_argument("--port", type=int, default=USUAL_PORT, help="%(default)s by default")
    one.add_argument("--address", default="127.0.0.1", help="any but loopback needs --allow")
    for name, about, option in (
        ("backup", "Copy the store into a new folder, while it runs.", "--out"),
        ("restore", "Copy a backup into an empty store, on SQLite or Postgres.", "--from"),
    ):
        folder = _command(commands, name, f"operating.{name}", about).add_mutually_exclusive_group(required=True)
        folder.add_argument("folder", nargs="?", type=Path, metavar="DIR", help="the backup's folder")
        folder.add_argument(option, type=Path, dest="named_folder", metavar="DIR", help="the same")
    one = _command(commands, "doctor", "operating.doctor", "Check the store, blobs, decoders, device and workers.")
    one.add_argument("--quick", action="store_true", help="do not read every blob")
    one.add_argument("--tidy", action="store_true", help="remove blobs of no row; only if no other store shares them")
    one = _command(commands, "users", "operating.users", "List the people who have signed in, or give one a role.")
    one.add_argument("number", nargs="?", type=int)
    one.add_argument("role", nargs="?", help="viewer, clinician, administrator or none")
    one = _command(
        commands, "train", "analysing.train", "Train a model again, resuming from its checkpoint.", "--out", "--device"
    )
    one.add_argument("model", choices=MODELS)
    one.add_argument("--data", type=Path, required=True, metavar="DIR", help="CT scans, as <group>/<scan>/ct.nii.gz")
    one.add_argument("--videos", type=Path, metavar="DIR", help="unlabelled videos of your own, for siamfc")
    one.add_argument("--films", type=Path, metavar="DIR", help="radiographs with index.csv and boxes.csv, for finder")
    one.add_argument("--encoder", type=Path, metavar="FILE", help="pretrained ResNet-18 weights, for finder")
    one.add_argument("--steps", type=int, help="instead of the shipped model's")
    one.add_argument("--bfloat16", action="store_true", help="faster on processors with AVX-512 BF16, slower on others")


class _Version(argparse.Action):
    def __call__(self, parser: Parser, *_: Any) -> None:  # type: ignore[override]
        print(import_module("importlib.metadata").version("spinetrace"))
        parser.exit()


def make_parser() -> Parser:
    """Give the parser of every command."""
    parser = Parser(prog="spinetrace", description="Vertebral motion and spinal curvature. For research only.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    one = _command(commands, "serve", "operating.serve", "Open the dashboard, with a worker.")
    one.add_argument("--port", type=int, help="8501 by default")
    one.add_argument("--address", default="127.0.0.1", help="any but loopback needs sign-in")
    one.add_argument("--no-worker", action="store_true", help="leave the analyses to workers that run elsewhere")
    one.add_argument("--receive", metavar="COHORT", help="also open the DICOM port, for that cohort")
    one.add_argument("--receive-port", type=int, default=USUAL_PORT, metavar="PORT", help="%(default)s by default")
    one.add_argument("--receive-address", default="127.0.0.1", metavar="ADDRESS", help="any but loopback needs --allow")
    one.add_argument("--allow", **ARGUMENTS["--allow"])
    for add in (_add_study_commands, _add_cohort_commands, _add_site_commands):
        add(commands)
    return parser
