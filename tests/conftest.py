import os

import pytest

from analysis.networks.devices import choose_device
from analysis.simulation.clip_sets import phantom_anatomy
from analysis.simulation.detector import Detector
from analysis.simulation.fluoroscopy import simulate_clip
from analysis.simulation.movement import Movement
from analysis.simulation.phantom import make_phantom
from analysis.simulation.radiographs import film_pair, frontal_film
from analysis.workflows.home import open_store
from benchmarks.shared_data import DATA
from tests.needs import need
from tests.servers import postgres_server


@pytest.fixture(scope="session")
def shared_data():
    need(DATA.is_dir(), "the test data, in the folder that SPINETRACE_DATA names")
    return DATA


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """No test may touch the user's own store."""
    for name in [name for name in os.environ if name.startswith("SPINETRACE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SPINETRACE_HOME", str(tmp_path / "home"))


@pytest.fixture
def store():
    return open_store()


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def any_store(request, monkeypatch):
    if request.param == "postgres":
        monkeypatch.setenv("SPINETRACE_DATABASE_URL", request.getfixturevalue("postgres").new_database())
    yield (store := open_store())
    store.engine.dispose()


@pytest.fixture(scope="session")
def cpu():
    return choose_device("cpu")


@pytest.fixture(scope="session")
def anatomy():
    return phantom_anatomy(seed=7)


@pytest.fixture(scope="session")
def clip(anatomy):
    """L4 slides 7 mm on L5, and L2 turns 18° on L3."""
    movement = Movement(frame_count=48, frames_per_s=6, slip_mm={"L4": 7.0}, turn_deg={"L2": 18.0})
    return simulate_clip(anatomy, movement, Detector(shape_yx=(420, 380), pixel_mm=0.7), seed=3)


@pytest.fixture(scope="session")
def curved_phantom():
    """30° from T8 to L2, convex to the left."""
    return make_phantom(top="T6", curve_deg=30, spacing_mm=2.0, seed=11)


@pytest.fixture(scope="session")
def pair(anatomy):
    """Flexion, with its scale, and extension. L4 slides 7 mm on L5, and L3 turns 12° on L4."""
    return film_pair(anatomy, Movement(slip_mm={"L4": 7.0}, turn_deg={"L3": 12.0}))


@pytest.fixture(scope="session")
def curved_film(curved_phantom):
    return frontal_film(curved_phantom.volume)
