"""Each endplate's tilt, from its own reading and from what its neighbours and the bodies' centres allow."""

import numpy as np

# How far the line between two centres strays from square to their endplates, as a multiple of the wedging.
CHORD_STRAY = 0.8
OUTLIER_SDS = 2.5
# What no amount of pooling removes: the scan's own blur, and where on an uneven endplate the plane is laid.
FLOOR_DEG = 0.8


def pooled_tilts(
    plates_deg: np.ndarray,
    sd_deg: np.ndarray,
    chords_deg: np.ndarray,
    wedge_deg: float,
    floor_deg: float | np.ndarray = FLOOR_DEG,
) -> tuple[np.ndarray, np.ndarray]:
    """Estimate the tilts (bodies, 2) and their standard errors, by robust least squares.

    A sharp endplate keeps its own reading, as in a wedged body. A faint one follows the others. `chords_deg` is the
    lean of the line from each centre to the one above, or NaN.
    """
    each = np.eye(plates_deg.size)
    linked = np.isfinite(chords_deg)
    chords = np.array([each[start : start + 4].mean(axis=0) for start in range(0, len(each) - 2, 2)]).reshape(
        -1, len(each)
    )
    wedging = np.diff(each, 2, axis=0)[linked.repeat(2)]
    design = np.vstack([each, chords[linked], wedging])
    wanted = np.concatenate([plates_deg.ravel(), chords_deg[linked], np.zeros(len(wedging))])
    spreads = np.concatenate(
        [sd_deg.ravel(), np.full(linked.sum(), CHORD_STRAY * wedge_deg), np.full(len(wedging), wedge_deg)]
    )
    weights = spreads**-2
    for _ in range(6):
        covariance = np.linalg.inv(design.T * weights @ design)
        tilts = covariance @ (design.T @ (weights * wanted))
        weights = 1 / (spreads**2 + ((design @ tilts - wanted) / OUTLIER_SDS) ** 2)
    moved = np.where(sd_deg.ravel() < 100, tilts - plates_deg.ravel(), 0)
    return tilts.reshape(-1, 2), np.sqrt(np.diag(covariance) + floor_deg**2 + moved**2 / 4).reshape(-1, 2)
