"""A reader's work on an X-ray's boxes: where it starts from, and keeping it until it is analysed."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from analysis.geometry.boxes import Box, in_order
from analysis.workflows.kinds import kind_named
from analysis.workflows.options import IMPORTED
from analysis.workflows.records.studies import PENDING, Run, Study, get_run, marks_of, runs_of
from analysis.workflows.review.drafts import BOXES, load_draft, save_draft
from analysis.workflows.track.changes import carried_over, options_carried_over
from db.store import Store


@dataclass(frozen=True)
class Marking:
    """The boxes and options to start from: those of `source`, with the reader's unsent changes on top.

    `seen_run_id` is the study's newest run as the marking started, or 0.
    """

    study: Study
    source: Run | None
    seen_run_id: int
    boxes: list[Box]
    options: Any
    has_draft: bool = False


def start_marking(store: Store, study: Study, *, asked_run_id: int | None = None) -> Marking:
    """Start from the study's newest run, so that nobody's correction is undone unseen.

    A run that failed or was cancelled is a start only if it is the one asked for, or if there is no other.
    """
    every_run = runs_of(store, study.id)
    runs = [run for run in every_run if run.status in ("done", *PENDING) or run.id == asked_run_id] or every_run
    source = next((run for run in runs if run.method != IMPORTED), None)
    boxes, options = _state_of(store, study, source)
    marking = Marking(study, source, runs[0].id if runs else 0, boxes, options)
    if (draft := load_draft(store, study.id, BOXES)) is None:
        return marking
    base_boxes, base_options = _state_of(store, study, get_run(store, draft["source"]) if draft["source"] else None)
    own_boxes = list(map(Box.from_stored, draft["boxes"]))
    return replace(
        marking,
        boxes=in_order(carried_over(base_boxes, own_boxes, boxes)),
        options=options_carried_over(base_options, kind_named(study.kind).options_from(draft["options"]), options),
        has_draft=True,
    )


def keep_marking(store: Store, marking: Marking, boxes: Sequence[Box], options: Any) -> None:
    """Keep the reader's boxes and options as their draft, unless they are just what the source run has."""
    source_id = marking.source.id if marking.source else None
    draft = {"source": source_id, "boxes": [asdict(box) for box in boxes], "options": asdict(options)}
    is_changed = (in_order(boxes), options) != _state_of(store, marking.study, marking.source)
    save_draft(store, marking.study.id, BOXES, draft if is_changed else None)


def drop_marking(store: Store, marking: Marking) -> None:
    """Forget the reader's unsent changes."""
    save_draft(store, marking.study.id, BOXES, None)


def _state_of(store: Store, study: Study, run: Run | None) -> tuple[list[Box], Any]:
    kind = kind_named(study.kind)
    return (marks_of(store, run.id), kind.options_of(run)) if run else ([], kind.options_from(study.given))
