"""A reader's corrections of a measured CT. After each, the angles are measured again."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import lru_cache
from typing import Any

import numpy as np

from analysis.errors import InputError
from analysis.imaging.archive import read_archive
from analysis.imaging.resampling import coarsened
from analysis.imaging.volume import Volume
from analysis.measures.curves.criteria import curve_criteria_of
from analysis.measures.curves.reader_angles import ReaderAngle
from analysis.networks.devices import choose_device
from analysis.scoliosis import corrections
from analysis.scoliosis.models import Models
from analysis.scoliosis.named_bodies import NamedBodies
from analysis.scoliosis.naming.landmark_network import sight_landmarks
from analysis.scoliosis.outlines.body_network import BodyNetwork
from analysis.scoliosis.pipeline import WORKING_MM
from analysis.scoliosis.spine import describe_spine
from analysis.workflows.ct.pipeline import spine_result
from analysis.workflows.ct.result import BODIES_FILE
from analysis.workflows.kinds import Correction
from analysis.workflows.records.stored_run import StoredRun
from db.blobs import Blobs

SAME_BODY_MM = 10


def corrected(stored: StoredRun, edit: Mapping[str, Any], seen: StoredRun) -> Correction | None:
    """Apply one edit to a run. Its levels are taken as they were named in the run that the reader saw."""
    volume, working = _scan(stored.store.blobs, stored.study.image.blob)
    before = NamedBodies.from_bytes(stored.files[BODIES_FILE])
    if seen.run.id != stored.run.id:
        edit = _in_present_names(edit, NamedBodies.from_bytes(seen.files[BODIES_FILE]), before)
    models = Models.load(choose_device("cpu"))
    named, change = _applied(before, working, edit, models.body)
    if "rename" in edit and (named.levels, named.certain) == (before.levels, before.certain):
        return None
    criteria = curve_criteria_of(stored.options.criteria)
    landmarks = sight_landmarks(working, named.bodies, models.landmarks).landmarks
    result = spine_result(
        volume,
        working,
        describe_spine(working, named, landmarks, models, criteria),
        criteria=criteria,
        model_version=str(stored.run.model_version),
        simulated=stored.study.simulated,
        for_review=True,
    )
    return Correction(result, asdict(stored.options) | {"edit": dict(edit)}, change, by_hand=True)


def _in_present_names(edit: Mapping[str, Any], seen: NamedBodies, present: NamedBodies) -> dict[str, Any]:
    def present_name(level: str) -> str:
        gaps_mm = np.linalg.norm(present.bodies.centres_mm - seen.bodies.centres_mm[seen.levels.index(level)], axis=1)
        if gaps_mm.min() > SAME_BODY_MM:
            raise InputError(f"The body that was {level} is no longer there.")
        return present.levels[gaps_mm.argmin()]

    renamed = {name: present_name(edit[name]) for name in ("rename", "remove", "move") if name in edit}
    if "ends" in edit:
        return {"ends": [present_name(level) for level in edit["ends"]]}
    if "remove_angle" in edit and present.reader_angles[: len(seen.reader_angles)] != seen.reader_angles:
        raise InputError("The reader's angles have changed meanwhile. Choose the one to remove again.")
    return {**edit, **renamed}


def _applied(
    named: NamedBodies, volume: Volume, edit: Mapping[str, Any], network: BodyNetwork
) -> tuple[NamedBodies, str]:
    match edit:
        case {"rename": level, "to": name}:
            renamed = corrections.rename(named, level, name, edit.get("extra", ()))
            return renamed, f"Named the bodies {renamed.levels[0]} to {renamed.levels[-1]}"
        case {"remove": level}:
            return corrections.remove(named, level), f"Removed {level}"
        case {"add": [_, _, _] as point}:
            return corrections.add(named, volume, point, network), "Added a body"
        case {"move": level, "to": [_, _, _] as point}:
            return corrections.move(named, volume, level, point, network), f"Moved {level}"
        case {"ends": [upper, lower]}:
            return corrections.choose_ends(named, upper, lower), f"Chose {upper} and {lower} as end vertebrae"
        case {"draw": "coronal" | "sagittal" as plane, "lines": [[_, _], [_, _]] as lines}:
            drawn = ReaderAngle(plane, lines=lines)
            return replace(named, reader_angles=(*named.reader_angles, drawn)), f"Drew a {plane} Cobb angle"
        case {"remove_angle": int(index)} if 0 <= index < len(named.reader_angles):
            kept = named.reader_angles[:index] + named.reader_angles[index + 1 :]
            return replace(named, reader_angles=kept), "Removed a reader's angle"
    raise InputError("A correction must rename, remove, add or move a body, or choose, draw or remove an angle.")


@lru_cache(maxsize=1)
def _scan(blobs: Blobs, blob: str) -> tuple[Volume, Volume]:
    """Give a scan, and its working copy. Corrections come in runs on one scan, so the last one stays open."""
    with blobs.open(blob) as file:
        volume = read_archive(file, Volume)
    return volume, coarsened(volume, WORKING_MM)
