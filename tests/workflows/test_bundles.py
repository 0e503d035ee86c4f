"""Dropped files are sorted into studies by their headers and names alone."""

import shutil
from datetime import date

import numpy as np

from analysis.workflows.importing.bundles import bundles_under
from tests.files import write_ct_series, write_dicom

PIXELS = np.zeros((3, 8, 8), np.uint8)


def sorted_out(path):
    with bundles_under(path) as bundles:
        return sorted((one.patient_id, one.title, len(one.files), bool(one.problem)) for one in bundles)


def test_a_mixed_heap_is_sorted_alike_in_a_folder_and_in_a_zip(tmp_path):
    heap = tmp_path / "heap"
    write_ct_series(heap, PIXELS.astype(int), PatientID="A", StudyInstanceUID="1.1")
    for name, patient, study in (("f1", "A", "1.2"), ("f2", "A", "1.2"), ("f3", "A", "1.3"), ("f4", "B", "1.2")):
        write_dicom(heap / name, PIXELS[0], Modality="DX", PatientID=patient, StudyInstanceUID=study)
    for name in ("c1", "c2"):
        write_dicom(heap / name, PIXELS, PatientID="B", StudyInstanceUID="1.4")
    for name in ("scan.mhd", "scan.raw", "scan2.nii.gz", "preview.jpg", "README"):
        (heap / name).write_text("Only its name is looked at.")
    expected = [
        ("", "Other files", 1, True),
        ("", "Pictures from preview.jpg", 1, True),
        ("", "scan.mhd, a volume", 2, False),
        ("", "scan2.nii.gz, a volume", 1, False),
        ("A", "CT", 3, False),
        ("A", "Radiographs", 1, False),
        ("A", "Radiographs", 2, False),
        ("B", "Fluoroscopy", 1, False),
        ("B", "Fluoroscopy", 1, False),
        ("B", "Radiographs", 1, False),
    ]
    assert sorted_out(heap) == expected
    shutil.make_archive(tmp_path / "packed", "zip", heap)
    assert sorted_out(tmp_path / "packed.zip") == expected


def test_films_with_no_patient_id_are_one_study_only_within_a_folder(tmp_path):
    for name in ("first/1", "first/2", "second/1"):
        write_dicom(tmp_path / "heap" / name, PIXELS[0], Modality="DX", StudyDate="20260102")
    with bundles_under(tmp_path / "heap") as bundles:
        assert [(len(one.files), one.visit_date, one.problem) for one in bundles] == [
            (count, date(2026, 1, 2), "") for count in (2, 1)
        ]
