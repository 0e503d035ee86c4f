"""Ranges and their standard errors in each kind of clip that a clinic brings.

Name a tracker to run another than the default, and then `calibration` for the clips that its settings were chosen on.
"""

import sys
from dataclasses import replace

import pandas as pd

from analysis.imaging.frames import Frames
from analysis.simulation.detector import Detector, processed
from benchmarks.clinic_clips import KINDS, clinic_clip
from benchmarks.clip_scores import CLIPS, findings_of, shared_clip, whole_track
from benchmarks.report import show

CLIPS_A_KIND = 6
# What a machine might do to the other simulator's clips.
PROCESSING = {
    "other simulator": Detector(),
    "other simulator, lag": Detector(lag=0.6),
    "other simulator, sharpening": Detector(sharpening=2),
}


def clips(group):
    for kind, (_, view, _) in KINDS.items():
        for number in range(CLIPS_A_KIND):
            yield kind, view, clinic_clip(group, kind, number)
    for name in CLIPS:
        clip = shared_clip(name)
        for kind, detector in PROCESSING.items():
            yield kind, "lateral", replace(clip, frames=Frames(processed(clip.frames, detector)))


def range_errors(clip, view, tracker):
    """The truth's ranges are over the frames that were tracked."""
    tracked = whole_track(clip.frames, clip.boxes, tracker)
    ours = findings_of(tracked, clip.pixel_mm, view)
    true = findings_of(clip.truth.without(~tracked.found), clip.pixel_mm)
    errors = (ours - true)[["°", "mm"]].abs()
    return errors.join(ours[["SE °", "SE mm"]]).assign(
        **{
            "within 2 SE %": 100 * (errors <= 2 * ours[["SE °", "SE mm"]].to_numpy()).mean(axis=1),
            "tracked %": 100 * tracked.found[clip.visible].mean(),
            "fused °": ours["°"].where(true["°"] < 1e-6),
        }
    )


def main(tracker="siamese", group="test"):
    rows = pd.concat(range_errors(clip, view, tracker).assign(kind=kind) for kind, view, clip in clips(group))
    by_kind = rows.dropna(subset="°").groupby("kind", sort=False)
    table = by_kind.mean().assign(**{"worst fused °": by_kind["fused °"].max(), "segments": by_kind.size()})
    show("The mean error of a range, and of its stated standard error", table)


if __name__ == "__main__":
    main(*sys.argv[1:])
