"""Clocks."""

import subprocess
import sys
import time

import numpy as np

# A small launcher, because a child's peak memory starts at that of the process that forked it.
LAUNCHER = (
    "import resource, subprocess, sys, time; start = time.perf_counter(); "
    "status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).returncode; "
    "print(status, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def seconds(function, *arguments, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def command(*words, repeats=1, status=0):
    """The median time, and the peak memory of its largest process."""
    line = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "analysis.cli", *map(str, words)]
    statuses, times, peaks_kb = np.array([subprocess.check_output(line).split() for _ in range(repeats)], float).T
    assert set(statuses) == {status}, words
    return {"seconds": np.median(times), "peak GB": peaks_kb.max() / 2**20}
