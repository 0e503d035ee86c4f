"""A run's results as DICOM objects that refer to the images they were measured on."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

from pydicom import Dataset
from pydicom.sr.coding import Code

from analysis.errors import InputError
from analysis.imaging.dicom.documents import pdf_object, picture_object
from analysis.imaging.dicom.references import Authorship, source_datasets
from analysis.imaging.dicom.report import SCHEME, Group, Quantity
from analysis.imaging.origin import SourceImage
from analysis.measures.catalogue import Measure, measures_of
from analysis.measures.findings import OF_MOTION, Term
from analysis.measures.motion.rows import SegmentFinding
from analysis.workflows.records.stored_run import StoredRun, read_sources, stored_run
from analysis.workflows.records.studies import Run, Study, current_run, get_run
from analysis.workflows.site.roles import log_access
from db.store import Store


@dataclass(frozen=True)
class DicomContext:
    """Whose a result is, who made it, and the images that it refers to."""

    # Each stored image's header, with the files that it was read from.
    series: Sequence[tuple[Mapping[str, str], Sequence[SourceImage]]]
    patient: Mapping[str, Any]
    by: Authorship

    @property
    def images(self) -> list[SourceImage]:
        """All of the study's files."""
        return [image for _, images in self.series for image in images]

    def sources(self, **geometry: Any) -> list[Dataset]:
        """Give a stand-in for each of the study's files."""
        return [
            one for header, images in self.series for one in source_datasets(header, images, self.patient, **geometry)
        ]


def dicom_results(
    store: Store, run_id: int, patient: Mapping[str, Any] | None = None, *, for_viewers: bool = False
) -> dict[str, Dataset]:
    """Give a run's DICOM objects, by file name. `for_viewers` adds the PDF report and the overview.

    `patient` holds the patient's and the study's details from the PACS. Without it, only the stored id goes in.
    """
    stored = stored_run(store, run_id)
    study = stored.study
    run = stored.run
    series = _source_series(store, study)
    log_access(store, f"Exported run {run_id} as DICOM", study.id)
    # A saved result has the stored id alone, and so differs from the one that is sent.
    variant = "" if patient else f" saved for {study.patient}"
    patient = patient or {"PatientID": study.patient.code[:64], "IssuerOfPatientID": study.patient.issuer[:64]}
    by = replace(
        _authorship(study, run, variant),
        amends=_authorship(study, get_run(store, run.amends_id), variant) if run.amends_id else None,
        is_superseded=current_run(store, study.id).id != run.id,
    )
    context = DicomContext(series, patient, by)
    results = stored.kind.dicom_results(stored, context)
    return results | _for_viewers(stored, context) if for_viewers else results


def _for_viewers(stored: StoredRun, context: DicomContext) -> dict[str, Dataset]:
    from analysis.workflows.report.document import report_pdf

    source = context.sources()[0]
    results = {"pdf.dcm": pdf_object(report_pdf(stored.store, stored.run.id), source, context.by)}
    if png := stored.kind.picture(stored):
        results["overview.dcm"] = picture_object(png, source, context.by)
    return results


def dicom_files(store: Store, run_id: int) -> dict[str, bytes]:
    """Give a run's DICOM objects as files, by name."""
    files = {}
    for name, dataset in dicom_results(store, run_id).items():
        dataset.save_as(file := io.BytesIO())
        files[name] = file.getvalue()
    return files


def quantity_of(measure: Measure, value: float, *, bound: str = "") -> Quantity:
    """Code a value. One that is only a `bound` gets a code of its own, so that no program takes it for the measure."""
    if bound:
        code = Code(f"{measure.name}_min", SCHEME, f"{bound}: {measure.label.lower()}")
    elif measure.snomed:
        code = Code(measure.snomed, "SCT", measure.label)
    else:
        code = Code(measure.name, SCHEME, measure.label)
    return Quantity(code, measure.unit.ucum, round(float(value), 4))


def quantities_of(row: Any, *, bound: str = "") -> list[Quantity]:
    """Code those of a row's known values that are declared for DICOM."""
    values = {measure: getattr(row, name) for name, measure in measures_of(type(row)).items() if measure.in_dicom}
    return [quantity_of(measure, value, bound=bound) for measure, value in values.items() if value is not None]


def segment_group(segment: SegmentFinding) -> Group:
    """Give one segment's ranges and finding as a group of a structured report."""
    return Group(
        name=segment.segment,
        levels=segment.segment.split("-"),
        quantities=quantities_of(segment, bound="" if segment.whole_movement else "At least"),
        verdict=verdict_of(OF_MOTION[segment.finding]),
        remark=f"{segment.criteria}: {segment.reason}",
    )


def verdict_of(term: Term) -> Code:
    """Code a finding."""
    return Code(term.code or term.word, SCHEME, term.label)


def _source_series(store: Store, study: Study) -> list[tuple[Mapping[str, str], Sequence[SourceImage]]]:
    series = read_sources(store, study)
    for header, images in series:
        uids = [header.get(f"{part}InstanceUID") for part in ("Study", "Series")]
        if not images or not all(uids) or not all(image.uid and image.class_uid for image in images):
            raise InputError("The study did not come as DICOM with its UIDs, so a result has no images to refer to.")
    if len({header["StudyInstanceUID"] for header, _ in series}) > 1:
        raise InputError("The films are of several DICOM studies, and a result can belong to only one.")
    return series


def _authorship(study: Study, run: Run, variant: str) -> Authorship:
    signature = run.signature
    return Authorship(
        version=version("spinetrace"),
        identity=f"{study.digest} {run.id} {run.created_at}{variant}",
        number=run.id,
        signer=(signature.signer, signature.signed_at) if signature else None,
        simulated=study.simulated,
        made_at=run.finished_at or run.created_at,
        notes=signature.notes if signature else "",
    )
