"""From a CT scan to named bodies and spinal curves."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from analysis.errors import InputError
from analysis.geometry.levels import usual_pitch_mm
from analysis.imaging.resampling import coarsened
from analysis.imaging.volume import Volume
from analysis.measures.curves.criteria import LYING, CurveCriteria
from analysis.progress import Progress, unreported
from analysis.scoliosis.detection.cascade import cascade_scores
from analysis.scoliosis.detection.chain import chain_places
from analysis.scoliosis.detection.column import NO_SPINE, Column, find_column
from analysis.scoliosis.models import Models
from analysis.scoliosis.named_bodies import NamedBodies
from analysis.scoliosis.naming.landmark_network import Sightings, sight_landmarks
from analysis.scoliosis.naming.names import name_levels
from analysis.scoliosis.outlines.bodies import Bodies, have_arches, outline_bodies
from analysis.scoliosis.outlines.flat_bodies import with_flat_bodies
from analysis.scoliosis.outlines.level_set_outlines import level_set_outlines
from analysis.scoliosis.outlines.patches import network_outlines
from analysis.scoliosis.spine import Spine, describe_spine
from analysis.scoliosis.suitability import check_scan

# How much the cascade and the column network count, for each detector.
DETECTORS = {"both": (0.7, 0.5), "cascade": (1.0, 0.0), "network": (0.0, 1.0)}
# Finer voxels are averaged up to this size.
WORKING_MM = 1.2
MIN_WHOLE_BODIES = 2
MIN_SURENESS = 0.45
UPSIDE_DOWN = (
    "The spine is upside down: the header has the head and the feet the wrong way round, "
    "so left and right are in doubt too. Export or convert the scan again."
)


@dataclass(frozen=True)
class _Found:
    bodies: Bodies
    rough_positions: np.ndarray
    sightings: Sightings

    @property
    def is_upside_down(self) -> bool:
        return bool(np.median(self.sightings.upside_down) > 0)


def measure_spine(
    volume: Volume,
    models: Models,
    *,
    detector: str = "both",
    outline: str = "network",
    criteria: CurveCriteria = LYING,
    lowest: str | None = None,
    progress: Progress = unreported,
) -> Spine:
    """Find, outline and name a scan's vertebral bodies, and measure its curves.

    `lowest` is the user's name for the lowest whole body. It raises InputError where the scan shows no usable spine.
    """
    check_scan(volume)
    volume = coarsened(volume, WORKING_MM)
    find = partial(_find_bodies, models=models, detector=detector, outline=outline)
    found = find(volume, progress)
    if found is None:
        # A spine that stands on its head may not be seen at all until it is turned over.
        turned = find(replace(volume, affine=np.diag([1, 1, -1, 1]) @ volume.affine), unreported)
        raise InputError(UPSIDE_DOWN if turned and not turned.is_upside_down else NO_SPINE)
    if found.is_upside_down:
        raise InputError(UPSIDE_DOWN)
    naming = name_levels(found.bodies, found.sightings.landmarks, found.rough_positions, lowest)
    is_named = np.array([level is not None for level in naming.levels])
    named = NamedBodies(found.bodies.only(is_named), tuple(filter(None, naming.levels)), naming.doubt)
    if named.bodies.whole.sum() < MIN_WHOLE_BODIES:
        raise InputError(NO_SPINE)
    progress(0.8)
    return describe_spine(volume, named, found.sightings.landmarks[is_named], models, criteria)


def _find_bodies(volume: Volume, progress: Progress, *, models: Models, detector: str, outline: str) -> _Found | None:
    column = find_column(volume, models.column)
    if column is None:
        return None
    progress(0.4)
    places = chain_places(_evidence(volume, column, models, detector), column.on_line, column.level)
    outliner = (
        partial(network_outlines, network=models.body)
        if outline == "network"
        else partial(level_set_outlines, device=models.device)
    )
    bodies = outline_bodies(volume, column, places, outliner)
    progress(0.7)
    if len(bodies) < MIN_WHOLE_BODIES:
        return None
    bodies = with_flat_bodies(volume, bodies, models.endplates)
    places = column.line.places_of(bodies.centres_mm)
    if np.median(column.on_line[places]) < MIN_SURENESS or not have_arches(volume, bodies):
        return None
    return _Found(bodies, column.level[places], sight_landmarks(volume, bodies, models.landmarks))


def _evidence(volume: Volume, column: Column, models: Models, detector: str) -> np.ndarray:
    """Roughly the log odds of a body's centre, at each place on the line."""
    cascade_weight, network_weight = DETECTORS[detector]
    at_centre = column.at_centre.clip(1e-3, 0.999)
    evidence = network_weight * (np.log(at_centre / (1 - at_centre)) + 2)
    if cascade_weight:
        scores = cascade_scores(volume, column.line, usual_pitch_mm(column.level), models.cascades)
        # Where the scan's edge cuts its window, the cascade cannot rule a body out.
        half_window = 0.6 * usual_pitch_mm(column.level)[:, None] * column.line.axes[:, 2]
        above, here, below = (volume.contains(column.line.points_mm + way * half_window) for way in (1, 0, -1))
        scores = np.where(here & ~(above & below), np.maximum(scores, 0.5), scores)
        evidence += cascade_weight * 7 * (scores - 0.5)
    return evidence
