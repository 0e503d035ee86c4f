import numpy as np
import pandas as pd
import pytest

import spinetrace
from analysis.imaging.dicom.demographics import ALLOWING_VARIABLE, age_and_sex
from analysis.imaging.study import read_study
from analysis.workflows.importing.filing import Filing
from analysis.workflows.importing.storing import import_study
from analysis.workflows.records.studies import get_study
from tests.cohorts import noise_clip
from tests.files import write_dicom


@pytest.mark.parametrize(
    ("header", "age"),
    [
        ({"PatientAge": "061Y"}, "61"),
        ({"PatientAge": "030M"}, "2"),
        ({"PatientAge": "010D"}, "0"),
        ({"PatientAge": "097Y"}, "90"),
        ({"PatientAge": "000Y"}, None),
        ({"PatientAge": "sixty"}, None),
        ({"PatientBirthDate": "19600302", "StudyDate": "20200301"}, "59"),
        ({"PatientBirthDate": "19600301", "StudyDate": "20200301"}, "60"),
        ({"PatientBirthDate": "19000101", "StudyDate": "20200301"}, None),
        ({"PatientBirthDate": "19600301"}, None),
    ],
)
def test_the_age_is_in_whole_years_or_unknown(header, age, monkeypatch):
    monkeypatch.setenv(ALLOWING_VARIABLE, "1")
    assert age_and_sex(header.get).get("PatientAge") == age


def test_they_are_kept_and_exported_only_while_the_site_allows(any_store, tmp_path, monkeypatch):
    def imported(seed):
        fields = {"PatientBirthDate": "19511224", "StudyDate": "20200301", "PatientSex": "F"}
        path = write_dicom(tmp_path / f"{seed}.dcm", np.array(list(noise_clip(seed).frames)), **fields)
        return get_study(any_store, import_study(any_store, read_study(path), Filing(f"P{seed}", "C")).study_id)

    def exported(**options):
        spinetrace.Store(any_store).cohort("C").export(tmp_path / "out", tables=["patients"], **options)
        return pd.read_csv(tmp_path / "out" / "patients.csv", dtype=str).filter(like="dicom").fillna("")

    assert not {"PatientAge", "PatientSex"} & set(imported(0).header)
    monkeypatch.setenv(ALLOWING_VARIABLE, "1")
    assert "1951" not in str(imported(1).header)
    assert exported().to_dict("list") == {"dicom_age_years": ["", "68"], "dicom_sex": ["", "female"]}
    assert list(exported(pseudonyms=True)) == []
    assert list(exported(pseudonyms=True, covariates=["dicom_sex"])) == ["dicom_sex"]
    monkeypatch.delenv(ALLOWING_VARIABLE)
    assert list(exported()) == []
