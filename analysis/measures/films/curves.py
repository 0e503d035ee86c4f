"""A film's Cobb angles, by the code that measures a scan's."""

from dataclasses import replace

from analysis.measures.curves.angle import Angle
from analysis.measures.curves.coronal import FIRST, coronal_angles
from analysis.measures.curves.criteria import OF_OTHER_FILMS, OF_STANDING_FILMS
from analysis.measures.curves.sagittal import sagittal_angles
from analysis.measures.films.column import FilmColumn
from analysis.measures.findings import Finding

BENT = "The patient was bending, so the curve is not judged."
# A Cobb angle takes the most tilted of many endplates, so where each is rough, a straight spine reads several degrees.
AUTOMATIC_MARGIN_SDS = 2


def film_angles(column: FilmColumn) -> list[Angle]:
    """Measure every curve of a frontal film, or each region of a lateral one whose facing is known."""
    criteria = OF_STANDING_FILMS if column.is_standing_at_rest else OF_OTHER_FILMS
    angles = []
    if column.view == "frontal":
        is_automatic = any(box.source != "reader" for box in column.boxes)
        margin_sds = AUTOMATIC_MARGIN_SDS if is_automatic else 1
        angles = coronal_angles(column.stance, criteria, first=first_level_of_curves(column), margin_sds=margin_sds)
    elif column.anterior:
        angles = sagittal_angles(column.stance, criteria, names_certain=column.names_are_certain)
    return [_of_the_film(angle, column) for angle in angles if angle.method == "cobb"]


def first_level_of_curves(column: FilmColumn) -> str:
    """Give the level from which a frontal film's curves are measured."""
    # On a film of the trunk, the neck only shows how the head was held.
    return "T1" if "T6" in column.levels else FIRST


def _of_the_film(angle: Angle, column: FilmColumn) -> Angle:
    angle = replace(angle, frame=column.frame, posture=column.posture)
    if column.is_bent:
        angle = replace(angle, finding=Finding.NOT_ASSESSABLE, reason=BENT, criteria=None)
    if angle.side and column.left is None:
        # The stance took the patient's left to be at the film's right.
        on_the_film = "right" if angle.side == "left" else "left"
        doubt = f"The patient's side is unknown. Head up, it is convex to the film's {on_the_film}."
        angle = replace(angle, side=None, reason=f"{angle.reason} {doubt}")
    return angle
