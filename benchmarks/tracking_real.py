"""The default tracker on real X-ray video, which has no truth but what can be known without one."""

from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.geometry.boxes import Box
from analysis.imaging.box_table import read_boxes
from analysis.imaging.study import read_cine
from benchmarks.clip_scores import findings_of, whole_track
from benchmarks.report import show
from benchmarks.shared_data import DATA

MARKINGS = 12
# A hand's error, as standard deviations: of the centre in body heights, of the angle, and of the size as a share.
HAND = (0.04, 2.0, 0.06)
# Three thoracic bodies, model-labelled. Their names are a guess, and the scale takes them as 30 mm apart.
CARDIAC_BOXES = (
    Box(0, "T7", 352, 78, 160, 76, 3),
    Box(0, "T8", 352, 192, 165, 80, 2),
    Box(0, "T9", 355, 322, 170, 90, 2),
)
CARDIAC_PIXEL_MM = 0.25
# The neck's scale is unknown too. This takes its bodies as 18 mm apart.
NECK_PIXEL_MM = 0.33


def by_hand(box, rng):
    shift, turn_deg, size = HAND
    moved = box.moved_to(box.frame, box.pose + rng.normal(0, [shift * box.height_px, shift * box.height_px, turn_deg]))
    return replace(moved, width_px=box.width_px * rng.normal(1, size), height_px=box.height_px * rng.normal(1, size))


def markings(frames, boxes, pixel_mm):
    """The ranges from the given boxes, and from boxes drawn by hand on frames all through the clip."""
    rng = np.random.default_rng(0)
    first = whole_track(frames, boxes)
    results = {"given": findings_of(first, pixel_mm)}
    for frame in np.linspace(0, len(frames) - 1, MARKINGS).astype(int).tolist():
        again = whole_track(frames, [by_hand(box, rng) for box in first.boxes_on(frame)])
        results[frame] = findings_of(again, pixel_mm).assign(**{"tracked %": 100 * again.found.mean()})
    return pd.concat(results, names=["marking", "segment"])


def still_spine():
    frames = read_cine(DATA / "dicom" / "single-files" / "0002.DCM").frames
    rows = markings(frames, CARDIAC_BOXES, CARDIAC_PIXEL_MM)
    show("The still spine of the cardiac cine", rows.agg(["min", "mean", "max"]))
    covered = rows[["°", "mm"]] <= 2 * rows[["SE °", "SE mm"]].to_numpy()
    print(f"\nWithin two standard errors of no movement: {covered.sum(axis=None)} of {covered.size}")


def neck():
    frames = read_cine(DATA / "xray" / "neck-swallow.avi").frames
    rows = markings(frames, read_boxes(DATA / "xray" / "neck-swallow-boxes.csv"), NECK_PIXEL_MM)
    show("The neck, from the given boxes", rows.loc["given"])
    changes = rows.sub(rows.loc["given"], level="segment")[["°", "mm"]].abs()
    show("The largest change of a range on marking again", changes.groupby("segment").max())
    show("The largest less the smallest of all markings", rows[["°", "mm"]].groupby("segment").agg(np.ptp))


if __name__ == "__main__":
    still_spine()
    neck()
