"""The commands that need no store."""

import logging
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analysis.cli.progress_line import ProgressLine
from analysis.workflows.api import analyses

if TYPE_CHECKING:
    from analysis.workflows.api.results import Results

X_RAY_OPTIONS = ("pixel_mm", "anterior", "view", "criteria", "fused", "device")
TRACKING_OPTIONS = ("tracker", "upside_down", *X_RAY_OPTIONS)
FILM_OPTIONS = ("posture", "left", *X_RAY_OPTIONS)


def track(arguments: Namespace) -> None:
    """Track a clip, and write its results."""
    tables = picked(arguments, "boxes", "trajectory", "truth")
    options = picked(arguments, "series", *TRACKING_OPTIONS)
    with ProgressLine("Tracking the clip") as progress:
        results = analyses.track(arguments.cine, **tables, **options, progress=progress)
    _deliver(results, arguments.out, inputs=tuple(filter(None, tables.values())))


def ct(arguments: Namespace) -> None:
    """Measure a scan, and write its results."""
    options = picked(arguments, "detector", "outline", "criteria", "lowest", "series", "device")
    with ProgressLine("Measuring the scan") as progress:
        results = analyses.ct(arguments.study, **options, progress=progress)
    _deliver(results, arguments.out, inputs=(arguments.study,))


def films(arguments: Namespace) -> None:
    """Measure radiographs, and write their results."""
    options = picked(arguments, *FILM_OPTIONS)
    with ProgressLine("Measuring the films") as progress:
        results = analyses.films(arguments.images, arguments.boxes, **options, progress=progress)
    _deliver(results, arguments.out, inputs=tuple(filter(None, (*arguments.images, arguments.boxes))))


def train(arguments: Namespace) -> None:
    """Train a model again."""
    from analysis.workflows.site import train as training

    logging.basicConfig(level=logging.INFO, format="%(message)s")
    settings = picked(arguments, "videos", "films", "encoder", "steps", "device", "bfloat16")
    training.train(arguments.model, arguments.data, arguments.out, **settings)


def picked(arguments: Namespace, *names: str) -> dict[str, Any]:
    """Give some of a command's arguments as keywords."""
    return {name: getattr(arguments, name) for name in names}


def _deliver(results: "Results", folder: Path, *, inputs: tuple[Path, ...]) -> None:
    files = results.save(folder, inputs=inputs)
    print(results)
    print(f"Wrote {', '.join(files)}.")
