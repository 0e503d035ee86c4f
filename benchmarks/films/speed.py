"""Films through each interface, small and large, and the registration beside OpenCV's."""

import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import spinetrace
from analysis.geometry.poses import patch_to_image
from analysis.imaging.film import Film
from analysis.measures.motion.phase import end_frames
from analysis.measures.motion.segments import measure_segments
from analysis.tracking.detail import BACKWARDS
from analysis.tracking.films.registration import Reference
from benchmarks.clip_scores import CLIPS, shared_clip
from benchmarks.films.measuring import measured
from benchmarks.marking.films import FILMS, read_film
from benchmarks.report import show
from benchmarks.speed.timing import command, seconds
from tests.files import write_film

ECC_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-4)


def as_dicom(path, picture, rows, series=1):
    """A 12-bit film of a detector's size."""
    large = cv2.resize(picture.astype(np.uint16) * 16, None, fx=rows / len(picture), fy=rows / len(picture))
    return write_film(path, Film(large), series)


def interfaces(folder):
    frames = shared_clip("routine").frames
    studies = {
        "one lateral, JPEG": [FILMS / "lateral" / "lat-13.jpg"],
        "one whole spine, JPEG": [FILMS / "ap" / "ap-122.jpg"],
        "one whole spine, DICOM of 7,500 rows": [as_dicom(folder / "long", read_film("ap/ap-051.jpg"), 7500)],
        "a pair, DICOM of 3,000 rows": [
            as_dicom(folder / f"pair-{series}", frames[series * len(frames) // 4], 3000, series) for series in (1, 3)
        ],
    }
    store = spinetrace.open_store(folder / "store")
    rows = {}
    for name, paths in studies.items():
        rows[name] = command("films", *paths, "--out", folder / "out", repeats=3)
        spinetrace.films(paths)
        rows[name]["function s"] = seconds(spinetrace.films, paths)
        study_id = store.import_study(paths, patient="A", cohort="C").study_id
        rows[name]["a dragged corner s"] = seconds(partial(drag_a_corner, store, study_id))
    show("The whole command, the function once it has loaded, and a correction", pd.DataFrame(rows).T)


def drag_a_corner(store, study_id):
    body = store.result(study_id).marks.iloc[2]
    to = [body["x1_px"] + 1, body["y1_px"]]
    store.correct(store.current_run(study_id).id, level=body["level"], corner=0, to=to)


def turns_by_ecc(pictures, boxes):
    """Each body's turn by OpenCV's rigid ECC on band-passed pictures, from the same marks."""
    details = [
        cv2.GaussianBlur(one, (0, 0), 1.4) - cv2.GaussianBlur(one, (0, 0), 4) for one in map(np.float32, pictures)
    ]
    later = {box.level: box for box in boxes[1]}
    turns = {}
    for box in (box for box in boxes[0] if box.level in later):
        shape = (round(1.2 * box.height_px), round(1.6 * box.width_px))
        template = cv2.warpAffine(details[0], patch_to_image(box.pose, shape, 1), shape[::-1], flags=BACKWARDS)
        start = patch_to_image(later[box.level].pose, shape, 1).astype(np.float32)
        try:
            warp = cv2.findTransformECC(template, details[1], start, cv2.MOTION_EUCLIDEAN, ECC_STOP, None, 1)[1]
        except cv2.error:
            continue
        turns[box.level] = np.degrees(np.arctan2(warp[1, 0], warp[0, 0])) - box.angle_deg
    return turns


def our_turns(pictures, boxes):
    registration = Reference(pictures[0], boxes[0]).register(pictures[1], boxes[1])
    fits = registration.fits if registration else {}
    return {box.level: fits[box.level].pose[2] - box.angle_deg for box in boxes[0] if box.level in fits}


def beside_opencv():
    """The films share one scale here, since OpenCV's rigid model knows no other."""
    rows = []
    for clip in map(shared_clip, CLIPS):
        segments = measure_segments(clip.truth)
        frames = list(end_frames([one.angle_deg for one in segments]))
        pictures = [clip.frames[frame] for frame in frames]
        boxes = [measured([picture]).marked[0].boxes for picture in pictures]
        for name, method in (("Spinetrace", our_turns), ("OpenCV's ECC", turns_by_ecc)):
            turns = method(pictures, boxes)
            errors = [
                abs(turns[one.upper] - turns[one.lower] - np.diff(one.angle_deg[frames])[0])
                for one in segments
                if {one.upper, one.lower} <= turns.keys()
            ]
            rows.append(
                {
                    "method": name,
                    "segments": len(errors),
                    "error °": np.mean(errors),
                    "s": seconds(method, pictures, boxes),
                }
            )
    show(
        "Registering a pair",
        pd.DataFrame(rows).groupby("method").agg({"segments": "sum", "error °": "mean", "s": "mean"}),
    )


def main():
    with tempfile.TemporaryDirectory() as scratch:
        interfaces(Path(scratch))
    beside_opencv()
