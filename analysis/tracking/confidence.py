"""The default tracker's confidence in a pose."""

import numpy as np

# The confidence is one half where the parts of a vertebra disagree by this: in body sizes for x and y, and degrees.
HALF_CONFIDENCE_ERROR = np.array([0.012, 0.012, 0.6])


def confidence_of(variances: np.ndarray, body_px: float) -> np.ndarray:
    """Convert the variances (..., 3) of x, y and the angle to a confidence from 0 to 1."""
    return 1 / (1 + (variances / (HALF_CONFIDENCE_ERROR * [body_px, body_px, 1]) ** 2).max(axis=-1))
