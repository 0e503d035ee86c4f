"""A measured CT against its true centres."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.geometry.levels import USUAL_LEVELS, head_to_foot
from analysis.imaging.centre_table import AXES, Centres
from analysis.imaging.volume import Volume
from analysis.scoliosis.evaluation import window_counts
from analysis.statistics.detection import score_detection
from analysis.workflows.outputs import Outputs


def ct_summaries(volume: Volume, outputs: Outputs, truth: Centres) -> dict[str, pd.DataFrame]:
    true_mm, column = np.array(list(truth.values())), head_to_foot([*USUAL_LEVELS, *truth])
    if not volume.contains(true_mm).all():
        raise InputError("A true centre lies outside the scan. Give the centres in the scan's own LPS millimetres.")
    places = np.array([column.index(level) for level in truth])
    detection = score_detection(outputs.results["vertebrae"][list(AXES)].to_numpy(float), true_mm, places)
    fits = outputs.results["angles"].query("plane == 'coronal' and method == 'tangent'")[["r_squared", "rmse_mm"]]
    fit = fits.iloc[0].to_dict() if len(fits) else dict.fromkeys(fits)
    return {
        "detection": pd.DataFrame([asdict(detection) | fit], dtype=object),
        "windows": window_counts(volume, list(truth), true_mm),
    }
