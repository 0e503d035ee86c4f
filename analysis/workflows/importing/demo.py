"""A demo cohort, simulated here and analysed by the real pipelines. Its patients' ages and scores are made up too."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

import numpy as np

from analysis.imaging.film import Radiographs
from analysis.measures.motion.segments import measure_segments
from analysis.simulation.clip_sets import phantom_anatomy
from analysis.simulation.detector import Detector
from analysis.simulation.fluoroscopy import simulate_clip
from analysis.simulation.movement import Movement
from analysis.simulation.phantom import make_phantom
from analysis.simulation.radiographs import film_pair, frontal_film
from analysis.workflows.cohorts.batches import compare_trackers, new_batch
from analysis.workflows.importing.filing import Filing, file_study
from analysis.workflows.importing.storing import import_study
from analysis.workflows.options import TrackOptions
from db.store import Store

COHORT = "Demo (simulated)"
CONTROLS = "Demo controls (simulated)"
GROUP_SIZE = 6
SMALL = Detector(shape_yx=(420, 380), pixel_mm=0.7)
# Each CT's patient, visit and Cobb angle.
SCANS = (
    ("demo-scoliosis", date(2024, 3, 1), -24.0),
    ("demo-scoliosis", date(2025, 3, 1), -32.0),
    ("demo-straight", None, 0.0),
    ("demo-ct-3", None, 17.0),
    ("demo-ct-4", None, 3.0),
    ("demo-ct-5", None, 41.0),
)


def import_demo(store: Store) -> Iterator[int]:
    """Yield each demo study's run.

    Each is queued as soon as it is made, so that the first result does not wait for the rest.
    """
    anatomy = phantom_anatomy(seed=1)
    rng = np.random.default_rng(0)
    batch = new_batch()
    for seed, (patient, in_pain, movement, detector) in enumerate(_clips(rng)):
        clip = simulate_clip(anatomy, movement, detector, seed=seed)
        covariates = _person(rng) | {
            "back_pain": "yes" if in_pain else "no",
            "pain_score": str(rng.integers(4, 10) if in_pain else rng.integers(0, 3)),
            "true_l4_l5_rotation_deg": f"{np.ptp(measure_segments(clip.truth)[3].angle_deg):.2f}",
        }
        truth = [box for frame in range(movement.frame_count) for box in clip.truth.boxes_on(frame)]
        options = TrackOptions(anterior=detector.anterior)
        filing = Filing(
            patient,
            COHORT,
            boxes=clip.truth.boxes_on(0),
            truth=truth,
            options=options,
            simulated=True,
            covariates=covariates,
            batch=batch,
        )
        imported = import_study(store, clip.cine, filing, masks=())
        if not in_pain:
            file_study(store, imported.study_id, Filing(patient, CONTROLS))
        yield imported.run_id
    for number, (patient, visit_date, curve_deg) in enumerate(SCANS):
        phantom = make_phantom(top="T3", curve_deg=curve_deg, spacing_mm=2.0, seed=max(2, number + 1))
        centres = dict(zip(phantom.levels, phantom.centres_mm.tolist(), strict=True))
        covariates = _person(np.random.default_rng(max(1, number))) | {"true_cobb_deg": f"{abs(curve_deg):g}"}
        filing = Filing(
            patient, COHORT, truth=centres, simulated=True, visit_date=visit_date, covariates=covariates, batch=batch
        )
        yield import_study(store, phantom.volume, filing).run_id
        if visit_date:
            # The same curve on a film of that visit, for the patient's page.
            film = replace(frontal_film(phantom.volume, seed=number), posture="standing")
            yield import_study(store, Radiographs((film,)), replace(filing, truth=()), masks=()).run_id
    filing = Filing("demo-film-pair", COHORT, simulated=True, covariates=_person(rng), batch=batch)
    yield import_study(store, film_pair(anatomy, Movement(slip_mm={"L4": 7.0})), filing, masks=()).run_id
    compare_trackers(store, [COHORT], ["siamese", "ecc"])


def _clips(rng: np.random.Generator) -> Iterator[tuple[str, bool, Movement, Detector]]:
    yield "demo-slip", True, Movement(90, slip_mm={"L4": 7.0}), Detector()
    yield "demo-stable", False, Movement(60), replace(SMALL, anterior="right", bright_bone=True)
    yield "demo-hypermobile", True, Movement(60, turn_deg={"L3": 19.0}), replace(SMALL, photons=2500)
    for number in range(3, 2 * GROUP_SIZE):
        in_pain = number % 2 == 0
        slip_mm = {"L4": rng.uniform(1, 7) if in_pain else rng.uniform(0, 2)}
        yield f"demo-clip-{number + 1}", in_pain, Movement(40, 6, rng.uniform(6, 11), slip_mm=slip_mm), SMALL


def _person(rng: np.random.Generator) -> dict[str, str]:
    return {"age": str(rng.integers(25, 75)), "sex": str(rng.choice(["female", "male"]))}
