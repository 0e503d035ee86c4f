"""Speed and memory, each beside its peer in the same run. Run it on an otherwise idle machine."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
import torch

from analysis.imaging.frames import Frames
from analysis.imaging.nifti import nifti_bytes
from analysis.imaging.study import read_volume
from analysis.progress import unreported
from analysis.scoliosis.drlse import evolve
from analysis.scoliosis.level_set_outlines import STEPS, level_set_inputs
from analysis.scoliosis.pipeline import Models, measure_spine
from analysis.tracking.interface import BUILT_IN, find_tracker
from analysis.workflows.csv_tables import boxes_table, csv_bytes
from analysis.workflows.ct_review import correct_ct
from analysis.workflows.demo import import_demo
from analysis.workflows.home import Store
from analysis.workflows.importing import import_study
from analysis.workflows.options import TrackOptions
from analysis.workflows.overlay import overlay_video
from analysis.workflows.report import report_pdf
from analysis.workflows.review import remeasure
from analysis.workflows.worker import finish
from benchmarks.clip_scores import shared_clip
from benchmarks.plain_drlse import plain_evolve
from benchmarks.report import show
from benchmarks.shared_data import DATA

TRUNK = DATA / "ct" / "unlabelled" / "tcga-de-a4ma" / "ct.nii.gz"
DEVICES = [torch.device("cpu"), *[torch.device("cuda")] * torch.cuda.is_available()]


def seconds(function, *arguments, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def trackers():
    rows = {}
    for name in ("routine", "low-dose-slip", "fast"):
        clip = shared_clip(name)
        for tracker in BUILT_IN if name == "routine" else ("siamese", "ecc"):
            frames = Frames(islice(clip.frames, 4)) if tracker == "siamfc" else clip.frames
            for device in DEVICES:
                repeats = 5 if tracker in ("siamese", "ecc") else 1
                took = seconds(find_tracker(tracker).load(), frames, clip.boxes, device, unreported, repeats=repeats)
                rows.setdefault((tracker, device.type), {})[name] = (len(frames) - 1) / took
    show("Frames a second, six vertebrae", pd.DataFrame(rows).T, 1)


def level_sets():
    inputs = level_set_inputs(measure_spine(read_volume(TRUNK), Models.load(DEVICES[0])).bodies.patches)
    plain = seconds(lambda: [plain_evolve(*body, STEPS) for body in zip(*inputs, strict=True)])
    ours = seconds(evolve, *map(torch.from_numpy, inputs), STEPS)
    print(
        f"\nDRLSE on {len(inputs[0])} bodies: {ours:.2f} s, plain NumPy {plain:.2f} s, {plain / ours:.1f} times as fast"
    )


def command(*words):
    start = time.perf_counter()
    # A small launcher, because a child's peak memory starts at that of the process that forked it.
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak_kb = subprocess.check_output(
        [sys.executable, "-c", launcher, sys.executable, "-m", "analysis.cli", *map(str, words)]
    )
    return {"seconds": time.perf_counter() - start, "peak GB": int(peak_kb) / 2**20}


def write_long_clip(folder, count=3000, side=1024):
    """The routine clip enlarged, and played forwards and backwards."""
    clip = shared_clip("routine")
    scale = side / max(clip.frames.shape_yx)
    frames = [cv2.warpAffine(frame, np.eye(2, 3) * scale, (side, side)) for frame in clip.frames]
    with av.open(str(folder / "long.mp4"), "w") as container:
        stream = container.add_stream(
            "libx264", rate=15, width=side, height=side, options={"preset": "ultrafast", "crf": "18"}
        )
        for frame in islice(cycle(frames + frames[-2:0:-1]), count):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="gray")))
        container.mux(stream.encode())
    boxes = [
        replace(box, **{name: scale * getattr(box, name) for name in ("x_px", "y_px", "width_px", "height_px")})
        for box in clip.boxes
    ]
    (folder / "long.csv").write_bytes(csv_bytes(boxes_table(boxes)))


def write_fine_trunk(folder):
    """The whole trunk with its voxels repeated, to the size that a scanner writes."""
    volume = read_volume(TRUNK)
    hu = volume.hu.repeat(2, 0).repeat(2, 1).repeat(2, 2)
    (folder / "fine.nii.gz").write_bytes(nifti_bytes(hu, volume.affine @ np.diag([0.5, 0.5, 0.5, 1])))
    return " × ".join(map(str, hu.shape))


def commands():
    with tempfile.TemporaryDirectory() as scratch:
        out, routine, neck = Path(scratch), DATA / "cine" / "routine", DATA / "xray" / "neck-swallow"
        os.environ["SPINETRACE_HOME"] = str(out / "home")
        write_long_clip(out)
        tracks = {
            "routine": (routine / "cine.mp4", routine / "boxes.csv"),
            "neck": (f"{neck}.avi", f"{neck}-boxes.csv"),
            "3,000 frames": (out / "long.mp4", out / "long.csv"),
        }
        scans = {
            "chest DICOM": DATA / "dicom" / "ct-chest",
            "trunk": TRUNK,
            f"trunk at {write_fine_trunk(out)}": out / "fine.nii.gz",
        }
        rows = {
            f"track {name}": command("track", cine, "--boxes", boxes, "--out", out)
            for name, (cine, boxes) in tracks.items()
        }
        rows |= {f"ct {name}": command("ct", path, "--out", out) for name, path in scans.items()}
        rows["import --wait routine"] = command(
            "import",
            routine / "cine.mp4",
            "--boxes",
            routine / "boxes.csv",
            "--patient",
            "A",
            "--cohort",
            "B",
            "--wait",
        )
        rows["demo, all six studies"] = command("demo")
    show("Whole commands", pd.DataFrame(rows).T, 1)


def review():
    """What the pages' buttons call, each once, on the demo's first clip and the real chest series."""
    with tempfile.TemporaryDirectory() as scratch:
        store = Store(Path(scratch))
        scan = import_study(store, read_volume(DATA / "dicom" / "ct-chest"), patient="A", cohort="B").run_id
        finish(store, scan)
        steps = {
            "the demo's first result": lambda: finish(store, next(import_demo(store)).run_id),
            "judge a clip again": lambda: remeasure(store, scan + 1, TrackOptions(criteria="surgical")),
            "a clip's report": lambda: report_pdf(store, scan + 1),
            "a clip's overlay video": lambda: overlay_video(store, scan + 1),
            "correct a CT": lambda: correct_ct(store, scan, {"ends": ["T4", "T9"]}),
            "a CT's report": lambda: report_pdf(store, scan),
        }
        show("Seconds", pd.Series({name: seconds(step, repeats=1) for name, step in steps.items()}).to_frame(""), 1)


if __name__ == "__main__":
    for part in (trackers, level_sets, commands, review):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
