"""The GPU against the processor, on a simulated clip and a simulated trunk: speed, and how far the results differ."""

import numpy as np
import pandas as pd
import torch

from analysis.networks.devices import choose_device
from analysis.progress import unreported
from analysis.scoliosis.models import Models
from analysis.scoliosis.pipeline import measure_spine
from analysis.simulation.clip_sets import phantom_anatomy
from analysis.simulation.detector import Detector
from analysis.simulation.fluoroscopy import simulate_clip
from analysis.simulation.movement import Movement
from analysis.simulation.phantom import make_phantom
from analysis.tracking.interface import find_tracker
from benchmarks.report import show
from benchmarks.speed.timing import seconds

DEVICES = ("cuda", "cpu")


def compared(work):
    """`work` takes a device, and returns an array."""
    first, second = (work(choose_device(name)) for name in DEVICES)
    times = {f"{name}, s": seconds(work, choose_device(name)) for name in DEVICES}
    return times | {"greatest difference": np.nanmax(np.abs(first - second))}


def main():
    clip = simulate_clip(phantom_anatomy(5), Movement(150), Detector(), seed=0)
    trunk = make_phantom(top="T1", curve_deg=25)

    def tracking(name, count):
        frames = clip.cine.frames.only(range(count))
        return lambda device: find_tracker(name).load()(frames, clip.truth.boxes_on(0), device, unreported).poses

    def measuring(outline):
        return lambda device: measure_spine(trunk.volume, Models.load(device), outline=outline).bodies.centres_mm

    rows = {
        f"{name}, {count} frames": compared(tracking(name, count)) for name, count in (("siamese", 150), ("siamfc", 20))
    }
    rows |= {f"CT, {outline} outlines": compared(measuring(outline)) for outline in ("network", "drlse")}
    show(f"{torch.cuda.get_device_name()} and {torch.get_num_threads()} threads", pd.DataFrame(rows).T, 4)


if __name__ == "__main__":
    main()
