"""The sidebar that the cohort pages share: which studies a page is of.

Its choices last from page to page, and all but the filters through a reload.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from analysis.errors import InputError
from analysis.measures.catalogue import counted
from analysis.workflows.cohorts.measures import depends_on_calibration
from analysis.workflows.cohorts.sample import COHORT, Sample, kinds_in, label, open_sample
from analysis.workflows.kinds import StudyKind, kind_named
from analysis.workflows.records.studies import cohort_names
from dashboard.access import current_store, log_view
from dashboard.components.address import remember, remembered
from dashboard.navigation import link
from dashboard.text import plain

VISITS = {"latest": "latest visit", "first": "first visit"}


def kept(key: str) -> dict[str, Any]:
    """Give the arguments that make a widget keep its value from page to page."""
    return {"key": f"cohort-{key}", "persist_state": "session"}


def ask_cohorts(title: str) -> list[str]:
    """Show the page's title, and ask which cohorts it is of. With none, the page stops here."""
    st.subheader(title, anchor=False)
    if not (names := cohort_names(store := current_store())):
        st.write("There is no cohort yet.")
        link("manifest", "Import a cohort", "upload")
        link("studies", "Load the demo cohort", "science")
        st.stop()
    # An address that names a cohort which is gone must not show another one's figures.
    usual = remembered("cohort", names)
    chosen = st.sidebar.multiselect("Cohorts", names, names[:1] if usual is None else usual, key="cohort-names")
    remember("cohort", chosen)
    if not chosen:
        st.write("Choose a cohort in the sidebar.")
        st.stop()
    log_view(store, f"{title.lower()} of {', '.join(chosen)}")
    return chosen


def ask_sample(title: str, kind: StudyKind | None = None, *, all_visits: bool = False) -> Sample:
    """Ask which studies a page is of, and say what they are. With `all_visits`, no visit is chosen for a patient."""
    cohorts = ask_cohorts(title)
    store = current_store()
    kinds = [name for name in kinds_in(store, cohorts) if kind is None or name == kind.name]
    if kind and not kinds:
        st.write(f"These cohorts have no studies of the kind {kind.title}.")
        st.stop()
    with st.sidebar:
        sample = _filtered(_ask_studies(cohorts, kinds))
        if not all_visits:
            visit: Any = _ask_one("Each patient counts once, by their", "visit", VISITS)
            sample = replace(sample, visit=visit)
    _describe(sample)
    if sample.studies["run"].isna().all():
        st.write("None of these studies has a result yet.")
        st.stop()
    return sample


def ask_measure(sample: Sample, offered: Sequence[str] | None = None) -> tuple[Sample, str]:
    """Ask for a measure. Millimetres of one kind of calibration are never pooled with another's."""
    measures = sample.measures
    key = f"{'threshold' if offered else 'measure'}-{sample.kind}"
    name = st.selectbox("Measure", offered or measures, format_func=lambda name: measures[name].title, **kept(key))
    if name is None:
        raise InputError("These studies have no measure that cohorts are compared by.")
    if depends_on_calibration(sample, name):
        sample = replace(sample, calibration=st.selectbox("Only studies whose scale was", sample.calibrations))
    return sample, name


def ask_split(sample: Sample) -> tuple[str | None, float | None]:
    """Ask what to split the patients by, and where to cut a quantity."""
    split = st.selectbox("Split by", sample.splits, None, placeholder="Nothing", **kept("split"))
    if split and split != COHORT and sample.is_quantity(split):
        return split, st.number_input("Cut at", value=float(sample.covariate(split).median()), key=f"cut-{split}")
    return split, None


def ask_page(count: int, per_page: int, *, key: str) -> slice:
    """Ask which page of `count` things to show, if they fill several, and give its share of them."""
    pages = math.ceil(count / per_page)
    number = st.pagination(pages, width=360, **kept(f"{key}-page")) if pages > 1 else 1
    return slice((number - 1) * per_page, number * per_page)


def _ask_studies(cohorts: list[str], kinds: list[str]) -> Sample:
    store = current_store()
    titles = {name: kind_named(name).title for name in kinds}
    kind = _ask_one("Studies", "kind", titles) if len(kinds) > 1 else kinds[0]
    sample = open_sample(store, cohorts, kind)
    if sample.others and _ask_whether("The simulated studies instead", "simulated"):
        sample = open_sample(store, cohorts, kind, simulated=True)
    if sample.other_views and _ask_whether("The frontal ones instead", "frontal"):
        sample = open_sample(store, cohorts, kind, simulated=sample.simulated, view="frontal")
    return sample


def _ask_one(question: str, name: str, titles: dict[str, str]) -> str:
    offered = list(titles)
    usual = offered.index((remembered(name, offered) or offered)[0])
    answer = st.radio(question, offered, usual, format_func=titles.__getitem__, key=f"cohort-{name}")
    remember(name, [answer])
    return answer


def _ask_whether(question: str, name: str) -> bool:
    answer = st.toggle(question, bool(remembered(name, ["yes"])), key=f"cohort-{name}")
    remember(name, ["yes"] if answer else [])
    return answer


def _describe(sample: Sample) -> None:
    studies = sample.studies
    sentences = [
        f"{plain(', '.join(sample.cohorts))}: {counted(len(studies), 'study', 'studies')} "
        f"({kind_named(sample.kind).title}) of {counted(studies['patient_id'].nunique(), 'patient', 'patients')}."
    ]
    if waiting := studies["run"].isna().sum():
        sentences.append(f"{waiting:,} have no result, and are left out.")
    if sample.others:
        sentences.append(f"{sample.others:,} {'real' if sample.simulated else 'simulated'} ones are kept apart.")
    if sample.other_views:
        sentences.append(f"{sample.other_views:,} of another view are kept apart.")
    with st.container(horizontal=True, vertical_alignment="center"):
        if sample.simulated:
            st.badge("Simulated: no real patient", icon=":material/science:", color="blue")
        st.caption(" ".join(sentences))
    for note in sample.notes:
        st.caption(plain(note))


def _filtered(whole: Sample) -> Sample:
    sample = whole
    for name in st.multiselect("Filter by", list(whole.covariates), placeholder="Nothing", **kept("filters")):
        known = whole.covariate(name).dropna()
        if whole.is_quantity(name):
            ends = float(known.min()), float(known.max())
            sample = sample.between(name, *st.slider(plain(name), *ends, ends, **kept(f"range-{name}-{ends}")))
        elif chosen := st.multiselect(plain(name), sorted(known.unique()), format_func=label, **kept(f"values-{name}")):
            sample = sample.where(name, chosen)
    return sample
