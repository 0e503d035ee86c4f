"""The studies that a statistic is of. Real and simulated ones are never mixed."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from typing import Any, Literal

import pandas as pd
from sqlalchemy import Select, select

from analysis.errors import InputError
from analysis.imaging.dicom.demographics import COVARIATES, site_allows_age_and_sex
from analysis.measures.catalogue import Measure
from analysis.workflows.cohorts.covariates import MAX_GROUPS, group_key, typed
from analysis.workflows.keeping import Kept
from analysis.workflows.kinds import kind_named
from analysis.workflows.records.fetching import fetch, fetch_once, revision_of
from analysis.workflows.records.rows import sql_table
from analysis.workflows.records.studies import check_cohorts, cohort_names
from analysis.workflows.tables import ResultTable
from db import queries
from db.store import Store
from db.tables import Cohort, Covariate, Patient, Run, Study, cohort_studies

COHORT = "cohort"
EVERYONE = "All"


@dataclass(frozen=True)
class Sample:
    """`studies` is indexed by study, in the order of the visits, and `covariates` likewise.

    A patient counts once in any statistic, by their `visit`. Millimetres count only under one `calibration`: that
    one, or else the commonest. `others` counts the studies left out for being simulated, or for being real.
    Clips are all of one `view`, and `other_views` counts the rest. `notes` name odd cells among the covariates.
    `filters` spell out how it was narrowed down from the studies of `all_covariates`.
    """

    store: Store
    cohorts: tuple[str, ...]
    kind: str
    simulated: bool
    studies: pd.DataFrame
    covariates: pd.DataFrame
    all_covariates: pd.DataFrame
    others: int
    # While this stays the same, so do the rows of results.
    revision: Hashable
    visit: Literal["first", "latest"] = "latest"
    calibration: str | None = None
    view: str | None = None
    other_views: int = 0
    notes: tuple[str, ...] = ()
    filters: tuple[str, ...] = ()

    def where(self, covariate: str, values: Collection[Any]) -> "Sample":
        """Keep the studies whose covariate has one of these values."""
        spelled = values if isinstance(values, str) else " or ".join(map(label, values))
        return self._only(self.has_value(covariate, values), f"{covariate} {spelled}")

    def has_value(self, covariate: str, values: Collection[Any]) -> pd.Series:
        """Say for each study whether its covariate is one of the values, in any spelling."""
        values = [values] if isinstance(values, str) else values
        wanted = [group_key(value) for value in values]
        known = self.covariate(covariate)
        return known.isin([one for one in known.dropna().unique() if group_key(one) in wanted])

    def between(self, covariate: str, low: float, high: float) -> "Sample":
        """Keep the studies whose covariate lies from `low` to `high`."""
        return self._only(self.covariate(covariate).between(low, high), f"{covariate} from {low:g} to {high:g}")

    def covariate(self, name: str) -> pd.Series:
        """Give a covariate's value for each study."""
        if name not in self.covariates:
            raise InputError(f"There is no such covariate. There are: {', '.join(self.covariates) or 'none'}.")
        return self.covariates[name]

    def is_quantity(self, name: str) -> bool:
        """Say whether a covariate is a number with too many values to form groups."""
        return self.covariate(name).dtype.kind == "f" and self.covariate(name).nunique() > MAX_GROUPS

    @property
    def calibrations(self) -> list[str]:
        """The commonest first."""
        return list(self.studies["calibration"].value_counts().index)

    @property
    def splits(self) -> list[str]:
        """What the patients can be split into groups by."""
        return [*([COHORT] if len(self.cohorts) > 1 else []), *self.covariates]

    def one_each(self, studies: Collection[int] | None = None) -> pd.DataFrame:
        """Pick each patient's chosen visit among `studies`, which are all analysed ones by default."""
        chosen = self.studies["run"].notna() if studies is None else self.studies.index.isin(studies)
        return self.studies[chosen].drop_duplicates("patient_id", keep="first" if self.visit == "first" else "last")

    def groups(self, split: str | None = None, cut: float | None = None) -> dict[str, pd.DataFrame]:
        """Give `one_each` of each group.

        `split` is a covariate or COHORT. A quantity is cut at `cut`, or its median.
        """
        analysed = self.studies.index[self.studies["run"].notna()]
        if split is None:
            return {EVERYONE: self.one_each()}
        names = self._group_of_each(split, cut)
        if names.nunique() > MAX_GROUPS:
            raise InputError(f"That splits the patients into over {MAX_GROUPS} groups. Filter it to fewer first.")
        members = names[names.index.isin(analysed)]
        return {label(name): self.one_each(some.index) for name, some in members.groupby(members)}

    def group_names(self, split: str, cut: float | None = None) -> list[str]:
        """List a split's groups in order. Where they are few, those that are filtered out or not chosen count too."""
        names = cohort_names(self.store) if split == COHORT else self.all_covariates[split].dropna().unique()
        if len(names) > MAX_GROUPS:
            names = self._group_of_each(split, cut).unique()
        return [label(name) for name in sorted(names)]

    def of_runs(self, *columns: Any, joined: Any = None) -> pd.DataFrame:
        """Give columns of the studies' current runs, by study. With a table that is `joined`, they are its sums."""
        query = select(Run.study_id.label("study"), *columns).where(Run.id.in_(self._current_runs))
        if joined is not None:
            query = query.join(joined, joined.c.run_id == Run.id).group_by(Run.study_id)
        return fetch_once(self.store, query, self.revision).set_index("study").reindex(self.studies.index)

    def rows(
        self, table: ResultTable, *names: str, where: Any = True, runs: Select | None = None, **renamed: Any
    ) -> pd.DataFrame:
        """List `study` and some columns of a table of results, from the current runs or from `runs`.

        A keyword gives a column, or any SQL expression, under another name. Findings come as Finding.
        """
        stored = sql_table(table)
        chosen = {name: name for name in names} | renamed
        columns = [(stored.c[one] if isinstance(one, str) else one).label(name) for name, one in chosen.items()]
        runs = self._current_runs if runs is None else runs
        query = select(Run.study_id.label("study"), *columns).join_from(stored, Run, stored.c.run_id == Run.id)
        rows = fetch_once(self.store, query.where(Run.id.in_(runs), where), self.revision)
        for name in names:
            if wording := table.measures[name].wording:
                rows[name] = rows[name].map({word: wording.finding_of(word) for word in rows[name].unique()})
        return rows[rows["study"].isin(self.studies.index)]

    @property
    def measures(self) -> dict[str, Measure]:
        """The measures that these studies can be compared by, by name."""
        return kind_named(self.kind).cohort_measures()

    @property
    def in_cohorts(self) -> Any:
        """The SQL condition that a run's study is in these cohorts."""
        return Run.study_id.in_(queries.study_ids_in(self.cohorts))

    @property
    def _current_runs(self) -> Select:
        return queries.current_run_ids(self.in_cohorts)

    def _group_of_each(self, split: str, cut: float | None) -> pd.Series:
        if split == COHORT:
            query = select(cohort_studies.c.study_id, Cohort.name).join(Cohort).where(Cohort.name.in_(self.cohorts))
            return fetch(self.store, query).set_index("study_id")["name"]
        names = self.covariate(split).dropna()
        if not self.is_quantity(split):
            return names
        cut = names.median() if cut is None else cut
        return (names > cut).map({False: f"{cut:g} or less", True: f"over {cut:g}"})

    def _only(self, kept: pd.Series, what: str) -> "Sample":
        filters = (*self.filters, what)
        return replace(self, studies=self.studies[kept], covariates=self.covariates[kept], filters=filters)


_samples = Kept[Sample](8)


def open_sample(
    store: Store,
    cohorts: Collection[str],
    kind: str | None = None,
    *,
    simulated: bool | None = None,
    view: str | None = None,
    study_id: int | None = None,
) -> Sample:
    """Gather the clips ("cine"), scans ("ct") or "films" of the cohorts.

    Unless told otherwise, it takes clips before scans, real studies before simulated ones and lateral clips before
    frontal ones, where the cohorts have both. `study_id` keeps it to that one study.
    """
    cohorts = (cohorts,) if isinstance(cohorts, str) else tuple(cohorts)
    check_cohorts(store, cohorts)
    revision = revision_of(store)
    wanted = cohorts, kind, simulated, view, study_id
    key = revision, wanted, site_allows_age_and_sex()
    # Whoever asked first, it is read as the one who asks now.
    return replace(_samples.get(key, lambda: _gathered(store, revision, *wanted)), store=store)


def _gathered(
    store: Store,
    revision: Hashable,
    cohorts: tuple[str, ...],
    kind: str | None,
    simulated: bool | None,
    view: str | None,
    study_id: int | None,
) -> Sample:
    kinds = kinds_in(store, cohorts)
    kind = kind or kinds[0]
    if kind not in kinds:
        raise InputError(f"These cohorts have no studies of that kind. They have: {', '.join(kinds)}.")
    ours = queries.study_ids_in(cohorts).join(Study).where(Study.kind == kind).correlate(None)
    if study_id is not None:
        ours = ours.where(cohort_studies.c.study_id == study_id)
    about = select(Study.id.label("study"), Study.patient_id, Patient.code.label("patient"), Patient.issuer)
    query = about.add_columns(Study.simulated, Study.completed_by_id).join(Patient).where(Study.id.in_(ours))
    # An undated visit counts as earlier than any dated one.
    studies = fetch(store, query.order_by(Study.visit_date.nulls_first(), Study.id)).set_index("study")
    # A study that late images have completed is no visit of its own.
    is_superseded = studies.pop("completed_by_id").isin(studies.index)
    studies = studies[~is_superseded].copy()
    studies["patient"] = studies["patient"].mask(
        studies["issuer"] != "", studies["patient"] + " (" + studies["issuer"] + ")"
    )
    current = select(
        Run.study_id,
        Run.id.label("run"),
        Run.method,
        Run.view,
        Run.finding,
        Run.calibration_source.label("calibration"),
    )
    runs = fetch(store, current.where(Run.id.in_(queries.current_run_ids(Run.study_id.in_(ours)))))
    simulated = bool(len(studies) and studies["simulated"].all()) if simulated is None else simulated
    kept = studies[studies["simulated"] == simulated].join(runs.set_index("study_id"))
    others = len(studies) - len(kept)
    view = view or max(kept["view"].dropna(), key=lambda name: name == "lateral", default=None)
    in_view = kept["view"].isna() | (kept["view"] == view)
    kept = kept[in_view]
    covariates, notes = _typed_covariates(covariates_of(store, ours), kept)
    if kept["method"].nunique() > 1:
        covariates["tracker"] = kept["method"]
    other_views = int((~in_view).sum())
    return Sample(
        store=store,
        cohorts=cohorts,
        kind=kind,
        simulated=simulated,
        studies=kept,
        covariates=covariates,
        all_covariates=covariates,
        others=others,
        revision=revision,
        view=view,
        other_views=other_views,
        notes=notes,
    )


def all_samples(store: Store, cohorts: Collection[str]) -> list[Sample]:
    """Part the cohorts' studies into those that may be pooled: by kind, real or simulated, and by view."""
    check_cohorts(store, cohorts)
    samples = []
    for kind in kinds_in(store, cohorts):
        usual = open_sample(store, cohorts, kind)
        for one in [usual, *([open_sample(store, cohorts, kind, simulated=True)] if usual.others else [])]:
            samples.append(one)
            if one.other_views:
                samples.append(open_sample(store, cohorts, kind, simulated=one.simulated, view="frontal"))
    return samples


def kinds_in(store: Store, cohorts: Collection[str]) -> list[str]:
    """List the kinds of study that the cohorts hold."""
    query = select(Study.kind).where(Study.id.in_(queries.study_ids_in(cohorts))).distinct().order_by(Study.kind)
    with store.reading() as session:
        return list(session.scalars(query))


def covariates_of(store: Store, study_ids: Select) -> pd.DataFrame:
    """Fetch the covariates as text, with a row for each study. The headers' are among them where the site allows."""
    query = select(Covariate.study_id, Covariate.name, Covariate.value).where(Covariate.study_id.in_(study_ids))
    rows = fetch(store, query)
    if site_allows_age_and_sex():
        for name, field in COVARIATES.items():
            value = Study.header[field].as_string()
            known = select(Study.id.label("study_id"), value.label("value")).where(Study.id.in_(study_ids))
            rows = pd.concat([rows, fetch(store, known.where(value.is_not(None))).assign(name=name)])
        # A manifest's column of the same name comes first.
        rows = rows.drop_duplicates(["study_id", "name"])
    return rows.pivot(index="study_id", columns="name", values="value").rename_axis(columns=None)


def label(value: Any) -> str:
    """Spell a covariate's value, with no needless decimals."""
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _typed_covariates(texts: pd.DataFrame, studies: pd.DataFrame) -> tuple[pd.DataFrame, tuple[str, ...]]:
    texts = texts.reindex(studies.index).dropna(axis=1, how="all").set_axis("patient " + studies["patient"])
    results = {name: typed(column) for name, column in texts.items()}
    columns = {name: column.set_axis(studies.index) for name, (column, _) in results.items()}
    return pd.DataFrame(columns, studies.index), tuple(note for _, note in results.values() if note)
