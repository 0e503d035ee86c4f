"""The default tracker: how it bears careless boxes, other scales and rates, and real video."""

from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import torch

from analysis.geometry.poses import compose
from analysis.geometry.trajectory import Trajectory
from analysis.imaging.box_table import read_boxes
from analysis.imaging.frames import Frames
from analysis.imaging.study import read_cine
from analysis.measures.motion.segments import measure_segments
from analysis.progress import unreported
from analysis.tracking.siamese import tracker as siamese
from benchmarks.clip_scores import CLIPS, ROUTINE, Clip, rms, score, shared_clip
from benchmarks.report import show
from benchmarks.shared_data import DATA


def track(frames, boxes):
    return siamese.track(frames, boxes, torch.device("cpu"), unreported)


def ranges_deg(trajectory):
    return np.array([np.nanmax(one.angle_deg) - np.nanmin(one.angle_deg) for one in measure_segments(trajectory)])


def careless_boxes(clips):
    rng = np.random.default_rng(0)
    rows = {}
    faults = {
        "3 px": lambda box, way: replace(box, x_px=box.x_px + 3 * np.cos(way), y_px=box.y_px + 3 * np.sin(way)),
        "3°": lambda box, way: replace(box, angle_deg=box.angle_deg + 3 * np.sign(np.sin(way))),
        "15% larger": lambda box, _: replace(box, width_px=1.15 * box.width_px, height_px=1.15 * box.height_px),
        "15% smaller": lambda box, _: replace(box, width_px=0.85 * box.width_px, height_px=0.85 * box.height_px),
    }
    for name in (*ROUTINE, "low-dose-slip", "twist-and-gas", "fast"):
        clip = clips[name]
        careful = ranges_deg(track(clip.frames, clip.boxes))
        rows[name] = {
            fault: np.abs(
                ranges_deg(track(clip.frames, [spoil(box, rng.uniform(0, 2 * np.pi)) for box in clip.boxes])) - careful
            ).max()
            for fault, spoil in faults.items()
        }
    show("Largest change of a segment's range, °", pd.DataFrame(rows).T)


def rescaled(clip, scale, every):
    frames = list(clip.frames)[::every]
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    poses = clip.truth.poses[::every] * [scale, scale, 1] + np.array([1, 1, 0]) * (scale - 1) / 2
    shapes = tuple(
        replace(box, width_px=scale * box.width_px, height_px=scale * box.height_px) for box in clip.truth.shapes
    )
    truth = Trajectory(shapes, poses, clip.truth.confidence[::every])
    scaled = Frames(cv2.resize(frame, None, fx=scale, fy=scale, interpolation=interpolation) for frame in frames)
    return Clip(scaled, truth.boxes_on(0), truth, clip.visible[::every], clip.pixel_mm / scale)


def scales_and_rates(clips):
    rows = {}
    for label, name, scale, every in (
        ("30 px wide", "routine", 0.43, 1),
        ("300 px wide", "routine", 4.3, 1),
        ("3.75 frames a second", "routine", 1, 4),
        ("the fast clip, every other frame", "fast", 1, 2),
    ):
        clip = rescaled(clips[name], scale, every)
        rows[label] = score(clip, track(clip.frames, clip.boxes))
    show("Other scales and rates", pd.DataFrame(rows).T)


def neck_swing():
    """The real clip's frames are turned and shifted by a known swing, which is nothing on the marked frame."""
    frames = read_cine(DATA / "xray" / "neck-swallow.avi").frames
    boxes = read_boxes(DATA / "xray" / "neck-swallow-boxes.csv")
    pivot = boxes[-1].pose[:2] + [0, 100]
    phases = np.sin((np.arange(len(frames)) - boxes[0].frame) / 14)
    swings = np.outer(phases, [15, -6, 10]) + np.append(pivot, 0)
    warps = [
        cv2.getRotationMatrix2D(pivot, -angle, 1) + np.array([[0, 0, x - pivot[0]], [0, 0, y - pivot[1]]])
        for x, y, angle in swings
    ]
    swung = Frames(
        cv2.warpAffine(frame, warp, frame.shape[::-1], flags=cv2.INTER_CUBIC)
        for frame, warp in zip(frames, warps, strict=True)
    )
    plain = track(frames, boxes)
    turned = track(swung, boxes)
    errors = turned.poses - compose(swings[:, None], plain.poses - np.append(pivot, 0))
    figures = {
        "held %": 100 * (plain.found & turned.found).mean(),
        "RMS px": rms(np.linalg.norm(errors[..., :2], axis=-1)),
        "RMS °": rms(errors[..., 2]),
    }
    show("The real neck clip under a known swing", pd.Series(figures).to_frame(""))


def main():
    clips = {name: shared_clip(name) for name in CLIPS}
    neck_swing()
    scales_and_rates(clips)
    careless_boxes(clips)


if __name__ == "__main__":
    main()
