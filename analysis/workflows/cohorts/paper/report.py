"""A cohort's report: who counts, the methods, the prevalence and the measures, as a PDF and as its parts."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reportlab.lib.units import inch
from reportlab.platypus import Flowable, Image, KeepTogether, PageBreak

from analysis.errors import InputError
from analysis.measures.catalogue import Measure
from analysis.statistics.intervals import MIN_PATIENTS
from analysis.workflows.cohorts.findings import findings
from analysis.workflows.cohorts.groups import distribution
from analysis.workflows.cohorts.paper.chart import Chart
from analysis.workflows.cohorts.paper.drawing import chart_file
from analysis.workflows.cohorts.paper.findings import prevalence_chart, prevalence_table
from analysis.workflows.cohorts.paper.groups import differences_table, distribution_chart, summary_table
from analysis.workflows.cohorts.paper.layouts import BOXES_NOTE
from analysis.workflows.cohorts.paper.methods import counts_table, methods_paragraph
from analysis.workflows.cohorts.paper.table import Table, table_csv
from analysis.workflows.cohorts.sample import Sample
from analysis.workflows.kinds import kind_named
from analysis.workflows.report import pdf
from analysis.workflows.report.document import NOTICE
from analysis.workflows.site.roles import log_access
from db.tables import now

REPORT_FILE = "cohort-report.pdf"
# The report's figures are a little smaller than their files, so that a measure's fits on a page with its tables.
FIGURE_SCALE = 0.85


@dataclass(frozen=True)
class Section:
    """A heading, and what stands under it."""

    title: str
    items: Sequence[str | Table | Chart]


@dataclass(frozen=True)
class Part:
    """All that a report says of one sample."""

    sample: Sample
    methods: str
    sections: Sequence[Section]

    @property
    def facts(self) -> list[str]:
        """What tells its studies from those of another part."""
        sample = self.sample
        facts = kind_named(sample.kind).title, sample.view, "simulated" if sample.simulated else None
        return [fact for fact in facts if fact]


def report_parts(samples: Sequence[Sample], split: str | None = None, cut: float | None = None) -> list[Part]:
    """Work out the report of samples of the same cohorts, and log it. With `split`, it compares groups of patients."""
    if all(sample.one_each().empty for sample in samples):
        raise InputError("None of these studies has a result yet, so there is nothing to report.")
    if split and not any(split in sample.splits for sample in samples):
        known = ", ".join(dict.fromkeys(name for sample in samples for name in sample.splits))
        raise InputError(f"The patients cannot be split by that. They can by: {known or 'nothing'}.")
    log_access(samples[0].store, f"Exported the report of {', '.join(samples[0].cohorts)}")
    return [_part(sample, split if split in sample.splits else None, cut) for sample in samples]


def report_pdf(parts: Sequence[Part]) -> bytes:
    """Lay a report out, with each part on pages of its own."""
    cohorts = ", ".join(parts[0].sample.cohorts)
    story: list[Flowable] = []
    for part in parts:
        story += [pdf.title(f"Cohort report: {cohorts}"), pdf.text(", ".join(part.facts), size=12)]
        if part.sample.simulated:
            story.append(pdf.text("SIMULATED: these studies show no real patient.", bold=True))
        for section in part.sections:
            story.append(KeepTogether([pdf.heading(section.title), *_flowables(section, part.sample)]))
        story.append(PageBreak())
    simulated = "SIMULATED. " if all(part.sample.simulated for part in parts) else ""
    return pdf.document(story[:-1], f"{simulated}{cohorts[:40]}, {now():%Y-%m-%d}. {NOTICE}")


def report_files(parts: Sequence[Part]) -> dict[str, bytes]:
    """Give the PDF, and by themselves each methods paragraph, table and figure, by file name."""
    files = {REPORT_FILE: report_pdf(parts)}
    for part in parts:
        start = "-".join(part.facts).lower()
        simulated = part.sample.simulated
        files[f"{start}-methods.txt"] = f"{part.methods}\n".encode()
        for item in (item for section in part.sections for item in section.items):
            if isinstance(item, Table):
                files[f"{start}-{item.name}.csv"] = table_csv(item.values, simulated=simulated)
            elif isinstance(item, Chart):
                files[f"{start}-{item.name}.pdf"] = chart_file(item, "pdf", simulated=simulated)
    return files


def _part(sample: Sample, split: str | None, cut: float | None) -> Part:
    counts = Section("Who counts", [counts_table(sample)])
    if sample.one_each().empty:
        return Part(sample, "None of these studies has a result.", [counts])
    kind = kind_named(sample.kind)
    found = findings(sample)
    prevalence = prevalence_table(found, kind)
    # The measures that findings are judged by come first. Only they have figures, and a table however few have them.
    main = kind.thresholded or tuple(sample.measures)
    sections = {}
    for name in dict.fromkeys([*main, *sample.measures]):
        measure = sample.measures[name]
        if items := list(_of_measure(sample, measure, split, cut, is_main=name in main)):
            sections[measure] = Section(measure.title, items)
    defined = [one for one in sample.measures.values() if one in sections and one.name in main]
    methods = methods_paragraph(sample, found, defined, split)
    leading = [Section("Methods", [methods]), Section("Prevalence", [prevalence, prevalence_chart(prevalence.values)])]
    return Part(sample, methods, [counts, *leading, *sections.values()])


def _of_measure(
    sample: Sample, measure: Measure, split: str | None, cut: float | None, *, is_main: bool
) -> Iterator[str | Table | Chart]:
    if (rows := distribution(sample, measure.name, split, cut)).empty:
        return
    table = summary_table(rows, measure, split)
    has_enough = table.values.groupby("site")["patients"].sum().max() >= MIN_PATIENTS
    if is_main and has_enough:
        yield distribution_chart(sample, rows, measure, split, cut)
        yield f"Each point is a patient. {BOXES_NOTE}"
    if not (is_main or has_enough):
        return
    yield table
    if split and len((tests := differences_table(rows, measure, split)).values):
        yield tests


def _flowables(section: Section, sample: Sample) -> Iterator[Flowable]:
    for item in section.items:
        if isinstance(item, str):
            yield pdf.text(item)
        elif isinstance(item, Table):
            yield pdf.table(item.shown.to_dict("records"))
            yield pdf.small(item.note)
        else:
            png = chart_file(item, "png", simulated=sample.simulated)
            yield Image(io.BytesIO(png), *(FIGURE_SCALE * inch * side for side in item.size_in))
