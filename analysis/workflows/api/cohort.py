"""A cohort, for scripts: analysing it, its statistics, and its export."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from analysis.errors import InputError
from analysis.statistics.agreement import Agreement
from analysis.workflows.api.inputs import FilePath
from analysis.workflows.cohorts import batches, detectors, findings, groups, trackers, validation
from analysis.workflows.cohorts.export import export_cohort
from analysis.workflows.cohorts.paper.methods import left_out_counts
from analysis.workflows.cohorts.reference import choose_reference
from analysis.workflows.cohorts.sample import Sample, all_samples, open_sample
from analysis.workflows.jobs.waiting import finish_cohorts
from analysis.workflows.out_folder import write_files, write_output
from analysis.workflows.review.contact_sheet import least_certain_first
from analysis.workflows.site.criteria import find_criteria
from db.store import Store


@dataclass(frozen=True, repr=False)
class Cohort:
    """The studies of some cohorts. Each patient counts once in a statistic, which is of the results as they are now."""

    _store: Store
    names: tuple[str, ...]
    _choice: Mapping[str, Any]
    _filters: tuple[Callable[[Sample], Sample], ...] = ()

    def __repr__(self) -> str:
        return f"Cohort({', '.join(map(repr, self.names))})"

    def where(self, covariate: str, values: Collection[Any]) -> "Cohort":
        """Keep the studies whose covariate has one of those values."""
        return self._with(lambda sample: sample.where(covariate, values))

    def between(self, covariate: str, low: float, high: float) -> "Cohort":
        """Keep the studies whose covariate lies in that range, ends included."""
        return self._with(lambda sample: sample.between(covariate, low, high))

    def by_visit(self, visit: Literal["first", "latest"]) -> "Cohort":
        """Count each patient by their first visit, or by their latest, which is the default."""
        return self._with(lambda sample: replace(sample, visit=visit))

    def by_calibration(self, source: str) -> "Cohort":
        """Take millimetres from the X-rays that were calibrated that way, and not from the commonest way."""
        return self._with(lambda sample: replace(sample, calibration=source))

    def measures(self) -> dict[str, str]:
        """Give the measures that the statistics take: each name, and what it means."""
        return {name: measure.title for name, measure in self._sample().measures.items()}

    def status_counts(self) -> dict[str, int]:
        """Count all the cohorts' studies by their status."""
        return batches.status_counts(self._store, self.names)

    def analyse(
        self, *, again: bool = False, tracker: str | None = None, criteria: str | None = None, wait: bool = True
    ) -> dict[str, int]:
        """Analyse the studies with no result, or `again` all that are not signed, and count what became of them."""
        choice = find_criteria(self._store, criteria) if criteria else None
        names = self._all_of("be analysed")
        return self._after(
            batches.analyse_cohort(self._store, names, again=again, tracker=tracker, criteria=choice), wait=wait
        )

    def cancel(self) -> None:
        """Cancel what is queued for the cohorts as a whole."""
        batches.cancel_batches(self._store, self._all_of("be cancelled"))

    def export(
        self,
        folder: FilePath,
        *,
        tables: Collection[str] | None = None,
        pseudonyms: bool = False,
        covariates: Collection[str] | None = None,
    ) -> list[str]:
        """Write the current results as CSV, and list the files. With `pseudonyms`, only the named covariates go in."""
        name = self._only_name("be exported")
        files = export_cohort(self._store, name, tables=tables, pseudonyms=pseudonyms, covariates=covariates)
        return write_output(Path(folder), "export", files)

    def save_report(self, folder: FilePath, *, split: str | None = None, cut: float | None = None) -> list[str]:
        """Write the cohort's PDF report, with each methods paragraph, table and figure beside it, and list the files.

        A whole cohort's report has a part for each kind of study. With `split`, it compares groups of patients.
        """
        # Its libraries take a second to load.
        from analysis.workflows.cohorts.paper.report import report_files, report_parts

        samples = all_samples(self._store, self.names) if self._is_whole else [self._sample()]
        return write_files(Path(folder), "cohort report", report_files(report_parts(samples, split, cut)))

    def left_out(self) -> dict[str, int]:
        """Count the studies of this kind that no statistic takes, by the reason."""
        return left_out_counts(self._sample())

    def least_certain(self) -> pd.DataFrame:
        """List the analysed studies as the contact sheet does: the least certain first, each with its doubts."""
        return least_certain_first(self._sample())

    def make_reference(self) -> None:
        """Make this the cohort that patients are set against."""
        choose_reference(self._store, self._only_name("be the reference"))

    def findings(self, criteria: str | None = None) -> pd.DataFrame:
        """Give each patient's finding at each site, by the named criteria or else by the commonest."""
        sample = self._sample()
        states = findings.findings(sample, criteria).states
        return states.set_axis(sample.studies.loc[states.index, "patient"])

    def prevalence(self, criteria: str | None = None) -> pd.DataFrame:
        """Count the patients assessed and flagged at each site, with Wilson's interval."""
        return findings.prevalence(findings.findings(self._sample(), criteria))

    def prevalence_by_threshold(self, measure: str) -> pd.DataFrame:
        """Give the prevalence at each site, were one measure judged against each of a range of thresholds."""
        return findings.prevalence_by_threshold(self._sample(), measure)

    def distribution(self, measure: str, *, split: str | None = None, cut: float | None = None) -> pd.DataFrame:
        """List each patient's value at each site. `split` names a covariate, and a numeric one is `cut` in two."""
        return groups.distribution(self._sample(), measure, split, cut)

    def summary(self, measure: str, *, split: str | None = None, cut: float | None = None) -> pd.DataFrame:
        """Give the mean with its interval and the quartiles, at each site and in each group."""
        return groups.summary(self.distribution(measure, split=split, cut=cut))

    def differences(self, measure: str, *, split: str, cut: float | None = None) -> pd.DataFrame:
        """Test each pair of groups at each site, with Holm's correction."""
        return groups.differences(self.distribution(measure, split=split, cut=cut))

    def mean_curves(
        self, segment: str, curve: str = "angle_deg", *, split: str | None = None, cut: float | None = None
    ) -> pd.DataFrame:
        """Average a segment's "angle_deg" or "translation_pct" from full extension to full flexion."""
        return groups.mean_curves(self._sample(), segment, curve, split, cut)

    def diagnose(
        self, measure: str, site: str, covariate: str, positive: Collection[Any], *, higher: bool = True
    ) -> validation.Diagnosis:
        """Give the ROC of a measure against a diagnosis. Say beforehand whether `higher` values point to it."""
        return validation.diagnose(self._sample(), measure, site, covariate, positive, higher=higher)

    def raters(self, measure: str) -> list[str]:
        """List the trackers, readers and covariates that `agreement` can compare."""
        return validation.raters(self._sample(), measure)

    def agreement(self, measure: str, site: str, first: str, second: str) -> Agreement:
        """Give Bland and Altman's limits and the ICC of two raters."""
        return validation.agree(self._sample(), measure, site, first, second)[1]

    def compare_trackers(self, names: Sequence[str]) -> dict[str, pd.DataFrame]:
        """Run trackers on the clips that have a truth, and give their scores, errors by vertebra, tests and curves."""
        self._after(batches.compare_trackers(self._store, self.names, names), wait=True)
        comparison = trackers.compared(self._sample(), names)
        if comparison.scores.empty:
            raise InputError("No clip has a truth: a table given at import, or a reader's boxes on further frames.")
        return {
            "scores": trackers.score_table(comparison),
            "by_vertebra": trackers.paper_table(comparison),
            "tests": trackers.paired_tests(comparison),
            **{name: trackers.mean_curve(comparison, name) for name in trackers.CURVES},
        }

    def compare_ct_methods(self, *, held_out: bool = False) -> pd.DataFrame:
        """Score the CT methods on the scans that have true centres, or give the shipped models' `held_out` scores."""
        return detectors.method_table(detectors.held_out() if held_out else detectors.labelled(self._sample()))

    @property
    def _is_whole(self) -> bool:
        return not self._filters and all(value is None for value in self._choice.values())

    def _with(self, one: Callable[[Sample], Sample]) -> "Cohort":
        return replace(self, _filters=(*self._filters, one))

    def _sample(self) -> Sample:
        sample = open_sample(self._store, self.names, **self._choice)
        for one in self._filters:
            sample = one(sample)
        return sample

    def _all_of(self, action: str) -> tuple[str, ...]:
        if not self._is_whole:
            raise InputError(f"Only a whole cohort can {action}. Take it from the store again, with no filter.")
        return self.names

    def _only_name(self, action: str) -> str:
        if len(self._all_of(action)) > 1:
            raise InputError(f"Only one cohort at a time can {action}.")
        return self.names[0]

    def _after(self, outcomes: Mapping[str, int], *, wait: bool) -> dict[str, int]:
        if wait:
            list(finish_cohorts(self._store, self.names))
        return dict(outcomes)
