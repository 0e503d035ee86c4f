"""Real frontal films: the authors' sides and regions, their normal films, the printed angles, and changed copies."""

import cv2
import numpy as np
import pandas as pd

from analysis.marking.training.pictures import held_out_films
from analysis.measures.findings import Finding
from benchmarks.films.measuring import curves_of, measured
from benchmarks.marking.films import FILMS, read_film
from benchmarks.report import show

CHANGED_EVERY = 3
STEADY_DEG = 1.5


def turned(picture, angle_deg):
    """The picture on a turned cassette that is large enough to hold all of it."""
    margin = round(0.05 * max(picture.shape))
    padded = cv2.copyMakeBorder(picture, *[margin] * 4, cv2.BORDER_CONSTANT)
    matrix = cv2.getRotationMatrix2D((padded.shape[1] / 2, len(padded) / 2), angle_deg, 1)
    return cv2.warpAffine(padded, matrix, padded.shape[::-1], flags=cv2.INTER_CUBIC)


def without_print(picture):
    """Paint out a reader's lines and figures, which are thinner and sharper than any bone."""
    relief = cv2.absdiff(picture, cv2.medianBlur(picture, 11 if len(picture) > 1200 else 7))
    _, parts = cv2.connectedComponents((relief > 22).astype(np.uint8))
    ink = np.isin(parts, np.unique(parts[relief > 55])).astype(np.uint8)
    return cv2.inpaint(picture, cv2.dilate(ink, np.ones((5, 5), np.uint8)), 3, cv2.INPAINT_TELEA)


def copies_of(picture):
    yield "mirrored", picture[:, ::-1]
    yield "scaled by 0.7", cv2.resize(picture, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA)
    yield "scaled by 2", cv2.resize(picture, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    yield "turned by 5°", turned(picture, 5)


def sides_and_regions(films, curves):
    rows = []
    for film in films.dropna(subset="curve_side").itertuples():
        # Of a double curve the authors name either first.
        theirs = [(film.curve_side, film.curve_region), (film.second_curve_side, film.second_curve_region)]
        ours = next(iter(curves[film.Index]), None)
        side, region = next((one for one in theirs if ours and one[1] == ours.region), theirs[0])
        row = {"flagged": any(one.finding == Finding.FLAGGED for one in curves[film.Index])}
        if ours:
            row |= {
                "region right": ours.region == region,
                "side right": ours.side == side,
                "side unknown": ours.side is None,
                "side wrong": ours.side not in (None, side),
                "both right": (ours.side, ours.region) == (side, region),
            }
        rows.append(row)
    show(f"The largest curve of {len(rows)} films with a scoliosis", pd.DataFrame(rows, dtype=float).agg(["sum"]))


def normal_films(films, curves):
    normal = [curves[file] for file in films.index[films["group"] == "normal"]]
    flagged = sum(any(one.finding == Finding.FLAGGED for one in some) for some in normal)
    largest = [some[0].angle_deg for some in normal if some]
    print(f"\nOf {len(normal)} normal films, {flagged} are called scoliotic and {len(largest)} get an angle.")
    print(f"Their largest angles average {np.mean(largest):.1f}°, and reach {max(largest):.1f}°.")


def printed_angles(films):
    """None of these films was trained on. Each printed angle is set against the curve of the same rank."""
    rows = []
    for file, text in films["printed_cobb_deg"].dropna().items():
        curves = curves_of(measured([without_print(read_film(file))], keep_as=f"printed-{file[-7:-4]}"))
        for rank, printed_deg in enumerate(sorted(map(float, text.split(";")), reverse=True)):
            ours_deg = curves[rank].angle_deg if rank < len(curves) else np.nan
            rows.append({"film": file[-10:-4], "largest": rank == 0, "printed": printed_deg, "ours": ours_deg})
    table = pd.DataFrame(rows).assign(error=lambda table: table["ours"] - table["printed"])
    show("Printed angles, with the print painted out", table, 1)
    errors = table.loc[table["largest"], "error"]
    figures = {"mean error": errors.abs().mean(), "median error": errors.abs().median(), "bias": errors.mean()}
    show("Each film's largest angle", pd.Series(figures), 1)


def changed_copies(curves):
    rows = []
    for file in [file for file in curves if curves[file]][::CHANGED_EVERY]:
        for change, picture in copies_of(read_film(file)):
            other = curves_of(measured([picture]))
            moved_deg = abs(other[0].angle_deg - curves[file][0].angle_deg) if other else np.inf
            rows.append({"change": change, "moved °": moved_deg, "within 1.5°": moved_deg <= STEADY_DEG})
    summary = (
        pd.DataFrame(rows).groupby("change").agg({"moved °": ["count", "mean", "median", "max"], "within 1.5°": "mean"})
    )
    show("The largest angle of changed copies", summary)


def main():
    films = pd.read_csv(FILMS / "index.csv", dtype=str, index_col="file").query("view == 'ap'")
    held_out = films[films.index.isin(held_out_films(FILMS))]
    curves = {file: curves_of(measured([read_film(file)], keep_as=f"frontal-{file[-7:-4]}")) for file in held_out.index}
    sides_and_regions(held_out, curves)
    normal_films(held_out, curves)
    printed_angles(films)
    changed_copies(curves)
