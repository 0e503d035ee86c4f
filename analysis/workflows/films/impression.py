"""What measured films show, in a few sentences, each with its finding."""

from collections.abc import Iterator

from analysis.geometry.levels import head_to_foot
from analysis.imaging.film import film_name
from analysis.measures.catalogue import labelled
from analysis.measures.findings import OF_CURVES, Finding
from analysis.workflows.ct.sections import angle_text
from analysis.workflows.films.result import FilmsResult, is_judged
from analysis.workflows.films.sections import curve_name
from analysis.workflows.impression import MEASURED, Line, flagged_first
from analysis.workflows.tables import ANGLES, BALANCE, DISCS
from analysis.workflows.track.impression import segment_lines


def impression_of(result: FilmsResult) -> list[Line]:
    """Sum up the movement, the curves, the slips and the balance, with what is flagged first."""
    movement = segment_lines(result.judged_segments, result.options.criteria)
    return flagged_first([*movement, *_of_the_curves(result), *_of_the_slips(result), *_of_the_balance(result)])


def _of_the_curves(result: FilmsResult) -> Iterator[Line]:
    # The largest coronal curve leads, as it is the one that the others make up for.
    for angle in sorted(result.rows_of(ANGLES), key=lambda one: -one.angle_deg if one.plane == "coronal" else 0):
        if angle.plane == "coronal" or not (angle.at_least and angle.region == "thoracic"):
            apex = f", apex {angle.apex_level}" if angle.apex_level else ""
            words = f"{curve_name(angle)}{' curve' if apex else ''}, {angle.levels}{apex}: {angle_text(angle)}"
            term = OF_CURVES[angle.finding] if is_judged(angle) else MEASURED
            ends = (angle.upper_level, angle.lower_level)
            yield Line(term, f"{words}{_on(result, angle.frame or 0)}.", ends, angle.frame, detail=angle.reason)


def _of_the_slips(result: FilmsResult) -> Iterator[Line]:
    discs = sorted(result.rows_of(DISCS), key=lambda disc: -abs(disc.slip_pct or 0))
    told = set()
    for disc in discs:
        if disc.finding != Finding.CLEAR and disc.slip_pct is not None and disc.segment not in told:
            told.add(disc.segment)
            site = f"{disc.segment}{_on(result, disc.frame)}"
            levels = tuple(disc.segment.split("-"))
            if disc.finding == Finding.FLAGGED:
                sentence = f"{site}: a slip of {abs(disc.slip_pct):.0f}%, grade {disc.slip_grade}."
                yield Line(OF_CURVES[disc.finding], sentence, levels, disc.frame, detail=disc.reason)
            else:
                yield Line(OF_CURVES[disc.finding], f"{site}: {disc.reason}", levels, disc.frame)
    if not told and (clear := [disc for disc in discs if disc.finding == Finding.CLEAR]):
        levels = head_to_foot(level for disc in clear for level in disc.segment.split("-"))
        sentence = f"{levels[0]} to {levels[-1]}: {min(disc.reason for disc in clear)}"
        yield Line(OF_CURVES[Finding.CLEAR], sentence, (levels[0], levels[-1]), clear[0].frame)


def _of_the_balance(result: FilmsResult) -> Iterator[Line]:
    for one in result.rows_of(BALANCE):
        names = [
            name for name, measure in BALANCE.measures.items() if measure.compared and getattr(one, name) is not None
        ]
        words = ", ".join(f"{label.lower()} {text}" for label, text in labelled(one, *names).items())
        term = OF_CURVES[one.finding] if one.is_judged else MEASURED
        yield Line(term, f"{words.capitalize()}{_on(result, one.frame)}.", frame=one.frame, detail=one.reason)


def _on(result: FilmsResult, frame: int) -> str:
    return f" on {film_name(frame)}" if len(result.marked) > 1 else ""
