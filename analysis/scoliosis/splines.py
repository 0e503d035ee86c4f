"""The two splines that the pipeline needs. They match SciPy's, which takes most of a second to import."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Spline:
    """Cubic pieces with these `values` and `slopes`, each (knots, axes), at two or more rising `knots`."""

    knots: np.ndarray
    values: np.ndarray
    slopes: np.ndarray

    def __call__(self, at: np.ndarray) -> np.ndarray:
        piece = np.digitize(at, self.knots[1:-1])
        width = np.diff(self.knots)[piece][..., None]
        t = (at - self.knots[piece])[..., None] / width
        start, end = self.values[piece], self.values[piece + 1]
        bow = (1 - t) * (self.slopes[piece] * width - (end - start)) - t * (
            self.slopes[piece + 1] * width - (end - start)
        )
        return start + t * (end - start) + t * (1 - t) * bow


def smoothing_spline(knots: np.ndarray, points: np.ndarray, penalty: float) -> Spline:
    """Least squares plus `penalty` times the integral of the squared second derivative, on evenly spaced knots."""
    step, inner = knots[1] - knots[0], len(knots) - 2
    differences = np.diff(np.eye(len(knots)), 2, axis=0) / step
    overlaps = step / 6 * (4 * np.eye(inner) + np.eye(inner, k=1) + np.eye(inner, k=-1))
    bends = np.linalg.solve(overlaps + penalty * differences @ differences.T, differences @ points)
    values, bends = points - penalty * differences.T @ bends, np.pad(bends, ((1, 1), (0, 0)))
    slopes = np.diff(values, axis=0) / step - step / 6 * (2 * bends[:-1] + bends[1:])
    return Spline(knots, values, np.vstack([slopes, slopes[-1] + step / 2 * bends[-2]]))


def monotone_spline(knots: np.ndarray, points: np.ndarray) -> Spline:
    """Through the points, and never past them (PCHIP)."""
    widths = np.diff(knots)[:, None]
    chords = np.diff(points, axis=0) / widths
    if len(chords) == 1:
        return Spline(knots, points, chords[[0, 0]])
    before, after, agree = 2 * widths[1:] + widths[:-1], widths[1:] + 2 * widths[:-1], chords[:-1] * chords[1:] > 0
    inner = (
        (before + after) * chords[:-1] * chords[1:] / np.where(agree, before * chords[1:] + after * chords[:-1], np.inf)
    )
    outer, nearer = chords[[0, -1]], chords[[1, -2]]
    ends = outer + (outer - nearer) * widths[[0, -1]] / (widths[[0, -1]] + widths[[1, -2]])
    ends = ends.clip(np.minimum(3 * outer, 0), np.maximum(3 * outer, 0))
    return Spline(knots, points, np.vstack([ends[0], inner, ends[1]]))
