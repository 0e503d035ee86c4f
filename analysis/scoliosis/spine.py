"""Named bodies, and all that follows from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from analysis.imaging.volume import Volume
from analysis.measures.bone import Vertebra
from analysis.measures.curves.angle import Angle
from analysis.measures.curves.coronal import coronal_angles, doubted_along_straight_centres, tangent_directions
from analysis.measures.curves.criteria import LYING, CurveCriteria
from analysis.measures.curves.reader_angles import Lines, reader_angle, with_reader_angles
from analysis.measures.curves.sagittal import sagittal_angles
from analysis.measures.curves.stance import BACKWARDS, Stance
from analysis.measures.pelvis import PLACING_SD_DEG, Pelvis, pelvic_incidence_deg
from analysis.scoliosis.models import Models
from analysis.scoliosis.named_bodies import NamedBodies
from analysis.scoliosis.outlines.bodies import Bodies
from analysis.scoliosis.outlines.shape import Shape, measure_shape
from analysis.scoliosis.pelvis import find_femoral_heads
from analysis.scoliosis.vertebra_rows import vertebra_rows


@dataclass(frozen=True)
class Spine:
    """`shapes` holds the whole bodies only. `drawn` holds the lines of the angles that a reader drew."""

    named: NamedBodies
    vertebrae: list[Vertebra]
    angles: list[Angle]
    shapes: dict[str, Shape]
    notes: tuple[str, ...]
    drawn: dict[Angle, Lines] = field(default_factory=dict)
    # The directions (x, z) of the coronal tangents, by the level that each passes.
    tangents: dict[str, np.ndarray] = field(default_factory=dict)
    # What each of `named.reader_angles` measures, even if a later one has taken its place.
    reader_angles: tuple[Angle, ...] = ()
    pelvis: Pelvis | None = None

    @property
    def bodies(self) -> Bodies:
        """The outlined bodies, head to foot."""
        return self.named.bodies

    @property
    def levels(self) -> list[str]:
        """The bodies' names, head to foot."""
        return list(self.named.levels)


def describe_spine(
    volume: Volume, named: NamedBodies, landmarks: np.ndarray, models: Models, criteria: CurveCriteria = LYING
) -> Spine:
    """Measure the named bodies' shapes and curves, and judge them. `landmarks` holds what each body bears."""
    bodies = named.bodies
    whole = np.flatnonzero(bodies.whole)
    shapes = {
        named.levels[at]: measure_shape(
            volume, named.levels[at], bodies.centres_mm[at], bodies.ups[at], bodies.pitches_mm[at], models.endplates
        )
        for at in whole
    }
    stance = stance_of(shapes, bodies.centres_mm[whole])
    automatic = [doubted_along_straight_centres(angle, stance) for angle in coronal_angles(stance, criteria)]
    automatic += sagittal_angles(stance, criteria, names_certain=named.certain)
    angles, drawn = with_reader_angles(automatic, stance, named.reader_angles, criteria)
    tangents = tangent_directions(stance, automatic)
    readers = tuple(reader_angle(stance, reader) for reader in named.reader_angles)
    return Spine(
        named=named,
        vertebrae=vertebra_rows(volume, named, shapes, landmarks),
        angles=angles,
        shapes=shapes,
        notes=(f"The level names may be off by one: {named.doubt}.",) if named.doubt else (),
        drawn=drawn,
        tangents=tangents,
        reader_angles=readers,
        pelvis=_pelvis(volume, shapes["S1"]) if "S1" in shapes and named.certain else None,
    )


def stance_of(shapes: Mapping[str, Shape], centres_mm: np.ndarray) -> Stance:
    """Give the stance of whole bodies, from their shapes by level."""
    return Stance.of(
        list(shapes),
        centres_mm,
        lefts=np.array([shape.left for shape in shapes.values()]),
        normals=np.array([(shape.top.normal, shape.bottom.normal) for shape in shapes.values()]),
        sd_deg=np.array([(shape.top.sd_deg, shape.bottom.sd_deg) for shape in shapes.values()]),
    )


def _pelvis(volume: Volume, sacrum: Shape) -> Pelvis | None:
    endplate = sacrum.top
    heads_mm = find_femoral_heads(volume, endplate.centre_mm, sacrum.left)
    if heads_mm is None:
        return None
    incidence_deg = pelvic_incidence_deg(endplate.centre_mm, endplate.normal, heads_mm)
    return Pelvis("S1", incidence_deg, float(np.hypot(endplate.sd_deg[BACKWARDS], PLACING_SD_DEG)))
