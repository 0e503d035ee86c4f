"""A patient's coronal curves over their visits."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from analysis.measures.curves.angle import Angle
from analysis.measures.curves.progression import CurveVisit, follow_curves
from analysis.workflows.kinds import kind_named
from analysis.workflows.records.rows import read_rows
from analysis.workflows.records.worklist import visits_of
from analysis.workflows.tables import ANGLES
from db.store import Store
from db.tables import Study


class CurveAtVisit(NamedTuple):
    """One of a patient's curves, as one study shows it."""

    study: Study
    seen: CurveVisit


def has_known_posture(angle: Angle) -> bool:
    """Say whether an angle can be compared. Two films of unknown posture may be one standing and one lying."""
    return angle.frame is None or angle.posture is not None


def cobb_histories(store: Store, patient_id: int, *, kind: str | None = None) -> dict[str, list[CurveAtVisit]]:
    """List each curve at each visit, with its change since the first dated visit that showed all of it.

    Each kind of study and each posture has a history of its own, under a title such as "Radiographs, standing".
    """
    series: dict[str, list[tuple[Study, list[Angle]]]] = defaultdict(list)
    analysed = visits_of(store, patient_id)
    with store.reading() as session:
        for study, run in analysed:
            if kind in (None, study.kind):
                for posture, curves in _curves_by_posture(read_rows(session, ANGLES, run.id)).items():
                    series[", ".join(filter(None, (kind_named(study.kind).title, posture)))].append((study, curves))
    histories = {}
    for title, visits in series.items():
        compared = [study.visit_date is not None and has_known_posture(curves[0]) for study, curves in visits]
        followed = follow_curves([curves for _, curves in visits], compared)
        histories[title] = [CurveAtVisit(visits[one.visit][0], one) for one in followed]
    return histories


def _curves_by_posture(angles: Sequence[Angle]) -> dict[str | None, list[Angle]]:
    """A scan's curves, under None, or those of a study's first film in each posture."""
    curves: dict[str | None, list[Angle]] = {}
    for angle in angles:
        # A bending film's angle has no criteria, nor has a reader's that is no whole curve.
        if (angle.plane, angle.method) == ("coronal", "cobb") and angle.criteria:
            own = curves.setdefault(None if angle.frame is None else angle.posture or "posture unknown", [])
            if not own or own[0].frame == angle.frame:
                own.append(angle)
    return curves
