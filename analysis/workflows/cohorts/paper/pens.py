"""One colour for one thing, in every figure, whatever else is shown beside it."""

from collections.abc import Sequence

from analysis.workflows.cohorts.paper.chart import Pen
from analysis.workflows.report.colours import DASHES, LEVEL_COLOURS, LEVEL_DASHES

# Mostly Okabe and Ito's colours, which stay apart for readers who are colour-blind. Their vermilion is kept for flags.
GROUP_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#7a5195", "#8c6d31", "#a6b020")
FLAGGED_COLOUR = "#d55e00"
# For all the patients together. It shows on white and on black.
PLAIN = Pen("#64809b")
GUIDE = Pen("#8c8c8c", (4, 4))


def pen_among(name: str, names: Sequence[str]) -> Pen:
    """Give the pen that goes with a name's place among all the names of its sort. Any other name gets the plain one."""
    if name not in names:
        return PLAIN
    place = names.index(name)
    return Pen(GROUP_COLOURS[place % len(GROUP_COLOURS)], DASHES[place % len(DASHES)])


def site_pen(site: str, sites: Sequence[str]) -> Pen:
    """Give a level or a segment the pen that it has on a study's own pictures, and any other site one by its place."""
    levels = site.split("-")
    if all(level in LEVEL_COLOURS for level in levels):
        return Pen(LEVEL_COLOURS[levels[0]], LEVEL_DASHES[levels[0]])
    return pen_among(site, sites)
