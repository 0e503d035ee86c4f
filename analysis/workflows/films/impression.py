"""What measured films show, in a few sentences, each with its finding."""

from collections.abc import Iterator

from analysis.geometry.levels import head_to_foot
from analysis.imaging.film import film_name
from analysis.measures.catalogue import labelled
from analysis.measures.findings import NOT_JUDGED, OF_CURVES, OF_MOTION, Finding, Term
from analysis.workflows.ct.sections import angle_text
from analysis.workflows.films.result import FilmsResult, is_judged
from analysis.workflows.films.sections import curve_name
from analysis.workflows.tables import ANGLES, BALANCE, DISCS

Line = tuple[Term, str]
MEASURED = Term(NOT_JUDGED.finding, "Measured")


def impression_of(result: FilmsResult) -> list[Line]:
    """Sum up the movement, the curves, the slips and the balance, with what is flagged first."""
    lines = [*_of_the_movement(result), *_of_the_curves(result), *_of_the_slips(result), *_of_the_balance(result)]
    return sorted(lines, key=lambda line: line[0].finding != Finding.FLAGGED)


def _of_the_movement(result: FilmsResult) -> Iterator[Line]:
    by_reason: dict[tuple[Finding, str], list[str]] = {}
    for one in result.judged_segments:
        by_reason.setdefault((one.finding, one.reason), []).append(one.segment)
    for (finding, reason), names in by_reason.items():
        yield OF_MOTION[finding], f"{', '.join(names)}: {reason}"


def _of_the_curves(result: FilmsResult) -> Iterator[Line]:
    for angle in result.rows_of(ANGLES):
        if angle.plane == "coronal" or not (angle.at_least and angle.region == "thoracic"):
            apex = f", apex {angle.apex_level}" if angle.apex_level else ""
            words = f"{curve_name(angle)}{' curve' if apex else ''}, {angle.levels}{apex}: {angle_text(angle)}"
            yield OF_CURVES[angle.finding] if is_judged(angle) else MEASURED, f"{words}{_on(result, angle.frame or 0)}."


def _of_the_slips(result: FilmsResult) -> Iterator[Line]:
    discs = sorted(result.rows_of(DISCS), key=lambda disc: -abs(disc.slip_pct or 0))
    told = set()
    for disc in discs:
        if disc.finding != Finding.CLEAR and disc.slip_pct is not None and disc.segment not in told:
            told.add(disc.segment)
            grade = f"Grade {disc.slip_grade}. " if disc.finding == Finding.FLAGGED else ""
            yield OF_CURVES[disc.finding], f"{disc.segment}{_on(result, disc.frame)}: {grade}{disc.reason}"
    if not told and (clear := [disc for disc in discs if disc.finding == Finding.CLEAR]):
        levels = head_to_foot(level for disc in clear for level in disc.segment.split("-"))
        yield OF_CURVES[Finding.CLEAR], f"{levels[0]} to {levels[-1]}: {min(disc.reason for disc in clear)}"


def _of_the_balance(result: FilmsResult) -> Iterator[Line]:
    for one in result.rows_of(BALANCE):
        names = [
            name for name, measure in BALANCE.measures.items() if measure.compared and getattr(one, name) is not None
        ]
        words = ", ".join(f"{label.lower()} {text}" for label, text in labelled(one, *names).items())
        yield OF_CURVES[one.finding] if one.is_judged else MEASURED, f"{words.capitalize()}{_on(result, one.frame)}."


def _on(result: FilmsResult, frame: int) -> str:
    return f" on {film_name(frame)}" if len(result.marked) > 1 else ""
