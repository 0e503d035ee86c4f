"""Simulated flexion and extension films with no boxes. The second film is 10% off in scale and turned by up to 10°."""

from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.measures.findings import Finding
from analysis.measures.motion.phase import end_frames
from analysis.measures.motion.segments import measure_segments
from analysis.scoliosis.training.dataset import load_scans
from analysis.simulation.clip_sets import random_scene
from analysis.simulation.fluoroscopy import simulate_clip
from analysis.simulation.radiographs import Cassette
from analysis.workflows.site.train import FINDER_TEST_SCANS, anatomies_of
from analysis.workflows.tables import FILMS, SEGMENTS
from benchmarks.clip_scores import CLIPS, shared_clip, simulated_clip
from benchmarks.films.measuring import measured
from benchmarks.report import show
from benchmarks.shared_data import DATA

CASSETTES_A_CLIP = 2
PAIRS_A_SCAN = 4
# A film takes far more dose than a frame of fluoroscopy does.
FILM_PHOTONS = (10_000, 60_000)
FAR_OUT_DEG = 3


def random_cassette(rng):
    return Cassette(rng.choice([0.9, 1.1]), rng.uniform(-10, 10), np.exp(rng.uniform(-0.3, 0.3)), rng.uniform(0, 0.03))


def shared_pairs():
    """The two ends of the movement in each clip of the other simulator."""
    for name in CLIPS:
        clip = shared_clip(name)
        for number in range(CASSETTES_A_CLIP):
            yield f"{name}-{number}", clip, "right" if "mirrored" in name else "left"


def own_pairs(rng):
    """Our simulator, at a film's dose, on the scans that the finder never saw."""
    for scan in load_scans(DATA / "ct"):
        for anatomy in anatomies_of([scan] if scan.name in FINDER_TEST_SCANS else []):
            for seed in rng.integers(10**6, size=PAIRS_A_SCAN):
                movement, detector, clutter = random_scene(anatomy, seed, frame_count=5, body_px=75)
                detector = replace(detector, photons=rng.uniform(*FILM_PHOTONS), collimator="square")
                made = simulate_clip(anatomy, replace(movement, frames_per_s=0.5), detector, clutter, seed=seed)
                yield f"{scan.name}-{seed}", simulated_clip(made), detector.anterior


def segment_rows(name, clip, facing, rng):
    """A row for each segment that both films show whole. It is matched to the truth by its place, not its name."""
    true_segments = measure_segments(clip.truth, facing)
    frames = list(end_frames([one.angle_deg for one in true_segments]))[:: rng.choice([1, -1])]
    pictures = [clip.frames[frames[0]], random_cassette(rng).exposed(clip.frames[frames[1]])]
    result = measured(pictures, pixel_mm=clip.pixel_mm, keep_as=f"pair-{name}")
    ours = {one.segment.partition("-")[0]: one for one in result.rows_of(SEGMENTS)} if result else {}
    flexed = int(np.diff(sum(one.angle_deg[frames] for one in true_segments))[0] > 0)
    for place, true in enumerate(true_segments):
        if not clip.visible[frames][:, place : place + 2].all():
            continue
        row = {"pair": name, "segment": true.name, "measured": False}
        centre_px = clip.truth.poses[frames[0], place, :2]
        near = [
            box
            for box in (result.marked[0].boxes if result else ())
            if np.linalg.norm(box.pose[:2] - centre_px) < box.height_px / 2
        ]
        if near and (one := ours.get(near[0].level)) and one.rotation_range_deg is not None:
            error_deg = abs(one.rotation_range_deg - np.ptp(true.angle_deg[frames]))
            error_mm = abs(one.translation_range_mm - np.ptp(true.translation_px[frames]) * clip.pixel_mm)
            row |= {
                "measured": True,
                "named right": one.segment == true.name,
                "flexion told": result.rows_of(FILMS)[flexed].bend == "flexion",
                "error °": error_deg,
                "error mm": error_mm,
                "° within 2 SE": error_deg <= 2 * one.rotation_sd_deg,
                "mm within 2 SE": error_mm <= 2 * one.translation_sd_mm,
                "far out": error_deg > FAR_OUT_DEG,
                "flagged": one.finding == Finding.FLAGGED,
            }
        # No criteria cover the thoracic levels.
        yield row | (
            {"judged": row["measured"] and one.finding != Finding.NOT_ASSESSABLE} if true.upper[0] == "L" else {}
        )


def main():
    rng = np.random.default_rng(0)
    for title, pairs in (("the other simulator's end frames", shared_pairs()), ("our simulator", own_pairs(rng))):
        rows = pd.DataFrame(row for pair in pairs for row in segment_rows(*pair, rng))
        figures = rows.drop(columns="segment").set_index("pair").astype(float)
        by_source = figures.groupby(lambda name: name.rpartition("-")[0]).mean()
        show(f"{len(rows)} segments of {title}", pd.concat([by_source, figures.agg(["mean", "max"])]))
        flagged = rows[rows["flagged"].fillna(False).astype(bool)].groupby("pair")["segment"].agg(" ".join)
        print("Flagged:", flagged.to_dict())
