"""From a CT scan to named bodies, angles, a label map and an overview picture."""

from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

from analysis.imaging.resampling import coarsened
from analysis.imaging.volume import Volume
from analysis.measures.curves.criteria import CurveCriteria, curve_criteria_of
from analysis.networks.devices import choose_device
from analysis.networks.shipped import weights_version
from analysis.progress import Progress, part_of, unreported
from analysis.scoliosis.models import MODELS, Models
from analysis.scoliosis.outlines.label_map import label_file
from analysis.scoliosis.overview import overview_png
from analysis.scoliosis.pipeline import WORKING_MM, measure_spine
from analysis.scoliosis.spine import Spine
from analysis.scoliosis.suitability import check_scan
from analysis.scoliosis.views import PLANES, fine_labels, make_view
from analysis.workflows.ct.result import BODIES_FILE, LABELS_FILE, VIEWER_FILE, SpineResult, curve_through
from analysis.workflows.options import CtOptions
from analysis.workflows.results import OVERVIEW_FILE
from analysis.workflows.tables import ANGLES, PELVIS, VERTEBRAE

POSTURE_NOTE = "Lying down, a scoliosis reads about 10° less than standing, so a small angle rules none out."


def analyse_ct(
    volume: Volume,
    options: CtOptions | None = None,
    *,
    simulated: bool = False,
    for_review: bool = False,
    progress: Progress = unreported,
) -> SpineResult:
    """Find, name and outline a scan's vertebral bodies, and measure and judge its curves.

    `for_review` adds the files that the dashboard's viewer and corrections work from.
    """
    options = options or CtOptions()
    options.check()
    check_scan(volume)
    criteria = curve_criteria_of(options.criteria)
    working = coarsened(volume, WORKING_MM)
    spine = measure_spine(
        working,
        Models.load(choose_device(options.device)),
        detector=options.detector,
        outline=options.outline,
        criteria=criteria,
        lowest=options.lowest,
        progress=part_of(progress, 0, 0.8),
    )
    model_version = f"{version('spinetrace')} ct {weights_version(*MODELS)}"
    return spine_result(
        volume,
        working,
        spine,
        criteria=criteria,
        model_version=model_version,
        simulated=simulated,
        for_review=for_review,
    )


def spine_result(
    volume: Volume,
    working: Volume,
    spine: Spine,
    *,
    criteria: CurveCriteria,
    model_version: str,
    simulated: bool,
    for_review: bool,
) -> SpineResult:
    """Draw a measured spine, and gather its result. `working` is the scan as it was measured."""
    with ThreadPoolExecutor(1) as pool:
        # Compressing a whole scan's labels takes one core about as long as drawing takes another.
        written = pool.submit(label_file, volume, spine.bodies, spine.levels)
        labels = fine_labels(spine)
        views = [make_view(working, labels, spine, plane) for plane in PLANES]
        overview = overview_png(views, spine.vertebrae, spine.pelvis, caption="SIMULATED." if simulated else "")
    files = {LABELS_FILE: written.result(), OVERVIEW_FILE: overview}
    if for_review:
        # Its libraries are slow to import, and the command line has no viewer.
        from analysis.workflows.ct.viewer import viewer_json

        files |= {BODIES_FILE: spine.named.to_bytes(), VIEWER_FILE: viewer_json(working, labels, spine, views)}
    return SpineResult(
        rows={VERTEBRAE: spine.vertebrae, ANGLES: spine.angles, PELVIS: [spine.pelvis] if spine.pelvis else []},
        files=files,
        notes=(*volume.notes, *spine.notes, POSTURE_NOTE),
        model_version=model_version,
        criteria=criteria,
        curve_mm=curve_through(spine.vertebrae),
    )
