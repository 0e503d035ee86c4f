"""Measuring a stored clip again, with other options or corrected marks."""

from collections.abc import Mapping
from typing import Any

from analysis.workflows.analysing import request_analysis
from analysis.workflows.options import TrackOptions
from analysis.workflows.records.studies import get_run, marks_of
from analysis.workflows.review.decisions import correct
from analysis.workflows.track.edits import MARK_EDITS, edited_marks
from analysis.workflows.track.kind import CLIPS
from db.store import Store


def remeasure(store: Store, run_id: int, options: TrackOptions) -> int:
    """Judge a run's track with other criteria, scale, facing or view, and give the new run's id.

    Nothing is tracked again. Where no option differs, the run stays as it is, and its own id comes back.
    """
    return correct(store, run_id, options)


def correct_clip(store: Store, run_id: int, edit: Mapping[str, Any]) -> int:
    """Apply one edit of a clip's marks or scale, and give the id of the new run, which may still be queued."""
    if not edit.keys() & MARK_EDITS:
        # A clip's scale holds for every frame.
        return correct(store, run_id, {name: value for name, value in edit.items() if name != "frame"})
    run = get_run(store, run_id)
    marks = edited_marks(marks_of(store, run_id), edit)
    return request_analysis(store, run.study_id, CLIPS.options_of(run), boxes=marks, seen_run_id=run_id)
