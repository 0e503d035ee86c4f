"""Measurements as a DICOM structured report, after template TID 1500."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from highdicom import sr
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from analysis.errors import InputError
from analysis.imaging.dicom.references import PROGRAM, Authorship, dataset_of, vertebra_code

# DICOM reserves schemes that start with 99 for private codes.
SCHEME = "99SPINETRACE"
UNITS = {"deg": "degree", "mm": "millimeter", "%": "percent", "[hnsf'U]": "Hounsfield unit", "1": "no units"}


@dataclass(frozen=True)
class Quantity:
    """A coded value. `unit` is in UCUM."""

    code: Code
    unit: str
    value: float


@dataclass(frozen=True)
class Group:
    """What was measured of one segment, curve or body. `source` is the place of its image, if it is of just one."""

    name: str
    levels: Sequence[str]
    quantities: Sequence[Quantity]
    verdict: Code | None
    remark: str
    source: int | None = None


def structured_report(sources: Sequence[Dataset], groups: Sequence[Group], by: Authorship) -> Dataset:
    """Write groups of measurements as a report.

    It is verified and final if a reader has signed it, and otherwise preliminary.
    """
    if not groups:
        raise InputError("Nothing was measured in this run, so there is nothing to report.")
    device = sr.DeviceObserverIdentifyingAttributes(uid=by.uid("device"), name=PROGRAM)
    content = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=sr.ObserverContext(codes.DCM.Device, device)),
        codes.cid100.CTUnspecifiedBodyRegion if sources[0].Modality == "CT" else codes.cid100.ImagingProcedure,
        [_group(group, number, sources, by) for number, group in enumerate(groups)],
    )
    comments = [by.notes, "SUPERSEDED: the study has a newer result." if by.is_superseded else ""]
    for comment in filter(None, comments):
        content[0].ContentSequence.append(
            sr.TextContentItem(codes.DCM.Comment, comment, sr.RelationshipTypeValues.CONTAINS)
        )
    signed: dict[str, Any] = {}
    if by.signer:
        name = "".join(" " if letter in "\\^=" else letter for letter in by.signer[0])[:62] + "^"
        signed = {"verifying_observer_name": name, "verifying_organization": f"Signed in {PROGRAM}"}
    report = sr.ComprehensiveSR(
        sources,
        content,
        is_complete=True,
        is_final=bool(signed) and not by.is_superseded,
        is_verified=bool(signed),
        **signed,
        **by.about("measurements", 9001),
    )
    if by.signer:
        report.VerifyingObserverSequence[0].VerificationDateTime = f"{by.signer[1]:%Y%m%d%H%M%S%z}"
    scheme = dataset_of({"CodingSchemeDesignator": SCHEME, "CodingSchemeName": f"{PROGRAM} measures"})
    report.CodingSchemeIdentificationSequence = [scheme]
    if by.amends:
        report.PredecessorDocumentsSequence = [_reference_to(report, by.amends)]
    return by.stamped(report)


def _reference_to(report: Dataset, earlier: Authorship) -> Dataset:
    about = earlier.about("measurements", 9001)
    uids = {"ReferencedSOPClassUID": report.SOPClassUID, "ReferencedSOPInstanceUID": about["sop_instance_uid"]}
    series = dataset_of(
        {"SeriesInstanceUID": about["series_instance_uid"], "ReferencedSOPSequence": [dataset_of(uids)]}
    )
    return dataset_of({"StudyInstanceUID": report.StudyInstanceUID, "ReferencedSeriesSequence": [series]})


def _group(
    group: Group, number: int, sources: Sequence[Dataset], by: Authorship
) -> sr.MeasurementsAndQualitativeEvaluations:
    verdicts = [group.verdict] if group.verdict else []
    # The evidence lists every slice. A group points at its film, at the clip, or at the series' middle.
    source = sources[len(sources) // 2 if group.source is None else group.source]
    made = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(by.uid("group", str(number)), group.name),
        finding_sites=[sr.FindingSite(code) for code in dict.fromkeys(map(vertebra_code, group.levels))] or None,
        measurements=[
            sr.Measurement(one.code, one.value, Code(one.unit, "UCUM", UNITS[one.unit])) for one in group.quantities
        ]
        or None,
        qualitative_evaluations=[
            sr.QualitativeEvaluation(Code("verdict", SCHEME, "Verdict"), code) for code in verdicts
        ]
        or None,
        source_images=[sr.SourceImageForMeasurementGroup(source.SOPClassUID, source.SOPInstanceUID)],
    )
    if group.remark:
        made[0].ContentSequence.append(
            sr.TextContentItem(codes.DCM.Comment, group.remark, sr.RelationshipTypeValues.CONTAINS)
        )
    return made
