"""How far corners move when a picture is mirrored, inverted or rescaled, and what pictures with no spine give."""

import cv2
import numpy as np
import pandas as pd
import skimage.data
import torch

from analysis.geometry.boxes import MIRRORED_CORNERS
from analysis.imaging.dicom.files import open_dicom
from analysis.imaging.dicom.pixels import decoded_frames
from analysis.marking.finder import find_spine, load_finder
from analysis.marking.training.pictures import held_out_films
from benchmarks.clip_scores import CLIPS, shared_clip
from benchmarks.marking.films import FILMS, read_film
from benchmarks.report import show
from benchmarks.shared_data import DATA

PHOTOGRAPHS = ("camera", "brick", "grass", "gravel", "coins", "moon", "page", "text", "checkerboard", "clock")
FILM_COUNT = 12


def find(picture):
    return find_spine(picture, load_finder(torch.device("cpu")))


def changes_of(picture):
    """Each changed picture, with the function that takes its corners back."""
    size = np.array(picture.shape[::-1])
    yield "mirrored", picture[:, ::-1], lambda corners: corners[:, MIRRORED_CORNERS] * [-1, 1] + [size[0] - 1, 0]
    yield "inverted", 255 - picture, lambda corners: corners
    for scale in (0.7, 2.0):
        new_size = np.rint(scale * size).astype(int)
        resized = cv2.resize(picture, new_size.tolist(), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
        yield f"scaled by {scale}", resized, lambda corners, new=new_size: (corners + 0.5) * size / new - 0.5


def movements(picture):
    if (spine := find(picture)) is None:
        return
    widths_px = np.linalg.norm(spine.corners_px[:, 1] - spine.corners_px[:, 0], axis=1)
    for change, changed, back in changes_of(picture):
        other = find(changed)
        if other is None:
            yield {"change": change, "same levels": False}
            continue
        corners_px = back(other.corners_px)
        gaps_px = np.linalg.norm(spine.corners_px[:, None] - corners_px, axis=-1).max(axis=-1).min(axis=1)
        moved_pct = 100 * (gaps_px / widths_px)[gaps_px < 0.4 * spine.pitch_px]
        yield {
            "change": change,
            "same levels": other.levels == spine.levels,
            "bodies within 3%": np.mean(moved_pct <= 3),
            "median %": np.median(moved_pct),
            "worst %": moved_pct.max(initial=0),
        }


def spineless_pictures():
    rng = np.random.default_rng(0)
    yield from ((name, getattr(skimage.data, name)()) for name in PHOTOGRAPHS)
    yield "noise", rng.integers(0, 256, (600, 500), np.uint8)
    yield "flat", np.full((600, 500), 128, np.uint8)
    for path in sorted((DATA / "dicom" / "ct-head-tilted").iterdir())[5::10]:
        yield f"head CT {path.name[-8:]}", read_dicom(path)
    yield "leg film", read_dicom(next((DATA / "dicom" / "single-files").glob("RG3_J2KI*")))
    yield "head angiogram", read_dicom(sorted((DATA / "dicom" / "single-files").glob("XA1_*"))[0])


def read_dicom(path):
    return next(decoded_frames(open_dicom(path)))


def main():
    films = [read_film(file) for file in sorted(held_out_films(FILMS))[::-6][:FILM_COUNT]]
    pictures = [shared_clip(name).frames[0] for name in CLIPS[::3]] + films
    moved = pd.DataFrame(row for picture in pictures for row in movements(picture)).groupby("change")
    summary = moved.agg({"same levels": "mean", "bodies within 3%": "mean", "median %": "median", "worst %": "max"})
    show(f"A body's furthest-moved corner, as a share of its width, on {moved.size().max()} pictures", summary)
    marked = {name: find(picture) is not None for name, picture in spineless_pictures()}
    print(f"\nOf {len(marked)} pictures with no spine, these got marks:", [name for name in marked if marked[name]])
