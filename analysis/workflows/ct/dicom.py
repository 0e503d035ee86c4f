"""A scan's result as a DICOM structured report and a segmentation."""

import gzip

import nibabel as nib
import numpy as np
from pydicom import Dataset

from analysis.geometry.levels import LABELS
from analysis.geometry.patient_axes import swap_ras_and_lps
from analysis.imaging.dicom.report import Group, structured_report
from analysis.imaging.dicom.segmentation import segmentation
from analysis.measures.bone import Vertebra
from analysis.measures.curves.angle import BY_METHOD, Angle
from analysis.measures.findings import OF_CURVES, OF_FRACTURES
from analysis.workflows.ct.result import LABELS_FILE, SpineResult
from analysis.workflows.exchange.dicom_export import DicomContext, quantities_of, quantity_of, verdict_of
from analysis.workflows.tables import PELVIS

UNCERTAIN_NAMES = "The level names are uncertain."


def dicom_results(result: SpineResult, context: DicomContext) -> dict[str, Dataset]:
    """Give the two objects, by file name."""
    image = nib.Nifti1Image.from_bytes(gzip.decompress(result.files[LABELS_FILE]))
    labels = np.asarray(image.dataobj).T
    affine = swap_ras_and_lps(image.affine)
    sources = context.sources(affine=affine, shape_yx=labels.shape[1:])
    certain = result.names_are_certain
    groups = [angle_group(angle, "Measured lying down.", names_certain=certain) for angle in result.angles]
    groups += [_body_group(vertebra) for vertebra in result.vertebrae if quantities_of(vertebra)]
    groups += [Group("pelvis", [one.level], quantities_of(one), None, "") for one in result.rows_of(PELVIS)]
    bodies = {LABELS[vertebra.level]: (vertebra.level, vertebra.level_certain) for vertebra in result.vertebrae}
    return {
        "report.dcm": structured_report(sources, groups, context.by),
        "bodies.dcm": segmentation(sources, context.images, labels, affine, bodies, context.by),
    }


def angle_group(angle: Angle, posture_note: str, *, names_certain: bool) -> Group:
    """Give one angle as a group of a structured report."""
    size = quantity_of(BY_METHOD[angle.method], angle.angle_deg, bound="In view" if angle.at_least else "")
    side = f"Convex to the {angle.side}." if angle.side else ""
    remarks = [angle.reason, side, posture_note, "" if names_certain else UNCERTAIN_NAMES]
    return Group(
        name=f"{angle.plane} {angle.method} {angle.levels}",
        levels=[angle.upper_level, angle.lower_level] if names_certain else [],
        quantities=[size, *quantities_of(angle)],
        verdict=verdict_of(OF_CURVES[angle.finding]) if angle.criteria else None,
        remark=" ".join(filter(None, remarks)),
    )


def _body_group(vertebra: Vertebra) -> Group:
    remarks = [vertebra.genant_reason, vertebra.variant, "" if vertebra.level_certain else UNCERTAIN_NAMES]
    return Group(
        name=vertebra.name,
        levels=[vertebra.level] if vertebra.level_certain else [],
        quantities=quantities_of(vertebra),
        verdict=verdict_of(OF_FRACTURES[vertebra.fracture]) if vertebra.fracture else None,
        remark=" ".join(filter(None, remarks)),
    )
