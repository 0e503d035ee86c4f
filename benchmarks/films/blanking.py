"""Real films: whether blanking covers names that are written on them, and spares their vertebrae."""

import cv2
import numpy as np
import pandas as pd

from analysis.imaging.burned_text import find_text
from benchmarks.marking.films import FILMS, read_film

NAMES = ("ZZYZX, QUUX", "Quux Zzyzx 1951-12-24", "ID 0048213")
NAMED_EVERY = 3


def blanked_in(picture):
    covered = np.zeros(picture.shape, bool)
    for x, y, width, height in find_text([picture]):
        covered[y : y + height, x : x + width] = True
    return covered


def blanked_bodies(file, boxes):
    """Count the published boxes of which over a tenth would be blanked."""
    covered = blanked_in(read_film(file))
    bodies = [covered[top:bottom, left:right] for left, top, right, bottom in boxes]
    return sum(body.sum() > 0.1 * body.size for body in bodies)


def share_of_name_blanked(picture, rng):
    """Write a name near the film's top or foot, in light or dark, and save the film as JPEG."""
    height_px = max(8, len(picture) * rng.uniform(0.008, 0.02))
    place = (round(picture.shape[1] * rng.uniform(0, 0.2)), round(len(picture) * rng.choice([0.04, 0.97])))
    strokes = np.zeros_like(picture)
    cv2.putText(strokes, rng.choice(NAMES), place, cv2.FONT_HERSHEY_SIMPLEX, height_px / 22, (255,), 1, cv2.LINE_AA)
    ink = 255 if picture[strokes > 0].mean() < 128 else 0
    named = np.rint(picture + (ink - picture.astype(float)) * strokes / 255).astype(np.uint8)
    named = cv2.imdecode(cv2.imencode(".jpg", named, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], cv2.IMREAD_GRAYSCALE)
    return blanked_in(named)[strokes > 127].mean()


def main():
    files = pd.read_csv(FILMS / "index.csv", dtype=str)["file"]
    rng = np.random.default_rng(0)
    shares = np.array([share_of_name_blanked(read_film(file), rng) for file in files[::NAMED_EVERY]])
    print(f"\nOf {len(shares)} names, {(shares > 0.95).sum()} are blanked whole and {(shares < 0.5).sum()} under half.")
    boxes = pd.read_csv(FILMS / "boxes.csv")
    edges = boxes[["x0_px", "y0_px", "x1_px", "y1_px"]].round().clip(0).astype(int)
    counts = [blanked_bodies(file, some.to_numpy()) for file, some in edges.groupby(boxes["file"])]
    print(f"Of {len(boxes)} bodies on {len(counts)} films, {sum(counts)} on {np.count_nonzero(counts)} are blanked.")
