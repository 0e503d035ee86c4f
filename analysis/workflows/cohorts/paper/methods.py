"""Who counts in a cohort's statistics, and the paragraph that says how they were made."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version

import pandas as pd
from sqlalchemy import func, select

from analysis.measures.catalogue import Measure, counted
from analysis.statistics.intervals import MIN_PATIENTS
from analysis.workflows.cohorts.export import CRITERIA_CHOICE, spelled_criteria
from analysis.workflows.cohorts.findings import Findings
from analysis.workflows.cohorts.left_out import MAX_SELECTIVE_SHARE
from analysis.workflows.cohorts.measures import depends_on_calibration
from analysis.workflows.cohorts.paper.table import Table
from analysis.workflows.cohorts.sample import Sample
from analysis.workflows.kinds import kind_named
from db.tables import Mark, Run, Signature


def left_out_counts(sample: Sample) -> dict[str, int]:
    """Count the studies of the sample's kind that are left out, for each reason that applies to any."""
    analysed = int(sample.studies["run"].notna().sum())
    counts = {
        "real, among simulated ones" if sample.simulated else "simulated": sample.others,
        "of another view": sample.other_views,
        f"outside the filters ({'; '.join(sample.filters)})": len(sample.all_covariates) - len(sample.studies),
        "having no result": len(sample.studies) - analysed,
        f"not from the patient's {sample.visit} visit": analysed - len(sample.one_each()),
    }
    return {reason: count for reason, count in counts.items() if count}


def counts_table(sample: Sample) -> Table:
    """Tabulate the way from all the cohorts' studies of one kind to the patients who count."""
    left_out = left_out_counts(sample)
    patients = len(sample.one_each())
    counts = {
        f"In {', '.join(sample.cohorts)}": patients + sum(left_out.values()),
        **{f"Left out as {reason}": count for reason, count in left_out.items()},
        "Counted, one for each patient": patients,
    }
    values = pd.DataFrame({"step": list(counts), "studies": list(counts.values())})
    shown = pd.DataFrame({"Studies": values["step"], "Count": values["studies"].map("{:,}".format)})
    return Table("counts", shown, values, "Each table below also counts those who are left out of its own figures.")


def methods_paragraph(sample: Sample, found: Findings, measures: Sequence[Measure], split: str | None) -> str:
    """Say which studies counted, what analysed them, what the `measures` are, and which statistics were used."""
    sentences = [*_who(sample), *_analysis(sample, found), *_measures(sample, measures), *_statistics(split)]
    return " ".join(sentences)


def _who(sample: Sample) -> Iterator[str]:
    left_out = left_out_counts(sample)
    patients = len(sample.one_each())
    cohorts = f"cohort{'s' if len(sample.cohorts) > 1 else ''} {' and '.join(sample.cohorts)}"
    studies = counted(patients + sum(left_out.values()), "study", "studies")
    yield f"The {cohorts} held {studies} of the kind {kind_named(sample.kind).title}."
    if left_out:
        reasons = ", ".join(f"{count:,} as {reason}" for reason, count in left_out.items())
        yield f"Of these, {counted(sum(left_out.values()), 'was', 'were')} left out: {reasons}."
    else:
        yield "None was left out."
    view = f"{sample.view} " if sample.view else ""
    yield (
        f"The statistics are of {counted(patients, 'patient', 'patients')}, each counted once, by their "
        f"{sample.visit} analysed {view}study. Each table also counts the patients who lack its own measure."
    )
    if sample.simulated:
        yield "These studies were simulated, and show no real patient."


def _analysis(sample: Sample, found: Findings) -> Iterator[str]:
    kind = kind_named(sample.kind)
    studies = sample.one_each().index
    is_signed = select(Signature.id).where(Signature.run_id == Run.id).exists().label("signed")
    runs = sample.of_runs(Run.model_version, CRITERIA_CHOICE, is_signed).loc[studies]
    models = "; ".join(sorted(runs["model_version"].dropna().unique()))
    yield f"They were analysed with Spinetrace (model {models}), and summarised with version {version('spinetrace')}."
    if kind.takes_marks:
        by_readers = func.count().filter(Mark.source == "reader").label("marks")
        marked = int((sample.of_runs(by_readers, joined=Mark.__table__).loc[studies, "marks"] > 0).sum())
        ways = {"found automatically": len(studies) - marked, "marked or corrected by hand": marked}
        used = [f"{way} in {counted(count, 'study', 'studies')}" for way, count in ways.items() if count]
        yield f"Vertebrae were {', and '.join(used)}."
    signed = int(runs["signed"].sum())
    yield f"A reader had signed {signed:,} of the results." if signed else "No result had been signed by a reader."
    choices = runs.loc[found.flagged.index, "criteria"].fillna("null").unique()
    if limits := sorted(set(filter(None, (spelled_criteria(kind.name, choice) for choice in choices)))):
        yield f"Findings were judged by the criteria of {', and of '.join(limits)}."
    if found.left_out:
        yield f"Prevalence leaves out {counted(found.left_out, 'patient', 'patients')} judged by other criteria."
    if kind.counting_rule:
        yield kind.counting_rule


def _measures(sample: Sample, measures: Sequence[Measure]) -> Iterator[str]:
    for measure in measures:
        if measure.meaning:
            unit = f" ({measure.unit.name})" if measure.unit.name else ""
            yield f"{measure.label}{unit} is {measure.meaning[0].lower()}{measure.meaning[1:]}."
    if any(depends_on_calibration(sample, measure.name) for measure in measures):
        source = sample.calibration or sample.calibrations[0]
        yield f"Millimetres count only from studies with one source of scale ({source})."


def _statistics(split: str | None) -> Iterator[str]:
    yield (
        "Prevalence has Wilson's 95% interval among the patients assessed, and means have Student's. "
        f"No interval is given for fewer than {MIN_PATIENTS} patients. Values that were only lower bounds, not all "
        f"seen or of an uncertain level were left out, and no mean is given where that was over "
        f"{MAX_SELECTIVE_SHARE:.0%} of them, or where the bounds showed that it would be too low."
    )
    if split:
        yield (
            f"In groups by {split}, a patient whose visits fell into several counted once in each. "
            "Groups were compared with Welch's t-test, in Derrick's form where they shared patients, "
            "with Hedges' g as the effect size and Holm's correction within each measure."
        )
