"""Run every part, or those that are named. Each writes its overviews to build/films."""

import sys
from importlib import import_module

for part in sys.argv[1:] or ("pairs", "bent_scans", "frontals", "laterals", "blanking", "speed"):
    import_module(f"benchmarks.films.{part}").main()
