"""The signature and the reader's notes, as a study's screen shows and keeps them."""

from collections.abc import Mapping
from typing import Any

from analysis.workflows.jobs.activity import describe_sending, last_sending
from analysis.workflows.records.stored_run import StoredRun
from analysis.workflows.review.decisions import MAX_NOTES_LENGTH
from analysis.workflows.review.drafts import NOTES, load_draft, save_draft
from analysis.workflows.site.roles import CLINICIAN, may
from dashboard.access import current_store, set_reader
from dashboard.gate import has_sign_in
from dashboard.recovery import explains_errors


def status_of(stored: StoredRun) -> str:
    """Say in a few words whether a run is signed."""
    run = stored.run
    if run.signature:
        return "Signed"
    standing = "An amendment, not signed" if run.amends_id else "Not signed"
    return f"Corrected by hand. {standing}" if run.by_hand else standing


def sign_off_of(stored: StoredRun, *, may_act: bool) -> dict[str, Any]:
    """Give the signature with how far its results have gone, or else what the reader has typed for it."""
    run = stored.run
    draft = (load_draft(stored.store, run.study_id, NOTES) or {}).get("text", "")
    standing = []
    if signature := run.signature:
        signed = f"Signed by {signature.signer}, {signature.signed_at.astimezone():%Y-%m-%d %H:%M}."
        standing = [f"{signed} A change makes an amendment.", signature.notes]
        if sending := last_sending(stored.store, run.id):
            standing.append(describe_sending(sending))
        if draft:
            standing.append(f"Your own notes are not in this report, and are kept for an amendment: {draft}")
    return {
        "maySign": may_act and not signature,
        "standing": "\n".join(filter(None, standing)),
        "notes": draft,
        "name": None if has_sign_in() else stored.store.user.name,
    }


@explains_errors
def keep_draft(study_id: int, draft: Mapping[str, str]) -> None:
    """Keep the reader's name and their notes on a study."""
    set_reader(draft["name"])
    text = draft["notes"][: MAX_NOTES_LENGTH + 1].replace("\0", "")
    if may(store := current_store(), CLINICIAN):
        save_draft(store, study_id, NOTES, {"text": text} if text else None)
