"""A fracture and a low density reach the worklist, the console, prevalence and the export."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd

import spinetrace
from analysis.simulation.fractures import Collapse, collapse_body
from analysis.simulation.phantom import make_phantom
from analysis.simulation.rescans import with_fainter_bone
from analysis.workflows.cohorts.export import export_cohort
from analysis.workflows.cohorts.findings import findings, prevalence
from analysis.workflows.cohorts.manifest import read_manifest
from analysis.workflows.cohorts.sample import open_sample
from analysis.workflows.records.studies import get_run


def test_a_fracture_and_a_low_density_show_everywhere(store):
    phantom = make_phantom(top="T10", spacing_mm=2.0, seed=5)
    at = phantom.levels.index("L3")
    broken = collapse_body(
        phantom.volume, phantom.centres_mm[at], np.diag(phantom.sizes_mm[at] / 2), Collapse.of_type("wedge", 0.55)
    )
    header = {"KVP": "100", "ConvolutionKernel": "B30f", "ContrastPhase": "venous phase"}
    scan = replace(with_fainter_bone(broken, 0.3, np.random.default_rng(0)), header=header)
    api = spinetrace.open_store()
    imported = api.import_study(scan, patient="P", cohort="C", lowest="l5")

    assert get_run(store, imported.run_id).headline.startswith("L3: grade 3 wedge fracture")
    console = repr(api.result(imported.study_id))
    assert "Fracture. L3: grade 3" in console and "Low density. L1 marrow" in console
    flagged = prevalence(findings(open_sample(store, "C"))).set_index("site")["flagged"]
    assert flagged[flagged > 0].index.tolist() == [
        "Any fracture",
        "Moderate or severe fracture",
        "Low density (110 HU or less)",
    ]
    exported = pd.read_csv(io.BytesIO(b"".join(dict(export_cohort(store, "C"))["vertebrae.csv"])), index_col="level")
    assert exported.loc["L1", ["contrast_phase", "kvp", "kernel", "slice_mm"]].tolist() == [
        "venous phase",
        100,
        "B30f",
        2,
    ]


def test_a_manifest_names_the_lowest_level_as_users_type_it(store, tmp_path):
    for name in "abd":
        (tmp_path / name).touch()
    table = b"patient,cohort,file,Lowest level\nA,C,a, l2\nB,C,b,\nD,C,d,L9\n"
    typed, empty, wrong = read_manifest(store, table, tmp_path).entries
    assert [one.filing.options["lowest"] for one in (typed, empty)] == ["L2", None]
    assert "not a vertebral level" in wrong.problem
