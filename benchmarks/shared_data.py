"""Where the benchmarks find their data, and leave their results."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
BUILD = ROOT / "build"
