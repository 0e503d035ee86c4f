"""How a clip shows the patient: as the user states it, unless the picture plainly says otherwise."""

from dataclasses import dataclass

from analysis.marking.checks.tracks import lies_sideways
from analysis.marking.found import Aspect
from analysis.measures.motion.segments import OTHER_SIDE, Side, View
from analysis.workflows.options import TrackOptions
from analysis.workflows.track.result import TrackedClip

UNKNOWN_VIEW = "The picture does not show surely whether the clip is lateral or frontal. State its view."


@dataclass(frozen=True)
class Orientation:
    """The view and the facing to measure by. `anterior` is in the vertebrae's own axes, as if they stood upright."""

    view: View
    anterior: Side | None
    note: str | None = None
    view_is_known: bool = True


def orientation_of(tracked: TrackedClip, options: TrackOptions) -> Orientation:
    """Weigh the user's word, the picture and the header. Where the first two disagree, nothing hangs on either."""
    seen = tracked.aspect or Aspect(None, None, options.upside_down)
    if options.view == "frontal":
        note = "The clip is stated to be frontal, but the picture shows it from the side. Check its view."
        return Orientation("frontal", None, note if seen.view == "lateral" else None)
    if seen.view == "frontal":
        return Orientation("frontal", None, "The picture shows the spine from the front, and is measured as frontal.")
    if tracked.view == "frontal" and options.view is None:
        return Orientation("frontal", None, "The header says that the clip is frontal. If it is not, state its view.")
    no_reader_marked = all(box.source == "automatic" for box in tracked.marks)
    if no_reader_marked and not (options.view or options.anterior or tracked.view or seen.view):
        return Orientation("lateral", None, UNKNOWN_VIEW, view_is_known=False)
    if options.anterior and lies_sideways(tracked.track.trajectory):
        return Orientation("lateral", None, "The spine runs across the picture, so left or right is no facing.")
    anterior = OTHER_SIDE[options.anterior] if options.upside_down else options.anterior
    if anterior and seen.anterior == OTHER_SIDE[anterior]:
        note = (
            f"The patient is stated to face {options.anterior}, but in the picture faces "
            f"{OTHER_SIDE[options.anterior]}. Flexion, extension and slip are left out until the facing is corrected."
        )
        return Orientation("lateral", None, note)
    return Orientation("lateral", anterior)
