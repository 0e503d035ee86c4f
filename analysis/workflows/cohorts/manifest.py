"""Reading a manifest, and checking each row against the folder before anything is imported."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.errors import InputError, explained
from analysis.imaging.box_table import parse_boxes
from analysis.imaging.tables.reading import NO, UNKNOWN, YES, column_name, number_in, table_bytes, table_rows
from analysis.measures.motion.criteria import fused_segments
from analysis.workflows.cohorts.covariates import decimal_marks, plain_number, typed
from analysis.workflows.importing.filing import Filing
from analysis.workflows.importing.folders import reachable
from analysis.workflows.options import CtOptions, TrackOptions
from analysis.workflows.records.runs import checked_name
from analysis.workflows.track.checks import check_options
from db.store import Store

MAX_ROWS = 100_000
MAX_EXAMPLES = 4
# No column can have this name.
OVERFULL = "(overfull)"
# The other names that a column goes by.
SYNONYMS = {
    "patient_id": "patient",
    "path": "file",
    "calibration": "pixel_mm",
    "calibration_mm": "pixel_mm",
    "lowest_level": "lowest",
    "facing": "anterior",
    "visit_date": "date",
    "study_date": "date",
}
KNOWN = {
    "patient",
    "cohort",
    "file",
    "boxes",
    "truth",
    "pixel_mm",
    "anterior",
    "date",
    "issuer",
    "series",
    "simulated",
    "view",
    "lowest",
    "same_patient",
    OVERFULL,
}
VIEWS = {
    **dict.fromkeys(("lateral", "lat", "sagittal"), "lateral"),
    **dict.fromkeys(("frontal", "ap", "pa", "coronal"), "frontal"),
}
POSTURES = {
    **dict.fromkeys(("standing", "erect", "upright"), "standing"),
    **dict.fromkeys(("sitting", "seated"), "sitting"),
    **dict.fromkeys(("lying", "supine", "prone", "recumbent"), "lying"),
}
IDENTIFYING = re.compile(
    r"(^|_)((sur|fore|first|last|full|family|given|patient|file)?name|initials|(date_?of_?)?birth(date|day)?|dob|born"
    r"|address|street|city|zip(code)?|post_?code|postal|(tele)?phone|mobile|e_?mail|mrn|ssn|nhs|accession)($|_)"
)


@dataclass(frozen=True)
class Entry:
    """One row. `filing` is None where `problem` says why, and lacks the boxes and truth that `paths` lead to."""

    line: int
    cells: dict[str, str]
    problem: str = ""
    filing: Filing | None = None
    paths: dict[str, Path] | None = None
    series: int | None = None

    @property
    def source(self) -> tuple:
        """What the rows of one study share."""
        return self.paths and tuple(files_among(self.paths)), self.series

    def to_json(self) -> dict[str, Any]:
        """Give what importing the row needs, to be kept until its turn comes."""
        assert self.filing and self.paths
        visit_date = self.filing.visit_date and self.filing.visit_date.isoformat()
        paths = {name: str(path) for name, path in self.paths.items()}
        return {"filing": vars(self.filing) | {"visit_date": visit_date}, "paths": paths, "series": self.series}


@dataclass(frozen=True)
class Manifest:
    """`withheld` names the columns that could identify a patient, and are not stored. `notes` name odd cells."""

    entries: list[Entry]
    covariates: list[str]
    withheld: list[str]
    notes: list[str]

    def examples(self) -> dict[str, list[str]]:
        """Give the first few distinct values of each column that is stored."""
        cells = {name: dict.fromkeys(one.cells.get(name, "") for one in self.entries) for name in self.covariates}
        return {name: [text for text in texts if text][:MAX_EXAMPLES] for name, texts in cells.items()}

    def preview(self) -> pd.DataFrame:
        """Tabulate each row's line, patient, cohort, file and problem."""
        shown = ("patient", "cohort", "file")
        rows = [(entry.line, *(entry.cells.get(name, "") for name in shown), entry.problem) for entry in self.entries]
        return pd.DataFrame(rows, columns=["line", *shown, "problem"])


def files_among(paths: Mapping[str, Path]) -> list[Path]:
    """Pick a row's one file or folder, or its several films, from among its paths."""
    return [path for name, path in paths.items() if name.startswith("file")]


def read_manifest(
    store: Store,
    data: bytes,
    folder: Path,
    *,
    cohort: str = "",
    skip: Collection[str] = (),
    same_patient: bool | None = None,
) -> Manifest:
    """Read a manifest in CSV or xlsx, whose paths start from `folder`.

    `cohort` and `same_patient` are for the rows that do not say. The columns in `skip` are not stored.
    """
    if not (folder := reachable(store, folder)).is_dir():
        raise InputError("The studies' folder does not exist. Check the path.")
    entries: list[Entry] = []
    owners: dict[tuple, Entry] = {}
    rows = dict(
        islice(
            table_rows(data, "manifest", ("patient", "file"), comments=False, synonyms=SYNONYMS, overfull_key=OVERFULL),
            MAX_ROWS + 1,
        )
    )
    if len(rows) > MAX_ROWS:
        raise InputError(f"The manifest has over {MAX_ROWS:,} rows, which is the limit. Split it.")
    columns = list(dict.fromkeys(name for cells in rows.values() for name in cells if name and name not in KNOWN))
    skipped = set(map(column_name, skip))
    if unknown := skipped - set(columns):
        raise InputError(f"The manifest has no covariate {min(unknown)[:40]} to skip.")
    withheld = [name for name in columns if name in skipped or IDENTIFYING.search(name)]
    stored = [name for name in columns if name not in withheld]
    marks = _decimal_marks(rows.values(), stored)
    same = {None: "", True: "yes", False: "no"}[same_patient]
    for line, cells in rows.items():
        cells = {name: cell for name, cell in cells.items() if name not in withheld}
        cells |= {"cohort": cells.get("cohort") or cohort, "same_patient": cells.get("same_patient") or same}
        try:
            entry = _entry(store, line, cells, folder, marks)
            assert entry.paths and entry.filing
            first = owners.setdefault(entry.source, entry)
            if first.cells["patient"] != cells["patient"]:
                raise InputError(f"Line {first.line} gives the same file to another patient.")
        except (InputError, OSError) as error:
            entry = Entry(line, cells, explained(error) or "")
        entries.append(entry)
    if not entries:
        raise InputError("The manifest has no rows. Give one for each study.")
    entries = _with_cleared(entries, stored)
    covariates = pd.DataFrame.from_dict(
        {f"line {one.line}": one.filing.covariates for one in entries if one.filing}, "index"
    )
    notes = [note for _, column in covariates.items() if (note := typed(column)[1])]
    return Manifest(entries, stored, withheld, notes + _namesakes(entries))


def _with_cleared(entries: Sequence[Entry], columns: Sequence[str]) -> list[Entry]:
    """Let an empty cell clear a stored covariate, unless another row of the same study gives it."""
    given: dict[tuple, set[str]] = defaultdict(set)
    for entry in entries:
        if entry.filing:
            given[entry.source] |= entry.filing.covariates.keys()
    return [
        replace(entry, filing=replace(entry.filing, cleared=tuple(sorted(set(columns) - given[entry.source]))))
        if entry.filing
        else entry
        for entry in entries
    ]


def _namesakes(entries: Sequence[Entry]) -> list[str]:
    """Warn of ids that have other studies in other cohorts, since those rows will be asked about."""
    studies: dict[str, dict[str, set[tuple]]] = defaultdict(lambda: defaultdict(set))
    for entry in entries:
        if entry.filing and not entry.filing.issuer and entry.filing.same_patient is None:
            studies[entry.filing.patient][entry.filing.cohort].add(entry.source)
    count = sum(len(by_cohort) > 1 and not set.intersection(*by_cohort.values()) for by_cohort in studies.values())
    question = f"{count} ids have different studies in several cohorts. Say whether each id is one person."
    return [question] if count else []


def _decimal_marks(rows: Collection[dict[str, str]], columns: Sequence[str]) -> dict[str, set[str]]:
    """Give each column's decimal marks, or where it shows none, those of the whole table."""
    own = {name: decimal_marks(cells.get(name, "") for cells in rows) for name in columns}
    anywhere = set().union(*own.values())
    return {name: marks or anywhere for name, marks in own.items()}


def _entry(store: Store, line: int, cells: dict[str, str], folder: Path, marks: dict[str, set[str]]) -> Entry:
    if OVERFULL in cells:
        raise InputError(cells[OVERFULL])
    if not cells.get("file"):
        raise InputError("The file is not given.")
    paths = {name: _path(store, folder, name, cells[name]) for name in ("boxes", "truth") if cells.get(name)}
    try:
        paths["file"] = _path(store, folder, "file", cells["file"])
    except InputError:
        # One visit's films may be listed in one cell.
        if len(parts := [part.strip() for part in re.split(r"[;|\n]", cells["file"]) if part.strip()]) < 2:
            raise
        paths |= {f"file {number}": _path(store, folder, "file", part) for number, part in enumerate(parts)}
    pixel_mm = number_in({"the calibration": cells.get("pixel_mm", "").removesuffix("mm").strip()}, "the calibration")
    series = number_in(cells, "series")
    anterior: Any = cells.get("anterior", "").lower() or None
    view: Any = VIEWS.get(stated := cells.get("view", "").lower(), stated or None)
    options: dict[str, Any] = {
        "pixel_mm": None if math.isnan(pixel_mm) else pixel_mm,
        "anterior": anterior,
        "view": view,
    }
    if "boxes" in paths:
        parse_boxes(table_bytes(paths["boxes"], "boxes"))
    check_options(TrackOptions(**options))
    options["lowest"] = CtOptions(lowest=cells.get("lowest")).lowest
    options |= _options_among_covariates(cells)
    filing = Filing(
        cells.get("patient", ""),
        cells["cohort"],
        options=options,
        simulated=_yes_or_no(cells, "simulated"),
        same_patient=_yes_or_no(cells, "same_patient"),
        visit_date=_date(cells.get("date", "")),
        issuer=cells.get("issuer") or None,
        covariates={
            checked_name(name, "name for each column"): _covariate(name, value, marks[name])
            for name, value in cells.items()
            if name and name not in KNOWN and value.lower() not in UNKNOWN
        },
    )
    return Entry(line, cells, "", filing, paths, None if math.isnan(series) else int(series))


def _path(store: Store, folder: Path, column: str, text: str) -> Path:
    try:
        path = reachable(store, folder / text.replace("\\", "/").replace("\0", ""))
        exists = path.exists()
    except (OSError, RuntimeError):
        raise InputError(f"The {column} path is too long, runs in a loop of links, or may not be read.") from None
    if not exists:
        raise InputError(f"The {column} path matches nothing in the folder.")
    return path


def _options_among_covariates(cells: dict[str, str]) -> dict[str, Any]:
    """These columns are covariates, which may hold anything. Where one names a posture or a fusion, it is used too."""
    fused = cells.get("fused", "")
    return {
        "posture": POSTURES.get(cells.get("posture", "").lower()),
        "fused": fused_segments(fused) if re.match(r"[CTL][0-9]", fused.upper()) else None,
    }


def _yes_or_no(cells: dict[str, str], column: str) -> bool | None:
    text = cells.get(column, "").lower()
    if text not in ("", *YES, *NO):
        raise InputError(f"{column} must be yes or no.")
    return text in YES if text else None


def _covariate(name: str, value: str, marks: set[str]) -> str:
    text = checked_name("".join(filter(str.isprintable, " ".join(value.split()))), f"value for {name}")
    try:
        return plain_number(text, marks)
    except InputError as error:
        raise InputError(f"In the column {name}, {error}") from None


def _date(text: str) -> date | None:
    dotted = re.fullmatch(r"([0-9]{1,2})\.([0-9]{1,2})\.([0-9]{4})", text)
    try:
        return date(*map(int, dotted.groups()[::-1])) if dotted else date.fromisoformat(text[:10]) if text else None
    except ValueError:
        raise InputError(
            "The date must be written as 2025-03-31, since day and month are otherwise in doubt."
        ) from None
