"""The one vocabulary of findings, and the words in which each kind of judgement states them."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


class Finding(StrEnum):
    """What was found, most urgent first. Only a whole study can be partly assessed."""

    FLAGGED = "flagged"
    PARTLY_ASSESSED = "partly assessed"
    NOT_ASSESSABLE = "not assessable"
    CLEAR = "nothing flagged"


@dataclass(frozen=True)
class Term:
    """A finding as a reader sees it, as a file spells it, and as DICOM codes it where that differs from the file."""

    finding: Finding
    label: str
    word: str = ""
    code: str = ""

    def __str__(self) -> str:
        return self.label


class Wording:
    """The terms of one kind of judgement."""

    def __init__(self, *terms: Term) -> None:
        self._by_finding = {term.finding: term for term in terms}
        self._by_word = {term.word: term for term in terms}

    def __getitem__(self, finding: Finding) -> Term:
        return self._by_finding[finding]

    def finding_of(self, word: str) -> Finding:
        """Give the finding that a file or the store spells so."""
        return self._by_word[word].finding


NOT_ASSESSABLE = Term(Finding.NOT_ASSESSABLE, "Not assessable", "not_assessable")
NOT_JUDGED = Term(Finding.NOT_ASSESSABLE, "Not judged")
OF_STUDIES = Wording(*(Term(finding, finding.capitalize(), finding.value) for finding in Finding))
OF_MOTION = Wording(
    Term(Finding.CLEAR, "Within limits", "within", code="within_limits"),
    Term(Finding.FLAGGED, "Exceeds", "exceeds"),
    NOT_ASSESSABLE,
)
OF_CURVES = Wording(
    Term(Finding.CLEAR, "Normal", "normal"), Term(Finding.FLAGGED, "Abnormal", "abnormal"), NOT_ASSESSABLE
)
OF_FRACTURES = Wording(
    Term(Finding.CLEAR, "No fracture", "no_fracture"), Term(Finding.FLAGGED, "Fracture", "fracture"), NOT_ASSESSABLE
)
LOW_DENSITY = Term(Finding.FLAGGED, "Low density")
OF_PROGRESSION = Wording(
    Term(Finding.CLEAR, "No progression"),
    Term(Finding.FLAGGED, "Progression"),
    Term(Finding.NOT_ASSESSABLE, "Not comparable"),
)


def overall(findings: Iterable[Finding]) -> Finding:
    """Sum up a study's findings. What could not be assessed never counts as nothing flagged."""
    found = set(findings)
    if Finding.FLAGGED in found:
        return Finding.FLAGGED
    if Finding.CLEAR not in found:
        return Finding.NOT_ASSESSABLE
    return Finding.PARTLY_ASSESSED if Finding.NOT_ASSESSABLE in found else Finding.CLEAR
