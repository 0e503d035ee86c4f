"""The scoliosis paper's comparison, on held-out patients: HOG, LBP and Haar alone against their fusion.

Each runs the paper's own stages, the cascade and then DRLSE. The windows' scores go to build/window_scores.npz,
and their ROC curves to build/roc.html.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from sklearn.metrics import roc_auc_score, roc_curve

from analysis.scoliosis.cascade import load_cascades, window_scores
from analysis.scoliosis.reformats import VIEWS
from analysis.scoliosis.training.windows import labelled_windows
from analysis.weights import weights_path
from benchmarks.clip_scores import rms
from benchmarks.ct_accuracy import compare
from benchmarks.ct_folds import KINDS, held_out_scans
from benchmarks.report import mean_by_patient, show
from benchmarks.shared_data import BUILD

NEGATIVES_A_VIEW = 10_000


def main():
    rng, scores, labels = np.random.default_rng(1), defaultdict(list), []
    bodies, false_bodies = defaultdict(list), defaultdict(int)
    for scan, models, folder in held_out_scans():
        cascades = {
            kind: load_cascades(weights_path("cascade" if kind == "fused" else f"cascade-{kind}", folder))
            for kind in KINDS
        }
        for view in VIEWS:
            windows = labelled_windows([scan], view, rng)
            corners = np.append(windows.positives, rng.permutation(windows.negatives)[:NEGATIVES_A_VIEW])
            labels.append(np.arange(len(corners)) < len(windows.positives))
            for kind in KINDS:
                scores[kind].append(window_scores(cascades[kind][view], windows.channels, corners))
        for kind in KINDS:
            rows, count = compare(scan, replace(models, cascades=cascades[kind]), "cascade", "drlse")
            bodies[kind] += rows
            false_bodies[kind] += count
    labels, scores = np.concatenate(labels), {kind: np.concatenate(parts) for kind, parts in scores.items()}
    np.savez_compressed(BUILD / "window_scores.npz", is_body=labels, **scores)
    figure, table = go.Figure(layout={"xaxis": {"type": "log", "title": "False alarms"}, "yaxis_title": "Hits"}), {}
    for kind in KINDS:
        false_alarms, hits, _ = roc_curve(labels, scores[kind])
        figure.add_scatter(x=false_alarms, y=hits, name=kind)
        rows = pd.DataFrame(bodies[kind])
        table[kind] = {
            "AUC": f"{roc_auc_score(labels, scores[kind]):.4f}",
            "hits at 1% false alarms": f"{np.interp(0.01, false_alarms, hits):.3f}",
            "bodies found %": mean_by_patient(rows, "found", 1, 100),
            "false bodies": false_bodies[kind],
            "centre error mm": mean_by_patient(rows, "centre_mm"),
            "RMSE mm": f"{rms(rows['centre_mm']):.2f}",
            "Dice": mean_by_patient(rows, "dice", 3),
        }
    figure.write_html(BUILD / "roc.html")
    show(f"{labels.sum()} windows on a body and {(~labels).sum()} off", pd.DataFrame(table).T)


if __name__ == "__main__":
    main()
