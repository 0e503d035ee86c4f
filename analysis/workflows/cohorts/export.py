"""A cohort's current results as tidy CSV files, with what is needed to cite them."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from importlib.metadata import version

import pandas as pd
from sqlalchemy import Select, String, cast, select

from analysis.errors import InputError
from analysis.imaging.dicom.demographics import AGE, OLDEST_YEARS, SEX, site_allows_age_and_sex
from analysis.imaging.tables.reading import column_name
from analysis.imaging.tables.writing import csv_bytes, rows_table
from analysis.measures.catalogue import MM, Measure, Unit
from analysis.progress import Progress, part_of, unreported
from analysis.workflows.cohorts.sample import covariates_of
from analysis.workflows.kinds import all_kinds, kind_named
from analysis.workflows.records.fetching import fetch
from analysis.workflows.records.rows import columns_of, sql_table
from analysis.workflows.records.studies import check_cohorts
from analysis.workflows.site.roles import log_access
from analysis.workflows.tables import ResultTable
from db import queries
from db.store import Store
from db.tables import Patient, Run, RunFile, Signature, Study

PATIENTS = "patients"
IN_EVERY_TABLE = {
    "patient": Measure(
        "Patient", "The patient's id, or their pseudonym, which is the same in every export of this store"
    ),
    "study": Measure("Study", "The study's number in the store"),
    "simulated": Measure("Simulated", "True if the study shows no real patient"),
}
CALIBRATION = {
    "calibration_source": Measure(
        "Calibration", "Where an X-ray's pixel size came from. Do not pool millimetres of different sources"
    )
}
OF_A_STUDY = {
    "issuer": Measure("Issuer", "Who gave the patient's id. The same id from two issuers is two patients"),
    "date": Measure("Date", "The date of the visit"),
    "days_from_first_visit": Measure("Days", "From the patient's first dated study in this cohort", Unit("days")),
    "kind": Measure("Kind", "The kind of study, such as cine for fluoroscopy, or ct"),
    "run": Measure("Run", "The analysis that the other tables are from. Empty if none has finished"),
    "method": Measure("Method", "The tracker, or else the kind"),
    "model_version": Measure("Model", "The program's version, the method, and a digest of its weights"),
    "finding": Measure("Finding", "flagged, partly assessed, not assessable or nothing flagged"),
    "pixel_mm": Measure("Pixel size", "The size of a pixel at the spine", MM),
    "signed": Measure("Signed", "True if a reader has signed the run. The manifest's covariates follow"),
}
FROM_HEADERS = {
    AGE: Measure("Age", f"At the study, by its DICOM header. {OLDEST_YEARS} stands for that or more", Unit("years")),
    SEX: Measure("Sex", "female, male or other, by the study's DICOM header"),
}
# A run's choice of criteria, as JSON.
CRITERIA_CHOICE = cast(Run.parameters["criteria"], String).label("criteria")


def table_names() -> list[str]:
    """List the tables that an export can have."""
    return [PATIENTS, *_result_tables(), *tables_by_frame()]


def tables_by_frame() -> dict[str, tuple[str, Mapping[str, Measure]]]:
    """Give every kind's tables that have a row for each frame."""
    return {name: table for kind in all_kinds() for name, table in kind.tables_by_frame().items()}


def dictionary() -> pd.DataFrame:
    """List each exported column with its tables, unit and meaning."""
    columns = {
        "all": IN_EVERY_TABLE,
        PATIENTS: OF_A_STUDY | CALIBRATION | (FROM_HEADERS if site_allows_age_and_sex() else {}),
        **{name: table.measures | CALIBRATION for name, table in _result_tables().items()},
        **{name: measures for name, (_, measures) in tables_by_frame().items()},
    }
    tables_of: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for table, measures in columns.items():
        for name, measure in measures.items():
            tables_of[name, measure.unit.name, measure.meaning].append(table)
    rows = [(" ".join(tables), *column) for column, tables in tables_of.items()]
    return rows_table(rows, ["tables", "column", "unit", "meaning"])


def export_cohort(
    store: Store,
    cohort: str,
    *,
    tables: Collection[str] | None = None,
    pseudonyms: bool = False,
    covariates: Collection[str] | None = None,
    progress: Progress = unreported,
) -> Iterator[tuple[str, Iterable[bytes]]]:
    """Yield each file's name, and its content in parts.

    With `pseudonyms`, no id, issuer or date is in any, and no covariate but those named in `covariates`. Without,
    all covariates are exported unless some are named.
    """
    check_cohorts(store, [cohort := cohort.strip()])
    offered = table_names()
    tables = offered if tables is None else tables
    if unknown := set(tables) - set(offered):
        raise InputError(f"There is no table {min(unknown)[:40]}. Choose from {', '.join(offered)}.")
    known = covariate_names(store, cohort)
    chosen = [name if name in known else column_name(name) for name in covariates or ()]
    if unknown := set(chosen) - set(known):
        raise InputError(f"There is no covariate {min(unknown)[:40]}. There are: {', '.join(known) or 'none'}.")
    if covariates is None and not pseudonyms:
        chosen = known
    hidden = f" with pseudonyms, and the covariates {', '.join(chosen) or 'none'}" if pseudonyms else ""
    log_access(store, f"Exported {', '.join(tables)} of the cohort {cohort}{hidden}")
    return _files(store, cohort, [name for name in offered if name in tables], chosen, progress, pseudonyms=pseudonyms)


def covariate_names(store: Store, cohort: str) -> list[str]:
    """List the covariates that any of a cohort's studies has."""
    return sorted(covariates_of(store, queries.study_ids_in([cohort])))


def covariate_values(store: Store, cohort: str, names: Collection[str]) -> dict[str, list[str]]:
    """List each named covariate's distinct values, the longest first, for the user to check before exporting them."""
    table = covariates_of(store, queries.study_ids_in([cohort.strip()]))
    chosen = {*names, *map(column_name, names)}
    return {
        name: sorted(set(table[name].dropna()), key=lambda text: (-len(text), text)) for name in table if name in chosen
    }


def spelled_criteria(kind: str, choice_json: str | None) -> str | None:
    """Spell out the limits that a run's CRITERIA_CHOICE stands for."""
    choice = json.loads(choice_json or "null")
    return kind_named(kind).criteria_of({"criteria": choice} if choice else {})


def _files(
    store: Store, cohort: str, tables: list[str], covariates: list[str], progress: Progress, *, pseudonyms: bool
) -> Iterator[tuple[str, Iterable[bytes]]]:
    ours = queries.study_ids_in([cohort])
    # Runs that finish meanwhile are left out of every table alike.
    last = fetch(store, queries.current_run_ids(Run.study_id.in_(ours))).to_numpy().max(initial=0)
    runs = queries.current_run_ids(Run.study_id.in_(ours), Run.id <= int(last))
    who = select((Patient.pseudonym if pseudonyms else Patient.code).label("patient"), Study.id.label("study"))
    who = who.join_from(Study, Patient)
    analysed = who.join(Run).where(Run.id.in_(runs))
    for done, name in enumerate(tables):
        progress(done / len(tables))
        if name == PATIENTS:
            parts: Iterable[bytes] = [csv_bytes(_patients(store, who, ours, runs, covariates, pseudonyms=pseudonyms))]
        elif name in tables_by_frame():
            file_name, measures = tables_by_frame()[name]
            of_table = part_of(progress, done / len(tables), (done + 1) / len(tables))
            parts = _by_frame(store, analysed, file_name, ",".join(measures), of_table)
        else:
            parts = [csv_bytes(_results(store, analysed, _result_tables()[name]))]
        yield f"{name}.csv", parts
    yield "versions.csv", [csv_bytes(_versions(store, runs))]
    yield "dictionary.csv", [csv_bytes(dictionary())]


def _result_tables() -> dict[str, ResultTable]:
    return {table.name: table for kind in all_kinds() for table in kind.tables if table.exported}


def _results(store: Store, analysed: Select, table: ResultTable) -> pd.DataFrame:
    stored = sql_table(table)
    query = analysed.add_columns(*columns_of(table), Study.simulated, Run.calibration_source)
    return _table(store, query.join(stored, stored.c.run_id == Run.id).order_by(Study.id, stored.c.id))


def _table(store: Store, query: Select) -> pd.DataFrame:
    with store.reading() as session:
        result = session.connection().execute(query)
        return rows_table(result.all(), list(result.keys()))


def _patients(
    store: Store, who: Select, ours: Select, runs: Select, chosen: list[str], *, pseudonyms: bool
) -> pd.DataFrame:
    query = who.add_columns(
        Patient.issuer, Study.visit_date.label("date"), Study.patient_id, Study.kind, Study.simulated
    )
    query = query.add_columns(Run.id.label("run"), Run.method, Run.model_version, Run.finding, Run.pixel_mm)
    query = query.add_columns(Run.calibration_source, Signature.id.is_not(None).label("signed"))
    query = query.outerjoin(Run, (Run.study_id == Study.id) & Run.id.in_(runs)).outerjoin(
        Signature, Signature.run_id == Run.id
    )
    table = _table(store, query.where(Study.id.in_(ours)).order_by(Study.id))
    dates = pd.to_datetime(table["date"])
    days = (dates - dates.groupby(table.pop("patient_id")).transform("min")).dt.days
    table.insert(4, "days_from_first_visit", days.astype("Int64"))
    covariates = covariates_of(store, ours).filter(items=chosen)
    if pseudonyms:
        table = table.drop(columns=["issuer", "date"])
    return table.join(covariates.map(_as_number, na_action="ignore"), on="study", suffixes=("", "_covariate"))


def _as_number(text: str) -> str | float:
    """So that a negative number gets no apostrophe."""
    return float(text) if text[0] in "+-" and text[1:].replace(".", "", 1).isdecimal() else text


def _by_frame(store: Store, analysed: Select, name: str, columns: str, progress: Progress) -> Iterator[bytes]:
    query = analysed.add_columns(Study.simulated, RunFile.blob).join(RunFile, RunFile.run_id == Run.id)
    files = _table(store, query.where(RunFile.name == name).order_by(Study.id))
    header, *leads = csv_bytes(files.drop(columns="blob")).split(b"\n")[:-1]
    yield header + f",{columns}\n".encode()
    width = columns.count(",") + 1
    for done, (lead, blob) in enumerate(zip(leads, files["blob"], strict=True)):
        progress(done / len(leads))
        header, *lines = store.blobs.read(blob).splitlines()
        if extra := header.count(b",") + 1 - width:
            lines = [line.rsplit(b",", extra)[0] for line in lines]
        yield b"".join(b"%b,%b\n" % (lead, line) for line in lines)


def _versions(store: Store, runs: Select) -> pd.DataFrame:
    used = select(Run.model_version, Study.kind, CRITERIA_CHOICE).join_from(Run, Study)
    rows: set[tuple[str, str | None]] = {("program", f"Spinetrace {version('spinetrace')}")}
    with store.reading() as session:
        for model, kind, text in session.execute(used.where(Run.id.in_(runs)).distinct()):
            rows.add(("model", model))
            rows.add(("criteria", spelled_criteria(kind, text)))
    return rows_table(sorted((row for row in rows if row[1]), reverse=True), ["what", "version"])
