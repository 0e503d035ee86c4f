"""What a reader must be told of a clip's marks before trusting its numbers."""

from collections.abc import Sequence

from analysis.geometry.boxes import Box
from analysis.geometry.levels import adjacent_pairs, head_to_foot
from analysis.measures.motion.rows import SegmentFinding
from analysis.workflows.options import COMPARISON_NOTE, FOR_COMPARISON, TrackOptions
from analysis.workflows.track.orientation import Orientation, orientation_of
from analysis.workflows.track.result import TrackedClip

FAINT_CONFIDENCE = 0.3
MAX_LISTED = 8
UNCERTAIN_NAMES = "The level names are uncertain: neither the sacrum, C2 nor the last ribs surely fix them. Check them."


def who_marked(marks: Sequence[Box]) -> str | None:
    """Say which levels were marked automatically, if any were."""
    by_reader = {box.level for box in marks if box.source == "reader"}
    automatic = head_to_foot({box.level for box in marks} - by_reader)
    if not automatic:
        return None
    rest = f" A reader marked {', '.join(head_to_foot(by_reader))}." if by_reader else ""
    is_a_long_run = len(automatic) > MAX_LISTED and len(adjacent_pairs(automatic)) == len(automatic) - 1
    levels = f"{automatic[0]} to {automatic[-1]}" if is_a_long_run else ", ".join(automatic)
    return f"Marked automatically: {levels}.{rest}"


def warnings_of(tracked: TrackedClip, options: TrackOptions, orientation: Orientation | None = None) -> list[str]:
    """List the doubts about the outlines, the names, the view, the facing and the tracker."""
    orientation = orientation or orientation_of(tracked, options)
    warnings = [tracked.dispute, orientation.note, *doubts_about(tracked.marks)]
    if options.tracker in FOR_COMPARISON:
        warnings.append(COMPARISON_NOTE)
    return list(filter(None, warnings))


def doubts_about(marks: Sequence[Box]) -> list[str]:
    """Say which outlines are faint, and whether the names are uncertain."""
    doubts = []
    if faint := [box.level for box in marks if box.confidence is not None and box.confidence < FAINT_CONFIDENCE]:
        doubts.append(
            f"These bodies were only faintly seen, so check their outlines: {', '.join(head_to_foot(faint))}."
        )
    if not all(box.level_certain for box in marks):
        doubts.append(UNCERTAIN_NAMES)
    return doubts


def unmeasured_fusions(fused: Sequence[str], findings: Sequence[SegmentFinding]) -> str | None:
    """Say which of the levels that are stated to be fused were not measured, if any."""
    missing = [name for name in fused if name not in {one.segment for one in findings}]
    return f"Stated to be fused, but not measured in motion: {', '.join(missing)}." if missing else None
