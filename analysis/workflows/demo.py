"""A demo cohort, simulated here and analysed by the real pipelines."""

import threading
from collections.abc import Iterator
from datetime import date

from analysis.simulation.clip_sets import phantom_anatomy
from analysis.simulation.detector import Detector
from analysis.simulation.fluoroscopy import simulate_clip
from analysis.simulation.movement import Movement
from analysis.simulation.phantom import make_phantom
from analysis.workflows.importing import Imported, import_study
from analysis.workflows.options import TrackOptions
from db.store import Store

COHORT = "Demo (simulated)"
FRAMES = 90
CLIPS = {
    "demo-slip": (Movement(FRAMES, slip_mm={"L4": 7.0}), Detector()),
    "demo-stable": (Movement(FRAMES), Detector(anterior="right", bright_bone=True)),
    "demo-hypermobile": (Movement(FRAMES, turn_deg={"L3": 19.0}), Detector(photons=2500)),
}
# Each CT's patient, visit and Cobb angle.
SCANS = (
    ("demo-scoliosis", date(2024, 3, 1), -24.0),
    ("demo-scoliosis", date(2025, 3, 1), -32.0),
    ("demo-straight", None, 0.0),
)


def import_demo(store: Store) -> Iterator[Imported]:
    """Each study is queued as soon as it is made, so the first result does not wait for the rest."""
    anatomy = phantom_anatomy(seed=1)
    for seed, (patient, (movement, detector)) in enumerate(CLIPS.items()):
        clip = simulate_clip(anatomy, movement, detector, seed=seed)
        yield import_study(
            store,
            clip.cine,
            patient=patient,
            cohort=COHORT,
            boxes=clip.truth.boxes_on(0),
            truth=[box for frame in range(FRAMES) for box in clip.truth.boxes_on(frame)],
            options=TrackOptions(anterior=detector.anterior),
            simulated=True,
        )
    for patient, visit_date, curve_deg in SCANS:
        volume = make_phantom(top="T3", curve_deg=curve_deg, seed=2).volume
        yield import_study(store, volume, patient=patient, cohort=COHORT, simulated=True, visit_date=visit_date)


def start_demo(store: Store) -> Imported:
    """The first study. The others are made in the background."""
    studies = import_demo(store)
    first = next(studies)
    threading.Thread(target=list, args=(studies,), daemon=True).start()
    return first
