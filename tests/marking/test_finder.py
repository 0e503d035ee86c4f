"""The shipped finder, on a simulated patient and on real pictures that it never trained on."""

import cv2
import numpy as np
import pytest
import skimage.data

from analysis.geometry.boxes import BOX_CORNERS, MIRRORED_CORNERS
from analysis.imaging.box_table import read_boxes
from analysis.imaging.study import read_cine
from analysis.marking.clips import stabilised_average
from analysis.marking.finder import find_spine, load_finder
from analysis.marking.found import Aspect, FoundSpine
from analysis.marking.training.pictures import held_out_films
from analysis.workflows.track.finding import marks_of
from benchmarks.marking.films import SAME_BODY, boxed_centres_px


@pytest.fixture(scope="module")
def find(cpu):
    return lambda picture: find_spine(picture, load_finder(cpu))


@pytest.fixture(scope="module")
def spine(find, clip):
    return find(clip.cine.frames[0])


def test_each_body_is_found_named_and_outlined(spine, clip):
    # The phantom's T12 shows too, but has no truth.
    assert (spine.levels[-6:], spine.names_are_certain) == (clip.truth.levels, True)
    assert spine.aspect == Aspect("lateral", "left", upside_down=False)
    errors_mm = 0.7 * np.linalg.norm(spine.corners_px[-6:] - clip.truth.corners_px()[0], axis=-1)
    # S1's lower corners are no bone's.
    assert errors_mm.ravel()[:-2].mean() < 2.5


def test_mirroring_and_inverting_move_no_corner(find, spine, clip):
    frame = clip.cine.frames[0]
    mirrored = find(frame[:, ::-1])
    back_px = mirrored.corners_px[:, MIRRORED_CORNERS] * [-1, 1] + [frame.shape[1] - 1, 0]
    assert (back_px, mirrored.aspect.anterior) == (pytest.approx(spine.corners_px, abs=0.05), "right")
    assert find(4095 - 16 * frame.astype(np.uint16)).corners_px == pytest.approx(spine.corners_px, abs=0.1)


@pytest.mark.parametrize(("quarter_turns", "scale"), [(0, 0.6), (0, 3.0), (1, 1.0), (2, 1.0)])
def test_a_rescaled_or_turned_picture_gives_the_same_bodies(find, spine, clip, quarter_turns, scale):
    frame = clip.cine.frames[0]
    changed = np.rot90(cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), quarter_turns)
    other = find(changed)
    assert (other.levels[-6:], other.aspect) == (
        spine.levels[-6:],
        Aspect("lateral", "left", upside_down=quarter_turns == 2),
    )
    x, y = np.moveaxis(other.corners_px[-6:], -1, 0)
    for turn in range(quarter_turns):
        x, y = changed.shape[turn % 2] - 1 - y, x
    assert np.abs((np.stack([x, y], axis=-1) + 0.5) / scale - 0.5 - spine.corners_px[-6:]).max() < 0.08 * spine.pitch_px


@pytest.mark.parametrize(
    "picture",
    [np.zeros((300, 300)), np.random.default_rng(0).random((200, 100)), skimage.data.brick(), np.ones((3, 900))],
    ids=["black", "noise", "bricks", "sliver"],
)
def test_a_picture_with_no_spine_gets_no_marks(find, picture):
    assert find(picture) is None


def test_the_stabilised_average_keeps_each_body_in_place_and_loses_the_noise(clip):
    frames = clip.cine.frames
    average = stabilised_average(frames, clip.truth, 12, 50, np.array(frames.shape_yx[::-1]))
    for x, y in clip.truth.poses[12, :, :2].astype(int):
        ours, own = (one[y - 22 : y + 22, x - 25 : x + 25].astype(np.float32) for one in (average, frames[12]))
        assert np.abs(cv2.phaseCorrelate(ours, own, cv2.createHanningWindow((50, 44), cv2.CV_32F))[0]).max() < 0.7
        assert cv2.Laplacian(ours, -1).std() < 0.7 * cv2.Laplacian(own, -1).std()


def test_the_real_neck_has_its_bodies_found_and_named(find, shared_data):
    boxes = read_boxes(shared_data / "xray" / "neck-swallow-boxes.csv")
    neck = find(read_cine(shared_data / "xray" / "neck-swallow.avi").frames[boxes[0].frame])
    assert neck.aspect == Aspect("lateral", "right", upside_down=False)
    for box in boxes:
        assert np.linalg.norm(neck.centres_px[neck.levels.index(box.level)] - box.pose[:2]) < 0.3 * neck.pitch_px


def test_real_frontal_films_have_their_boxed_bodies_found(find, shared_data):
    boxed = boxed_centres_px(held_out_films(shared_data / "films"))
    hits = []
    for file, centres_px in list(boxed.items())[:3]:
        film = find(cv2.imread(str(shared_data / "films" / file), cv2.IMREAD_GRAYSCALE))
        assert film.aspect.view == "frontal"
        gaps_px = np.linalg.norm(centres_px[:, None] - film.centres_px, axis=-1).min(axis=1)
        hits += list(gaps_px < SAME_BODY * film.pitch_px)
    assert np.mean(hits) > 0.9


def test_an_end_body_that_lies_on_its_neighbour_costs_only_itself():
    centres_px = np.array([[100, 50 * number] for number in (0, 1, 2, 3, 4, 5, 5.3)])
    corners_px = centres_px[:, None] + BOX_CORNERS * [50, 36]
    levels = ("T12", "L1", "L2", "L3", "L4", "L5", "S1")
    spine = FoundSpine(levels, corners_px, np.full(7, 0.8), True, Aspect("frontal", None, False), False, corners_px[:2])
    assert tuple(box.level for box in marks_of(spine, 0)) == levels[:-1]
