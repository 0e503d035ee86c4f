"""The three folds of patients, and models trained without each. `python -m benchmarks.ct.folds` trains them."""

import argparse
import logging
import shutil

import numpy as np

from analysis.errors import InputError
from analysis.networks.devices import choose_device
from analysis.networks.shipped import weights_path, weights_version
from analysis.scoliosis.models import MODELS, Models
from analysis.scoliosis.pipeline import measure_spine
from analysis.scoliosis.training.dataset import load_scans
from analysis.workflows.site.train import train
from benchmarks.shared_data import BUILD, DATA

MATCH_PITCHES = 0.4
FOLDS = (
    ("lidc-0001", "acrin-001", "hcc-002", "hcc-015", "kits-00000", "r01-001", "lungfcp-01-0001", "totalseg-s0009"),
    (
        "pancreas-0001",
        "totalseg-example",
        "verse005",
        "totalseg-s0521",
        "4d-lung-113",
        "hcc-007",
        "lidc-0002",
        "tcga-34-2605",
    ),
    ("totalseg-s0002", "verse006", "verse007", "colonog-0518", "hcc-009", "lidc-0314", "tcga-ay-4070a", "tcga-de-a4ma"),
)
# The patients who have a mask and no scan.
MASK_FOLDS = (
    ("verse004", "gl003", "totalseg-s0001"),
    ("verse009", "totalseg-s0004", "totalseg-s0006"),
    ("verse010", "totalseg-s0327", "totalseg-s0328"),
)


def fold_folder(number):
    return BUILD / "folds" / str(number)


def held_out_scans(scans=None):
    """Each scan, with the models that never saw its patient, and their folder."""
    scans = load_scans(DATA / "ct") if scans is None else scans
    for number, (patients, masks) in enumerate(zip(FOLDS, MASK_FOLDS, strict=True)):
        folder = fold_folder(number)
        models = Models.load(choose_device(), folder)
        if shipped := [name for name in MODELS if weights_version(name, folder=folder) == weights_version(name)]:
            print(f"Fold {number} uses the shipped {' and '.join(shipped)}, which saw its patients.")
        yield from ((scan, models, folder) for scan in scans if scan.patient in patients + masks)


def rng_of(scan):
    """A scan's own random numbers, which do not depend on what other scans are run."""
    return np.random.default_rng(list(scan.name.encode()))


def measured(volume, models, **options):
    """The measured spine, or None if the scan is refused."""
    try:
        return measure_spine(volume, models, **options)
    except InputError:
        return None


def true_levels(scan, spine):
    """The label's name for each body that was found, or None where it has none."""
    distances = np.linalg.norm(scan.points_mm[:, None] - spine.bodies.centres_mm, axis=-1) / scan.pitches_mm[:, None]
    nearest = scan.centres["level"].to_numpy()[distances.argmin(axis=0)]
    return np.where(distances.min(axis=0) < MATCH_PITCHES, nearest, None).tolist()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bfloat16", action="store_true")
    parser.add_argument("--shipped", nargs="+", choices=MODELS, default=(), help="models to copy, and not to train")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    for number, (patients, masks) in enumerate(zip(FOLDS, MASK_FOLDS, strict=True)):
        out = fold_folder(number)
        out.mkdir(parents=True, exist_ok=True)
        for model in (model for model in MODELS if not weights_path(model, out).exists()):
            if model in arguments.shipped:
                shutil.copy(weights_path(model), out)
            else:
                train(model, DATA / "ct", out, bfloat16=arguments.bfloat16, held_out=patients + masks)


if __name__ == "__main__":
    main()
