"""The discs and bodies of one lateral film: angles, heights and slip."""

from collections.abc import Iterable

import numpy as np

from analysis.geometry.boxes import Box
from analysis.geometry.levels import LEVELS
from analysis.geometry.trajectory import Trajectory
from analysis.measures.films.column import FilmColumn
from analysis.measures.films.rows import FilmBody, FilmDisc
from analysis.measures.findings import Finding
from analysis.measures.motion.disc import LEAST_AUTOMATIC_SLIP_PCT, NO_SLIP_PCT, measure_disc, sure_slip_grade
from analysis.measures.motion.segments import measure_segments

# From here up to the least slip that gets a grade, automatic corners leave a slip in doubt.
DOUBTFUL_SLIP_PCT = 10
# They read a forward slip at about two thirds of its size, so there the doubt starts sooner.
DOUBTFUL_FORWARD_SLIP_PCT = 6
READS_SMALL = "Automatic corners tend to read a slip too small, so check the two back corners."
# The corners of a fainter body than this can fake a slip, or hide one.
MIN_CONFIDENCE = 0.35
CHEST = LEVELS[LEVELS.index("T2") : LEVELS.index("T11")]


def film_discs(column: FilmColumn) -> list[FilmDisc]:
    """Measure each disc between two bodies with corners, by the definitions that serve a clip."""
    poses = np.array([[box.pose for box in column.boxes]])
    still = Trajectory(column.boxes, poses, np.ones(poses.shape[:2]))
    pixel_mm = column.pixel_mm or np.nan
    rows = []
    for segment in measure_segments(still, column.anterior):
        bodies = [box for box in column.boxes if box.level in (segment.upper, segment.lower)]
        disc = measure_disc(still, segment, column.anterior)
        if np.isnan(disc.mean_px[0]) or is_behind_the_ribs(bodies):
            continue
        above = np.diff(column.corners_of(segment.upper)[1], axis=0)[0]
        below = np.diff(column.corners_of(segment.lower)[0], axis=0)[0]
        opening_deg = np.degrees(np.angle(complex(*below) / complex(*above)))
        slip_pct = _known(disc.slip_pct[0])
        grade = None if slip_pct is None else sure_slip_grade(slip_pct, bodies)
        finding, reason = _verdict(slip_pct, grade, bodies)
        rows.append(
            FilmDisc(
                frame=column.frame,
                segment=segment.name,
                disc_angle_deg=float(opening_deg) if column.anterior else None,
                disc_front_mm=_known(disc.front_px[0] * pixel_mm),
                disc_back_mm=_known(disc.back_px[0] * pixel_mm),
                disc_height_pct=_known(100 * disc.mean_px[0] / segment.upper_depth_px),
                slip_mm=_known(disc.slip_pct[0] / 100 * np.linalg.norm(below) * pixel_mm),
                slip_pct=slip_pct,
                slip_grade=grade,
                finding=finding,
                reason=reason,
            )
        )
    return rows


def is_behind_the_ribs(bodies: Iterable[Box]) -> bool:
    """Say whether a disc is in the chest and has automatic corners, which the ribs make too rough to measure it by."""
    return any(box.level in CHEST and box.source == "automatic" for box in bodies)


def film_bodies(column: FilmColumn) -> list[FilmBody]:
    """Measure the heights of each body that has two endplates. The facing tells its front from its back."""
    pixel_mm = column.pixel_mm or np.nan
    rows = []
    for box in column.boxes:
        if column.anterior and box.corners_px and box.level not in ("C1", "C2", "S1"):
            top, bottom = column.corners_of(box.level)
            front_px, back_px = np.linalg.norm(top - bottom, axis=1)
            heights_mm = (_known(front_px * pixel_mm), _known(back_px * pixel_mm))
            rows.append(FilmBody(column.frame, box.level, *heights_mm, float(100 * front_px / back_px)))
    return rows


def _verdict(slip_pct: float | None, grade: str | None, bodies: list[Box]) -> tuple[Finding, str]:
    if slip_pct is None:
        return Finding.NOT_ASSESSABLE, "A slip needs the facing, which is unknown."
    automatic = [box for box in bodies if box.source == "automatic"]
    if any((box.confidence or 1) < MIN_CONFIDENCE for box in automatic):
        return Finding.NOT_ASSESSABLE, "One of the two bodies was only faintly seen. Check its corners."
    if grade == "none":
        return Finding.CLEAR, f"No slip of {NO_SLIP_PCT}% or more."
    if grade:
        fact = f"{bodies[0].level} lies {abs(slip_pct):.0f}% {'forwards' if slip_pct > 0 else 'backwards'}."
        return Finding.FLAGGED, f"{fact} {READS_SMALL}" if automatic else fact
    if not -DOUBTFUL_SLIP_PCT < slip_pct < DOUBTFUL_FORWARD_SLIP_PCT:
        return Finding.NOT_ASSESSABLE, "A small slip is possible. Check the two back corners."
    return Finding.CLEAR, f"No slip of {LEAST_AUTOMATIC_SLIP_PCT}% or more."


def _known(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
