"""From a CT scan to named bodies, angles, a label map and an overview picture."""

from importlib.metadata import version

import pandas as pd

from analysis.devices import choose_device
from analysis.imaging.nifti import nifti_bytes
from analysis.imaging.volume import Volume
from analysis.progress import Progress, part_of, unreported
from analysis.scoliosis.label_map import label_map
from analysis.scoliosis.overview import overview_png
from analysis.scoliosis.pipeline import MODELS, Models, measure_spine
from analysis.scoliosis.results import Angle, Vertebra
from analysis.scoliosis.tangents import fitted_curve
from analysis.weights import weights_version
from analysis.workflows.checks import check_ct_request
from analysis.workflows.csv_tables import csv_bytes
from analysis.workflows.options import CtOptions
from analysis.workflows.outputs import Outputs, table_of

POSTURE_NOTE = (
    "The thresholds are for standing. Lying down, a scoliosis reads about 10° less, and no correction is made."
)


def analyse_ct(
    volume: Volume, options: CtOptions | None = None, *, simulated: bool = False, progress: Progress = unreported
) -> Outputs:
    options = options or CtOptions()
    check_ct_request(volume, options)
    models = Models.load(choose_device(options.device))
    spine = measure_spine(
        volume, models, detector=options.detector, outline=options.outline, progress=part_of(progress, 0, 0.9)
    )
    labels = label_map(volume, spine.bodies, spine.levels)
    curve_mm = fitted_curve(spine.bodies.centres_mm[spine.bodies.whole])
    return Outputs(
        {"vertebrae": table_of(Vertebra, spine.vertebrae), "angles": table_of(Angle, spine.angles)},
        {
            "curve.csv": csv_bytes(pd.DataFrame(curve_mm, columns=["x_mm", "y_mm", "z_mm"])),
            "bodies.nii.gz": nifti_bytes(labels, volume.affine),
            "overview.png": overview_png(volume, spine, caption="SIMULATED." * simulated),
        },
        (*volume.notes, *spine.notes, POSTURE_NOTE),
        f"{version('spinetrace')} ct {weights_version(*MODELS)}",
    )
