"""Making the shipped models again."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import torch

from analysis.errors import InputError
from analysis.imaging.readers.video import is_video
from analysis.imaging.study import read_cine
from analysis.marking.training import finder
from analysis.marking.training.pictures import LabelledPicture, film_pictures, projected_pictures
from analysis.measures.motion.segments import View
from analysis.networks.devices import choose_device
from analysis.networks.fitting import Schedule
from analysis.networks.shipped import load_network
from analysis.scoliosis.models import Models
from analysis.scoliosis.outlines.body_network import BodyNetwork
from analysis.scoliosis.training import body, column, endplates, landmarks
from analysis.scoliosis.training.dataset import XYZ, LabelledScan, load_scans, phantom_scans
from analysis.scoliosis.training.endplate_labels import endplate_examples
from analysis.scoliosis.training.masks import drawn_bodies, drawn_scans, real_bodies
from analysis.scoliosis.training.rims import measure_rims
from analysis.scoliosis.training.windows import train_cascades
from analysis.simulation.clip_sets import lowest_levels, phantom_anatomy
from analysis.simulation.layers import Anatomy
from analysis.tracking.training import dcir, siamese, siamfc
from analysis.tracking.training.generic_pairs import TEST_SCANS, ct_projections

STEPS = {
    "siamese": siamese.STEPS,
    "siamfc": siamfc.STEPS,
    "dcir": dcir.STEPS,
    "column": column.STEPS,
    "body": body.STEPS,
    "landmarks": landmarks.STEPS,
    "endplates": endplates.STEPS,
    "finder": finder.STEPS,
}
# The tracker's settings are tuned on clips of these scans, so its network does not learn from them.
TUNING_SCANS = ("kits-00000", "hcc-007", "tcga-de-a4ma")
# Phantoms add sharp endplates, which the resampled scans lack.
PHANTOM_SEEDS = (2000, 2001, 2002)
# The finder is tested on projections of these scans too.
FINDER_TEST_SCANS = (*TEST_SCANS, "hcc-009", "r01-001")


def train(
    model: str,
    data: Path,
    out: Path,
    *,
    videos: Path | None = None,
    films: Path | None = None,
    encoder: Path | None = None,
    steps: int | None = None,
    device: str = "auto",
    bfloat16: bool = False,
    held_out: Collection[str] = (),
) -> None:
    """Write `<model>.safetensors` into `out`. `held_out` names patients to leave out of a CT model."""
    schedule = Schedule(steps or STEPS.get(model, 0), choose_device(device), bfloat16)
    if model == "siamfc":
        clips = (
            [read_cine(path).frames for path in sorted(videos.rglob("*")) if path.is_file() and is_video(path)]
            if videos
            else []
        )
        return siamfc.train_siamfc(ct_projections(data), clips, out, schedule)
    if model == "dcir":
        return dcir.train_dcir(ct_projections(data), out, schedule)
    scans = [scan for scan in load_scans(data) if scan.patient not in held_out]
    if model == "finder":
        if not (films and encoder):
            raise InputError("The finder needs --films and --encoder too. Its model card says what they hold.")
        return finder.train_finder(finder_projections(scans) + film_pictures(films), encoder, out, schedule)
    if model == "siamese":
        anatomies = anatomies_of([scan for scan in scans if scan.name not in (*TEST_SCANS, *TUNING_SCANS)])
        return siamese.train_siamese(anatomies + [phantom_anatomy(seed) for seed in PHANTOM_SEEDS], out, schedule)
    if model == "column":
        return column.train_column_finder(scans + phantom_scans(), out, schedule)
    if model == "cascade":
        return train_cascades(scans + phantom_scans(), out)
    if model in ("landmarks", "endplates"):
        scans += phantom_scans() + [scan for scan in drawn_scans(data / "masks-only") if scan.patient not in held_out]
        if model == "landmarks":
            return landmarks.train_landmark_network(scans, out, schedule)
        outliner = load_network(BodyNetwork(), "body", schedule.device)
        examples = [example for scan in scans for example in endplate_examples(scan, outliner)]
        return endplates.train_endplate_network(examples, out, schedule)
    drawn = [example for path in sorted(data.glob("masks-only/*.nii.gz")) for example in drawn_bodies(path)]
    return body.train_body_network([example for scan in scans for example in real_bodies(scan)] + drawn, out, schedule)


def anatomies_of(scans: Sequence[LabelledScan], view: View = "lateral") -> list[Anatomy]:
    """Take apart the lowest levels of each scan that has four whole bodies or more."""
    wholes = [(scan.volume, scan.centres[scan.centres["whole"]]) for scan in scans]
    return [
        lowest_levels(volume, list(whole["level"]), whole[XYZ].to_numpy(float), view)
        for volume, whole in wholes
        if len(whole) >= 4
    ]


def finder_projections(scans: Sequence[LabelledScan]) -> list[LabelledPicture]:
    """Project the phantoms, and each scan that the finder may learn from."""
    models = Models.load(torch.device("cpu"))
    rng = np.random.default_rng(0)
    allowed = [scan for scan in scans if scan.name not in FINDER_TEST_SCANS] + phantom_scans()
    return [picture for scan in allowed for picture in projected_pictures(scan.volume, measure_rims(scan, models), rng)]
