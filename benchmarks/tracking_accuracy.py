"""The trackers side by side on the simulated test clips. Name trackers to run only those.

`siamfc` takes several minutes on a processor, so its trajectories are kept in build/ between runs.
"""

import sys

import numpy as np
import pandas as pd
import torch

from analysis.geometry.trajectory import Trajectory
from analysis.progress import unreported
from analysis.tracking.interface import BUILT_IN, find_tracker
from benchmarks.clip_scores import CLIPS, HARD, ROUTINE, errors_of, rms, score, shared_clip
from benchmarks.report import show
from benchmarks.shared_data import BUILD


def tracked(tracker, name, clip):
    kept = BUILD / "trajectories" / f"{tracker}-{name}.npz"
    if kept.exists():
        return Trajectory(clip.truth.shapes, **np.load(kept))
    trajectory = find_tracker(tracker).load()(clip.frames, clip.boxes, torch.device("cpu"), unreported)
    if tracker == "siamfc":
        kept.parent.mkdir(parents=True, exist_ok=True)
        np.savez(kept, poses=trajectory.poses, confidence=trajectory.confidence)
    return trajectory


def summary(clips, trajectories):
    scores = pd.DataFrame({name: score(clips[name], trajectories[name]) for name in CLIPS}).T
    visible, reported = (
        [one[name].sum() for name in CLIPS]
        for one in ({n: c.visible for n, c in clips.items()}, {n: t.found for n, t in trajectories.items()})
    )
    routine = scores.loc[list(ROUTINE)].mean()
    # The paper tracks only these.
    upper = np.concatenate([errors_of(clips[name], trajectories[name])[:, :4] for name in ROUTINE])
    hard = scores.loc[list(HARD)].mean()
    return scores, {
        "routine px": routine["vertebra_px"],
        "routine °": routine["vertebra_deg"],
        "routine L1-L4 px": rms(np.linalg.norm(upper[..., :2], axis=-1)),
        "routine L1-L4 °": rms(upper[..., 2]),
        "routine segment °": routine["segment_deg"],
        "routine segment mm": routine["segment_mm"],
        "hard segment °": hard["segment_deg"],
        "hard segment mm": hard["segment_mm"],
        "reported % (six)": np.average(scores["reported_pct"][:6], weights=visible[:6]),
        "gross % (seven)": np.average(scores["gross_pct"], weights=reported),
    }


def table_two(clips, trajectories):
    """Mean ± variance of the signed error over the routine clips, as the paper gives it."""
    errors = np.concatenate([errors_of(clips[name], trajectories[name]) for name in ROUTINE])
    return {
        level: {
            axis: f"{np.nanmean(one):.2f} ± {np.nanvar(one):.2f}" if np.isfinite(one).sum() > len(ROUTINE) else "-"
            for axis, one in zip(("x", "y", "angle"), by_axis.T, strict=True)
        }
        for level, by_axis in zip(trajectories[ROUTINE[0]].levels, errors.swapaxes(0, 1), strict=True)
    }


def main():
    clips = {name: shared_clip(name) for name in CLIPS}
    summaries = {}
    paper = {}
    for tracker in sys.argv[1:] or BUILT_IN:
        trajectories = {name: tracked(tracker, name, clip) for name, clip in clips.items()}
        scores, summaries[tracker] = summary(clips, trajectories)
        paper |= {(tracker, level): row for level, row in table_two(clips, trajectories).items()}
        show(tracker, scores, 3)
    show("The paper's Table 2", pd.DataFrame(paper).T)
    show("Side by side", pd.DataFrame(summaries).T, 3)


if __name__ == "__main__":
    main()
