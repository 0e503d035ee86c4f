"""The movement between films of one view, by the measures and criteria that serve a clip."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from analysis.imaging.film import film_name
from analysis.measures.films.column import FilmColumn
from analysis.measures.films.discs import is_behind_the_ribs
from analysis.measures.motion.criteria import criteria_of
from analysis.measures.motion.instability import Judging, judge_segments
from analysis.measures.motion.measures import measure_in_full
from analysis.measures.motion.phase import total_bend_deg
from analysis.measures.motion.rows import SegmentFinding, SegmentMeasures
from analysis.measures.motion.segments import OTHER_SIDE, Side, measure_segments
from analysis.tracking.films.film_set import FilmSet
from analysis.workflows.options import FilmOptions

NEUTRAL = "neutral"
NOT_FOLLOWED = "A vertebra could not be followed surely between the films."
# Films whose whole bend differs by less than this show one posture. Standing and lying differ less from the front.
MIN_BEND_DEG = {"lateral": 8.0, "frontal": 20.0}
# What is measured from the neutral film, and what only a whole course of movement can give.
FROM_NEUTRAL = ("flexion_deg", "extension_deg", "bend_left_deg", "bend_right_deg")
OF_A_COURSE = ("laxity", "laxity_sd", "sharing_variability")


@dataclass(frozen=True)
class Movement:
    """`bends` says, by frame, what the patient did on each film that differs from the others."""

    bends: Mapping[int, str]
    segments: Sequence[SegmentFinding]
    measures: Sequence[SegmentMeasures]


def with_shared_facts(film_set: FilmSet, columns: Mapping[int, FilmColumn]) -> dict[int, FilmColumn]:
    """Give each film of a set its agreed boxes, and the scale and sides that it lacks and another film has."""
    placements = film_set.placements
    shared = {}
    for frame, placement in placements.items():
        column = replace(columns[frame], boxes=film_set.boxes[frame])
        for other in sorted(placements):
            known = columns[other]
            is_flipped = placement.is_mirrored != placements[other].is_mirrored
            anterior, left = (OTHER_SIDE[side] if is_flipped else side for side in (known.anterior, known.left))
            pixel_mm = known.pixel_mm and known.pixel_mm * placements[other].scale / placement.scale
            column = replace(
                column,
                anterior=column.anterior or anterior,
                left=column.left or left,
                pixel_mm=column.pixel_mm or pixel_mm,
            )
        shared[frame] = column
    return shared


def measure_movement(film_set: FilmSet, columns: Mapping[int, FilmColumn], options: FilmOptions) -> Movement:
    """Measure and judge each segment between a set's films. A single film gives only what one posture can."""
    reference = columns[film_set.reference]
    placements = film_set.placements
    # Where several films have a scale, the first one's counts, as that is the one that a user can state.
    first = min(placements)
    pixel_mm = columns[first].pixel_mm and (columns[first].pixel_mm or 0) * placements[first].scale
    frames, bends = _in_order_of_bend(film_set, columns)
    trajectory, errors = film_set.trajectory(frames)
    segments = measure_segments(trajectory, reference.anterior, errors)
    measures = measure_in_full(trajectory, segments, pixel_mm, reference.anterior, reference.view)
    unknown = (*OF_A_COURSE, *(() if len(bends) > 2 else FROM_NEUTRAL))
    measures = [replace(one, **dict.fromkeys(unknown)) for one in measures]  # type: ignore[arg-type]
    rough = {
        one.name
        for one in segments
        if is_behind_the_ribs(box for box in trajectory.shapes if box.level in (one.upper, one.lower))
    }
    measures = [replace(one, slip_pct=None, slip_grade=None) if one.segment in rough else one for one in measures]
    if len(frames) < 2:
        return Movement({}, [], measures)
    judging = Judging(
        criteria_of(options.criteria),
        pixel_mm,
        reference.view,
        fused=options.fused,
        doubt=NOT_FOLLOWED,
        uncertain_levels=() if reference.names_are_certain else reference.levels,
        film_names=[film_name(frame) for frame in frames],
    )
    return Movement(bends, judge_segments(segments, judging), measures)


def _in_order_of_bend(film_set: FilmSet, columns: Mapping[int, FilmColumn]) -> tuple[list[int], dict[int, str]]:
    """Order the films with the neutral one first and the rest by their bend, and name what each shows."""
    reference = columns[film_set.reference]
    frames = list(film_set.placements)
    segments = measure_segments(film_set.trajectory(frames)[0], reference.anterior)
    bends_deg = total_bend_deg([segment.angle_deg for segment in segments]) if segments else np.zeros(len(frames))
    if not np.ptp(bends_deg) >= MIN_BEND_DEG[reference.view]:
        return sorted(frames), {}
    least, *between, most = (frames[index] for index in np.argsort(bends_deg))
    names = _names_of_the_ends(reference.view, reference.anterior, reference.left)
    bends = dict.fromkeys(between, NEUTRAL) | dict(zip((least, most), names, strict=True))
    # Anatomy cannot tell a bend and a rest from two bends. Where only one film is known to be bent, the other rests.
    if not between and columns[least].is_bent != columns[most].is_bent:
        bends[most if columns[least].is_bent else least] = NEUTRAL
    return sorted([least, *between, most], key=lambda frame: bends[frame] != NEUTRAL), bends


def _names_of_the_ends(view: str, anterior: Side | None, left: Side | None) -> tuple[str, str]:
    """Name the films of the least and the greatest bend, which is forwards or else clockwise on the reference."""
    if view == "lateral":
        return ("extension", "flexion") if anterior else ("bending", "bending")
    if left is None:
        return "bending", "bending"
    return ("bending left", "bending right") if left == "left" else ("bending right", "bending left")
