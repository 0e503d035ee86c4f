"""The functions that scripts and buttons call, in a process that is already warm."""

import tempfile
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import pandas as pd
import torch

from analysis.imaging.box_table import read_boxes
from analysis.imaging.study import read_cine, read_volume
from analysis.progress import unreported
from analysis.scoliosis.models import Models
from analysis.scoliosis.outlines.drlse import evolve
from analysis.scoliosis.outlines.level_set_outlines import STEPS, level_set_inputs
from analysis.scoliosis.pipeline import measure_spine
from analysis.tracking.interface import find_tracker
from analysis.workflows.analysing import request_analysis
from analysis.workflows.ct.pipeline import analyse_ct
from analysis.workflows.ct_review import correct_ct
from analysis.workflows.home import store_at
from analysis.workflows.importing.filing import Filing
from analysis.workflows.importing.storing import import_study
from analysis.workflows.jobs.waiting import finish
from analysis.workflows.options import FOR_COMPARISON, TrackOptions
from analysis.workflows.records.stored_run import stored_run
from analysis.workflows.records.studies import get_run, runs_of
from analysis.workflows.report.document import report_pdf
from analysis.workflows.review.remeasuring import remeasure
from benchmarks.plain_drlse import plain_evolve
from benchmarks.report import show
from benchmarks.shared_data import DATA
from benchmarks.speed.inputs import CLIP_FRAMES, TRUNK, clip_files, scan_folder
from benchmarks.speed.timing import seconds

DEVICES = [torch.device("cpu"), *[torch.device("cuda")] * torch.cuda.is_available()]
SIAMFC_FRAMES = 20


def decode_and_track(tracker, video, boxes, device):
    frames = read_cine(video).frames
    find_tracker(tracker).load()(
        frames.only(range(SIAMFC_FRAMES)) if tracker == "siamfc" else frames, boxes, device, unreported
    )


def trackers():
    shared = {
        name: (DATA / "cine" / name / "cine.mp4", DATA / "cine" / name / "boxes.csv")
        for name in ("routine", "low-dose-slip", "fast")
    }
    rows = []
    for name, (video, table) in (shared | {f"{count} frames": clip_files(count) for count in CLIP_FRAMES}).items():
        count = len(read_cine(video).frames)
        # The trackers take turns, so that a slow spell of the machine falls on both.
        turns = ["siamese", "ecc"] * (5 if count < 1000 else 1) + list(FOR_COMPARISON - {"ecc"}) * (name == "routine")
        for tracker, device in product(turns, DEVICES):
            took = seconds(decode_and_track, tracker, video, read_boxes(table), device, repeats=1)
            rows.append((tracker, device.type, name, (SIAMFC_FRAMES if tracker == "siamfc" else count) / took))
    table = pd.DataFrame(rows, columns=["tracker", "device", "clip", "rate"])
    rows = table.pivot_table("rate", ["tracker", "device"], "clip", "median", sort=False)
    show("Frames a second, six vertebrae, decoding included", rows, 1)


def level_sets():
    inputs = level_set_inputs(measure_spine(read_volume(TRUNK), Models.load(DEVICES[0])).bodies.patches)
    plain = seconds(lambda: [plain_evolve(*body, STEPS) for body in zip(*inputs, strict=True)])
    ours = seconds(evolve, *map(torch.from_numpy, inputs), STEPS)
    print(
        f"\nDRLSE on {len(inputs[0])} bodies: {ours:.2f} s, plain NumPy {plain:.2f} s, {plain / ours:.1f} times as fast"
    )


def correct_a_box(store, run_id):
    """Widen one box, and wait for the new result."""
    stored = stored_run(store, run_id)
    first, *others = stored.marks
    boxes = [replace(first, width_px=first.width_px + 4), *others]
    corrected = finish(store, request_analysis(store, stored.study.id, stored.options, boxes=boxes))
    return stored_run(store, corrected.id).result


def functions():
    rows = {}
    once = partial(seconds, repeats=1)
    with tempfile.TemporaryDirectory() as scratch:
        store = store_at(Path(scratch))
        for count in CLIP_FRAMES:
            video, table = clip_files(count)
            cine = read_cine(video)
            filing = Filing(str(count), "C", read_boxes(table))
            rows[f"import_study, {count} frames"] = once(import_study, store, cine, filing)
            run_id = finish(store, import_study(store, cine, filing).run_id).id
            rows[f"correct a box, {count} frames"] = once(correct_a_box, store, run_id)
            run_id = runs_of(store, get_run(store, run_id).study_id)[0].id
            rows[f"remeasure, {count} frames"] = seconds(remeasure, store, run_id, TrackOptions(criteria="surgical"))
            rows[f"report_pdf, {count} frames"] = seconds(report_pdf, store, run_id)
        rows["read_volume, 600 slices"] = seconds(read_volume, scan_folder(600))
        volume = read_volume(scan_folder(600))
        run_id = finish(store, import_study(store, volume, Filing("A", "C")).run_id).id
        rows["analyse_ct, 600 slices"] = once(analyse_ct, volume)
        rows["correct_ct, 600 slices"] = seconds(correct_ct, store, run_id, {"ends": ["T4", "T9"]})
    show("Functions", pd.Series(rows).to_frame("seconds"))
