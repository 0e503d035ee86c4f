"""Level names on whole scans and on crops of them, and scans whose header has the head and the feet reversed."""

from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.scoliosis.pipeline import measure_spine
from analysis.simulation.rescans import cropped, in_thicker_slices
from benchmarks.ct.folds import held_out_scans, measured, rng_of, true_levels
from benchmarks.report import mean_by_patient, show

CROPS = 4
# A crop shows a landmark when it holds all of these bodies whole. The last ribs are known by the want of any below.
LANDMARKS = ({"C2"}, {"T1"}, {"T12", "L1"})
# These were cut out round the spine, so that only the ribs' heads show.
TIGHT = ("verse005", "verse006", "verse007", "totalseg-s0521")


def versions(scan, rng):
    """The whole scan, and crops of four bodies or more above the sacrum. The last crop has 5 mm slices."""
    yield "whole", scan.volume
    heights_mm = scan.points_mm[scan.centres["whole"] & ~scan.centres["level"].isin(["L5", "S1", "S2"]), 2]
    if len(heights_mm) < 5 or scan.name in TIGHT:
        return
    for number in range(CROPS):
        count = rng.integers(4, min(len(heights_mm), 9) + 1)
        first = rng.integers(len(heights_mm) - count + 1)
        below_mm, above_mm = rng.uniform(16, 32, 2)
        crop = cropped(scan.volume, heights_mm[first + count - 1] - below_mm, heights_mm[first] + above_mm)
        yield "crop", in_thicker_slices(crop, 5) if number == CROPS - 1 and crop.slice_mm < 3 else crop


def body_rows(scan, spine):
    pairs = [(true, one) for true, one in zip(true_levels(scan, spine), spine.vertebrae, strict=True) if true]
    whole = {true for true, one in pairs if one.whole}
    shows = "sacrum" if any(true == "S1" for true, _ in pairs) else "none"
    if shows == "none" and any(landmark <= whole for landmark in LANDMARKS):
        shows = "rib or dens"
    for true, one in pairs:
        if one.whole:
            yield {"shows": shows, "named": one.level == true, "certain": one.level_certain}


def verdict_when_reversed(scan, models, flips):
    try:
        measure_spine(replace(scan.volume, affine=np.diag([*flips, 1]) @ scan.volume.affine), models)
    except InputError as error:
        return "said to be upside down" if "upside down" in str(error) else "refused otherwise"
    return "measured"


def main():
    rows = []
    reversals = []
    for scan, models, _ in held_out_scans():
        rng = rng_of(scan)
        for number, (extent, volume) in enumerate(versions(scan, rng)):
            about = {"patient": scan.patient, "scan": scan.name, "version": number, "extent": extent}
            if spine := measured(volume, models):
                rows += [about | row for row in body_rows(scan, spine)]
            else:
                print("Refused:", scan.name, number)
        reversals.append(verdict_when_reversed(scan, models, [rng.choice([-1, 1]), 1, -1]))
    rows = pd.DataFrame(rows)
    table = {
        " ".join(group): {
            "scans": len(some.groupby(["scan", "version"])),
            "bodies": len(some),
            "named right %": mean_by_patient(some, "named", 1, 100),
            "of those certain %": f"{100 * some[some['named']]['certain'].mean():.1f}",
            "certain and wrong": (some["certain"] & ~some["named"]).sum(),
        }
        for group, some in rows.groupby(["shows", "extent"])
    }
    show("Names", pd.DataFrame(table).T)
    doubtful = rows[~rows["named"] | (~rows["certain"] & (rows["shows"] != "none"))]
    show("Wrong, or uncertain", doubtful.groupby(["scan", "version", "shows"])[["named", "certain"]].mean())
    show("With the head and the feet reversed", pd.Series(reversals).value_counts().to_frame())


if __name__ == "__main__":
    main()
