"""The command `ct` on large scans, taking turns with SimpleITK, which only reads them."""

import tempfile

import pandas as pd
import SimpleITK

from benchmarks.report import show
from benchmarks.shared_data import DATA
from benchmarks.speed.inputs import SCAN_SLICES, scan_folder
from benchmarks.speed.timing import command, seconds


def read_with_simpleitk(folder):
    SimpleITK.ReadImage(SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))


def main():
    rows = {}
    with tempfile.TemporaryDirectory() as out:
        for count, repeats in zip(SCAN_SLICES, (3, 1), strict=True):
            folder = scan_folder(count)
            turns = [
                command("ct", folder, "--out", out) | {"SimpleITK": seconds(read_with_simpleitk, folder, repeats=1)}
                for _ in range(repeats)
            ]
            rows[f"{count} slices"] = pd.DataFrame(turns).median()
        rows["the real chest: 100 slices of JPEG-LS"] = pd.Series(
            command("ct", DATA / "dicom" / "ct-chest", "--out", out)
        )
    show("ct", pd.DataFrame(rows).T)


if __name__ == "__main__":
    main()
