"""Whole commands."""

import os
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.report import show
from benchmarks.speed.inputs import CLIP_FRAMES, clip_files, large_cine, scan_folder
from benchmarks.speed.timing import command
from tests.files import write_oversized_files


def commands():
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        rows = {"--help": command("--help", repeats=5)}
        os.environ["SPINETRACE_HOME"] = str(out / "home")
        for count, repeats in zip(CLIP_FRAMES, (3, 1), strict=True):
            video, boxes = clip_files(count)
            rows[f"track, {count} frames"] = command("track", video, "--boxes", boxes, "--out", out, repeats=repeats)
            filing = ["--patient", count, "--cohort", "C", "--wait"]
            rows[f"import --wait, {count} frames"] = command("import", video, "--boxes", boxes, *filing)
        rows["report, 300 frames"] = command("report", 1, "--out", out)
        rows["import --wait, 600 slices"] = command(
            "import", scan_folder(600), "--patient", "A", "--cohort", "C", "--wait"
        )
        rows["report --dicom, 600 slices"] = command("report", 3, "--dicom", "--out", out)
        rows["backup of those three"] = command("backup", out / "backup")
        rows["import, a 2 GB cine"] = command("import", large_cine(), "--patient", "B", "--cohort", "C")
        rows["doctor"] = command("doctor")
        os.environ["SPINETRACE_HOME"] = str(out / "other")
        rows["restore"] = command("restore", out / "backup")
        refusals = [
            command("ct", path, "--out", out, repeats=3, status=2) for path, _ in write_oversized_files(out / "large")
        ]
        rows["the slowest refusal of input past a limit"] = max(refusals, key=lambda row: row["seconds"])
    show("Whole commands", pd.DataFrame(rows).T)
