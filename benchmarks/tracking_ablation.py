"""What the default tracker's network adds: the same tracker on plain pixels, where correlation is hard."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from analysis.progress import unreported
from analysis.tracking.siamese import tracker as siamese
from benchmarks.clinic_clips import clinic_clip
from benchmarks.clip_scores import ROUTINE, score, shared_clip
from benchmarks.report import show

CLIPS_A_KIND = 4
FRAMES_OF_JUMPS = 15


def in_jumps(clip):
    """The whole movement in few frames, so that the top body moves by up to its own size between two."""
    kept = np.linspace(0, len(clip.frames) - 1, FRAMES_OF_JUMPS).astype(int)
    return replace(clip, frames=clip.frames.only(kept.tolist()), truth=clip.truth.at(kept), visible=clip.visible[kept])


def clips():
    for name in ROUTINE:
        yield "routine", shared_clip(name)
    for number in range(CLIPS_A_KIND):
        yield "large jumps", in_jumps(clinic_clip("test", "plain", number))
        for kind in ("low dose", "metal", "side-bending"):
            yield kind, clinic_clip("test", kind, number)


def main():
    rows = []
    for kind, clip in clips():
        for search, learned in (("network", True), ("plain pixels", False)):
            tracked = siamese.track(clip.frames, clip.boxes, torch.device("cpu"), unreported, learned=learned)
            rows.append({"kind": kind, "search": search} | score(clip, tracked))
    show("With and without the network", pd.DataFrame(rows).groupby(["kind", "search"], sort=False).mean())


if __name__ == "__main__":
    main()
