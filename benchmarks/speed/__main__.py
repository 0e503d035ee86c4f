import sys

from benchmarks.speed.cohorts import cohorts
from benchmarks.speed.commands import commands
from benchmarks.speed.functions import functions, level_sets, trackers
from benchmarks.speed.pages import pages

for part in (trackers, level_sets, commands, functions, pages, cohorts):
    if part.__name__ in (sys.argv[1:] or [part.__name__]):
        part()
