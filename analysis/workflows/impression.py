"""A result in a few sentences, as the top of its page, its report and the worklist give it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from analysis.measures.findings import NOT_JUDGED, Finding, Term

# The term of a figure that is reported and not judged.
MEASURED = Term(NOT_JUDGED.finding, "Measured")
NOTHING_FLAGGED = "Nothing is flagged."
NOTHING_ASSESSED = "Nothing could be assessed."


@dataclass(frozen=True)
class Line:
    """One finding in a short sentence that names its site. `detail` says more, for whoever asks.

    A click on it shows the vertebrae `levels`, on the clip's frame or the film `frame`.
    """

    term: Term
    sentence: str
    levels: tuple[str, ...] = ()
    frame: int | None = None
    detail: str = ""

    @property
    def is_flagged(self) -> bool:
        """Whether it flags its study."""
        return self.term.finding == Finding.FLAGGED

    def __str__(self) -> str:
        return f"{self.term}. {self.sentence} {self.detail}".strip()


def flagged_first(lines: Iterable[Line]) -> list[Line]:
    """Put the flagged lines before the rest, and otherwise keep their order."""
    return sorted(lines, key=lambda line: not line.is_flagged)


def headline_of(lines: Sequence[Line], finding: Finding) -> str:
    """Say in one line why a study has its finding."""
    if finding == Finding.CLEAR:
        return NOTHING_FLAGGED
    if finding == Finding.FLAGGED:
        flagged = [line.sentence for line in lines if line.is_flagged]
        if len(flagged) > 1:
            return f"{flagged[0]} And {len(flagged) - 1} more {'is' if len(flagged) == 2 else 'are'} flagged."
        return flagged[0] if flagged else "Something is flagged. The tables say what."
    unjudged = (MEASURED, NOT_JUDGED)
    doubts = [line.sentence for line in lines if line.term.finding != Finding.CLEAR and line.term not in unjudged]
    lead = NOTHING_ASSESSED if finding == Finding.NOT_ASSESSABLE else "Nothing is flagged, but not all was assessed."
    return " ".join([lead, *doubts[:1]])
