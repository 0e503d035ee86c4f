"""A finished run on one screen: its impression, its picture, its findings and the signature."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from analysis.measures.findings import OF_STUDIES, Term
from analysis.workflows.records.stored_run import StoredRun
from analysis.workflows.review.decisions import run_before
from analysis.workflows.site.roles import CLINICIAN, may
from dashboard.components import viewer_component
from dashboard.components.scene import Scene, send_reel
from dashboard.editing import take_refusals
from dashboard.text import FINDING_COLOURS
from dashboard.visit import this_visit
from dashboard.widgets.sign_off import keep_draft, sign_off_of, status_of


def screen_state(study_id: int) -> dict[str, Any]:
    """Give what a study's screen has last told the page."""
    return st.session_state.get(_key(study_id)) or {}


def show_screen(stored: StoredRun, scene: Scene, *, remarks: Sequence[str], is_newest: bool, is_busy: bool) -> None:
    """Draw a run. While the study `is_busy` with a newer one, this one stays in view and cannot be acted on."""
    store = stored.store
    study_id = stored.study.id
    may_act = is_newest and may(store, CLINICIAN)
    sent = [action["id"] for action in screen_state(study_id).get("actions") or ()]
    data = scene.data | {
        "study": study_id,
        "run": stored.run.id,
        "reel": scene.reel and {"name": scene.reel.name, "count": scene.reel.count},
        "findings": _findings(stored, remarks),
        "signOff": sign_off_of(stored, may_act=may_act),
        "status": status_of(stored),
        "mayEdit": may_act and scene.takes_corrections,
        "mayUndo": may_act and run_before(store, stored.run) is not None,
        "isBusy": is_busy,
        "taken": sent,
    }
    viewer_component(scene.name)(
        data=data,
        key=_key(study_id),
        on_actions_change=lambda: None,
        on_missing_change=lambda: None,
        # A callback runs even if the reader's click leads to another page.
        on_draft_change=lambda: keep_draft(study_id, screen_state(study_id)["draft"]),
    )


def send_pictures(study_id: int, scene: Scene) -> None:
    """Send the screen's pictures. It comes last on the page, since a long clip takes a while."""
    if scene.reel:
        missing = screen_state(study_id).get("missing")
        send_reel(scene.reel, missing_from=int(missing["from"]) if missing else None)


def _key(study_id: int) -> str:
    return f"screen-{study_id}"


def _badge(term: Term) -> dict[str, str]:
    return {"text": term.label, "colour": FINDING_COLOURS[term.finding]}


def _findings(stored: StoredRun, remarks: Sequence[str]) -> dict[str, Any]:
    result = stored.result
    lines = [
        {
            "badge": _badge(line.term),
            **{name: getattr(line, name) for name in ("sentence", "detail", "levels", "frame")},
        }
        for line in stored.kind.impression(result)
    ]
    return {
        "whose": f"Patient {stored.study.patient}{' (simulated)' if stored.study.simulated else ''}",
        "badge": _badge(OF_STUDIES[result.finding]),
        "headline": stored.kind.headline(result),
        "lines": lines,
        "refusals": take_refusals(),
        "warnings": [*this_visit().get("import notes", ()), *stored.warnings],
        "remark": " ".join([*remarks, *stored.study.notes]),
    }
