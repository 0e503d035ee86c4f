"""The CT scans that the models learn from, with their named centres."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.geometry.levels import USUAL_LEVELS, shifted_levels, usual_pitch_mm
from analysis.imaging.readers.nifti import read_nifti
from analysis.imaging.volume import Volume
from analysis.simulation.phantom import make_phantom

MODEL_LABELS = Path(__file__).with_name("model_labelled_centres.csv")
# S2 is no level of ours; it only shows which way the column runs on below S1.
LABEL_LEVELS = (*USUAL_LEVELS, "S2")
# The body network never learnt S1, so the two ends of its endplate were placed on midline pictures.
SACRAL_ENDPLATES = Path(__file__).with_name("model_labelled_sacra.csv")
XYZ = ["x_mm", "y_mm", "z_mm"]
# These scans' published names lie this many levels too high: the body called T11 bears the last ribs.
RENAMED_BY_THE_RIBS = {"pancreas-0001": 1}


@dataclass(frozen=True)
class LabelledScan:
    """`centres` has level, x_mm, y_mm, z_mm, whole and published, head to foot.

    `published` marks the data set's own centres. The others are model-labelled.
    `bodies` and `vertebrae` are the data set's masks of the published bodies and of whole vertebrae, where it has them.
    """

    name: str
    patient: str
    volume: Volume
    centres: pd.DataFrame
    bodies: Volume | None = None
    vertebrae: Volume | None = None
    simulated: bool = False

    @property
    def points_mm(self) -> np.ndarray:
        """The bodies' centres in LPS, head to foot."""
        return self.centres[XYZ].to_numpy(float)

    @property
    def level_numbers(self) -> np.ndarray:
        """Each body's index in LABEL_LEVELS."""
        return np.array([LABEL_LEVELS.index(level) for level in self.centres["level"]])

    @property
    def ups(self) -> np.ndarray:
        """The unit vector along the centres at each body, towards the head."""
        down = np.gradient(self.points_mm, self.level_numbers, axis=0)
        return -down / np.linalg.norm(down, axis=1, keepdims=True)

    @property
    def pitches_mm(self) -> np.ndarray:
        """The distance between bodies that is usual at each level, scaled to this patient."""
        usual_mm = usual_pitch_mm(self.level_numbers)
        own_mm = np.linalg.norm(np.gradient(self.points_mm, self.level_numbers, axis=0), axis=1)
        return usual_mm * np.median(own_mm / usual_mm)


def sacral_endplate(scan: LabelledScan) -> np.ndarray | None:
    """Give the front and the back end of S1's endplate in LPS, where they were placed."""
    placed = pd.read_csv(SACRAL_ENDPLATES, index_col="scan")
    if scan.name not in placed.index:
        return None
    x_mm = scan.points_mm[list(scan.centres["level"]).index("S1"), 0]
    return np.column_stack([[x_mm, x_mm], placed.loc[scan.name].to_numpy(float).reshape(2, 2)])


def load_scans(folder: Path) -> list[LabelledScan]:
    """Load each `*/<scan>/ct.nii.gz` under `folder` that has a `centres.csv` beside it, or labels of ours."""
    ours = pd.read_csv(MODEL_LABELS).assign(published=False)
    scans = []
    for path in sorted(folder.glob("*/*/ct.nii.gz")):
        name = path.parent.name
        centres = ours[ours["scan"] == name]
        patient = next(iter(centres["patient"]), name)
        if path.with_name("centres.csv").exists():
            published = pd.read_csv(path.with_name("centres.csv")).assign(published=True, whole=True)
            published["level"] = shifted_levels(list(published["level"]), RENAMED_BY_THE_RIBS.get(name, 0))
            centres = pd.concat([published, centres]).drop_duplicates("level")
        if len(centres) >= 2:
            centres = centres.sort_values("level", key=lambda levels: levels.map(LABEL_LEVELS.index))
            columns = ["level", *XYZ, "whole", "published"]
            masks = (path.with_name(mask) for mask in ("bodies.nii.gz", "vert.nii.gz"))
            bodies, vertebrae = (read_nifti(mask) if mask.exists() else None for mask in masks)
            centres = centres[columns].reset_index(drop=True)
            scans.append(LabelledScan(name, patient, read_nifti(path), centres, bodies, vertebrae))
    if not scans:
        raise InputError("The folder holds no labelled scan. Expected <group>/<scan>/ct.nii.gz with centres.csv.")
    return scans


def phantom_scans() -> list[LabelledScan]:
    """Simulate trunks, which add a strong curve and let the demo's phantoms be measured."""
    scans = []
    for seed, (top, curve_deg) in enumerate((("T2", 40.0), ("T7", 0.0)), 1000):
        phantom = make_phantom(top=top, curve_deg=curve_deg, spacing_mm=2.0, seed=seed)
        centres = pd.DataFrame(phantom.centres_mm, columns=XYZ)
        centres = centres.assign(level=phantom.levels, whole=True, published=False)
        scans.append(LabelledScan(f"phantom-{seed}", f"phantom-{seed}", phantom.volume, centres, simulated=True))
    return scans
