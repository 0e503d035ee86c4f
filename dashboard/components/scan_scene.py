"""A measured CT, as the viewer shows it."""

from analysis.geometry.levels import shifted_levels
from analysis.workflows.ct.result import VIEWER_FILE, SpineResult
from analysis.workflows.records.stored_run import StoredRun
from dashboard.components.scene import Scene

EXTRA_LEVELS = ("T13", "L6")


def scan_scene(stored: StoredRun, result: SpineResult) -> Scene:
    """Give the views, with the corrections that shift all the names by a level or confirm them."""
    # The surfaces come last in the file. Parsing it only to drop them would take longer than the rest of the page.
    scan = stored.files[VIEWER_FILE].decode().partition(', "surfaces":')[0] + "}"
    levels = [vertebra.level for vertebra in result.vertebrae]
    extra = [level for level in levels if level in EXTRA_LEVELS]
    renamings = {
        shift: {"rename": levels[-1], "to": shifted_levels(levels, shift)[-1], "extra": extra} for shift in (-1, 0, 1)
    }
    return Scene("scan", {"scanJson": scan, "renamings": renamings, "namesAreCertain": result.names_are_certain})
