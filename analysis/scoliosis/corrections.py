"""A reader's corrections of the named bodies. Each returns new ones."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from analysis.errors import InputError
from analysis.geometry.levels import LEVELS, USUAL_LEVELS, head_to_foot
from analysis.imaging.volume import Volume
from analysis.measures.curves.reader_angles import ReaderAngle
from analysis.scoliosis.named_bodies import NamedBodies
from analysis.scoliosis.outlines.bodies import MIN_GAP, MIN_VOLUME, Bodies, outlined_at
from analysis.scoliosis.outlines.body_network import VOXELS_PER_PITCH, BodyNetwork
from analysis.scoliosis.outlines.patches import network_outlines


def rename(named: NamedBodies, level: str, name: str, extra: Sequence[str] = ()) -> NamedBodies:
    """Rename `level` to `name`, and count the others from it. `extra` holds T13 or L6 where the patient has one."""
    levels = _counted(len(named.levels), _index(named, level), name, [*extra, name])
    return replace(named, levels=levels, doubt="")


def remove(named: NamedBodies, level: str) -> NamedBodies:
    """Remove something that was taken for a body.

    The others are counted again from the sacrum, C2, or else the lowest.
    """
    kept = np.delete(np.arange(len(named.levels)), _index(named, level))
    if named.bodies.whole[kept].sum() < 2:
        raise InputError("At least two whole bodies must stay.")
    return _recounted(named, named.bodies.only(kept), [named.levels[index] for index in kept])


def add(named: NamedBodies, volume: Volume, point_mm: Sequence[float], network: BodyNetwork) -> NamedBodies:
    """Add the body round a point, outlined and centred."""
    body = _body_at(named.bodies, volume, np.array(point_mm, float), network, recentre=True)
    return _inserted(named, body, None)


def move(
    named: NamedBodies, volume: Volume, level: str, point_mm: Sequence[float], network: BodyNetwork
) -> NamedBodies:
    """Move a body's centre exactly to a point, and outline the body again."""
    body = _body_at(named.bodies, volume, np.array(point_mm, float), network, recentre=False)
    kept = np.delete(np.arange(len(named.levels)), _index(named, level))
    others = replace(named, bodies=named.bodies.only(kept), levels=tuple(named.levels[index] for index in kept))
    return _inserted(others, body, level)


def choose_ends(named: NamedBodies, upper: str, lower: str) -> NamedBodies:
    """Add a coronal angle between the end vertebrae that the reader has chosen."""
    ends = [_index(named, level) for level in (upper, lower)]
    if not named.bodies.whole[ends].all():
        raise InputError("An end vertebra must be whole, and the scan cuts this one.")
    angle = ReaderAngle("coronal", ends_z_mm=named.bodies.centres_mm[ends, 2].tolist())
    return replace(named, reader_angles=(*named.reader_angles, angle))


def _index(named: NamedBodies, level: str) -> int:
    if level not in named.levels:
        raise InputError("No body has that name.")
    return named.levels.index(level)


def _counted(count: int, index: int, name: str, extra: Sequence[str]) -> tuple[str, ...]:
    column = head_to_foot([*USUAL_LEVELS, *(level for level in extra if level in LEVELS)])
    first = column.index(name) - index if name in column else -1
    if not 0 <= first <= len(column) - count:
        raise InputError("The names would run past C1 or S1. Remove a body that is none, or allow for an L6 or a T13.")
    return column[first : first + count]


def _recounted(named: NamedBodies, bodies: Bodies, names: Sequence[str | None]) -> NamedBodies:
    old = [name for name in names if name]
    anchor = "C2" if "C2" in old and "S1" not in old else old[-1]
    return replace(named, bodies=bodies, levels=_counted(len(names), names.index(anchor), anchor, named.levels))


def _body_at(bodies: Bodies, volume: Volume, point_mm: np.ndarray, network: BodyNetwork, *, recentre: bool) -> Bodies:
    if not volume.contains(point_mm):
        raise InputError("That point lies outside the scan.")
    nearest = [np.linalg.norm(bodies.centres_mm - point_mm, axis=1).argmin()]
    outline = partial(network_outlines, network=network)
    rounds = 3 if recentre else 1
    body = outlined_at(volume, point_mm[None], bodies.ups[nearest], bodies.pitches_mm[nearest], outline, rounds=rounds)
    if (body.inside > 0.5).sum() < MIN_VOLUME * VOXELS_PER_PITCH**3:
        raise InputError("No vertebral body could be outlined there.")
    return body if recentre else replace(body, centres_mm=point_mm[None])


def _inserted(named: NamedBodies, body: Bodies, name: str | None) -> NamedBodies:
    others = named.bodies
    pitch = body.pitches_mm[0]
    gaps = np.linalg.norm(others.centres_mm - body.centres_mm, axis=1)
    if gaps.min() < MIN_GAP * pitch:
        raise InputError(f"That is {named.levels[gaps.argmin()]}, which is already there.")
    at = int((others.centres_mm[:, 2] > body.centres_mm[0, 2]).sum())
    return _recounted(named, others.with_body(at, body), [*named.levels[:at], name, *named.levels[at:]])
