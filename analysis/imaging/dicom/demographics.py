"""A patient's age and sex from a DICOM header. They are kept and given out only where the site allows it."""

import os
import re
from collections.abc import Callable
from datetime import date
from typing import Any

ALLOWING_VARIABLE = "SPINETRACE_AGE_AND_SEX"
AGE = "dicom_age_years"
SEX = "dicom_sex"
# Each as a covariate, and as a field of the stored header.
COVARIATES = {AGE: "PatientAge", SEX: "PatientSex"}
SEXES = {"F": "female", "M": "male", "O": "other"}
UNITS_A_YEAR = {"D": 365, "W": 52, "M": 12, "Y": 1}
# So few people are older that an exact age could tell who one is.
OLDEST_YEARS = 90
# An age beyond this comes from a birth date that an anonymiser made up.
MAX_YEARS = 115


def site_allows_age_and_sex() -> bool:
    """Say whether the site has allowed them."""
    return os.environ.get(ALLOWING_VARIABLE) == "1"


def age_and_sex(field: Callable[[str], Any]) -> dict[str, str]:
    """Give the age in whole years and the sex, as far as a header's `field` tells them. The birth date is not kept."""
    if not site_allows_age_and_sex():
        return {}
    found = {}
    # Anonymisers write an age of zero, or the study's date as the birth date.
    age_years = _stated_years(str(field("PatientAge"))) or _years_between(field("PatientBirthDate"), field("StudyDate"))
    if 0 < age_years <= MAX_YEARS:
        found[COVARIATES[AGE]] = str(min(int(age_years), OLDEST_YEARS))
    if sex := SEXES.get(str(field("PatientSex")).strip().upper()):
        found[COVARIATES[SEX]] = sex
    return found


def _stated_years(text: str) -> float:
    stated = re.fullmatch(r"([0-9]{1,3})([DWMY])", text.strip().upper())
    return int(stated[1]) / UNITS_A_YEAR[stated[2]] if stated else 0


def _years_between(birth: Any, study: Any) -> float:
    try:
        born, seen = date.fromisoformat(str(birth)), date.fromisoformat(str(study))
    except ValueError:
        return 0
    # Dates as YYYYMMDD differ by 10,000 for each birthday.
    return (int(f"{seen:%Y%m%d}") - int(f"{born:%Y%m%d}")) / 10_000
