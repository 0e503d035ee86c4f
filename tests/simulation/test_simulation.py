import cv2
import numpy as np
import pytest

from analysis.measures.motion.segments import measure_segments
from analysis.progress import unreported
from analysis.simulation.detector import Detector, distortion_map, processed
from analysis.simulation.film_layers import film_anatomy
from analysis.simulation.fluoroscopy import Clutter, simulate_clip
from analysis.simulation.layers import take_apart
from analysis.simulation.movement import Movement, move
from analysis.simulation.phantom import make_phantom
from analysis.tracking.baselines import ecc


def test_the_truth_holds_the_movement_that_was_asked_for(clip):
    assert np.ptp(measure_segments(clip.truth)[1].angle_deg) == pytest.approx(18, abs=0.2)


def test_the_picture_moves_as_the_truth_says(clip, cpu):
    """Plain registration, which learned nothing from the simulator, is the witness."""
    tracked = ecc.track(clip.cine.frames, clip.truth.boxes_on(0), cpu, unreported)
    assert np.median(np.abs(tracked.poses - clip.truth.poses), axis=0).max() < 1


def test_each_vertebra_owns_the_bone_of_its_own_body(anatomy):
    for bone, pose in zip(anatomy.bones, anatomy.poses_mm, strict=True):
        shadow = cv2.blur(bone.project(np.zeros(2)), (5, 5))
        x, y = (pose[:2] - bone.origin_mm).astype(int)
        assert shadow[y, x] > 8


def test_lag_carries_its_share_of_each_frame_into_the_next():
    flash = [np.full((4, 4), grey, np.uint8) for grey in (0, 250, 0, 0)]
    assert [frame[0, 0] for frame in processed(flash, Detector(lag=0.6))] == [0, 100, 60, 36]


def test_sharpening_overshoots_on_both_sides_of_an_edge_alone():
    (edge,) = processed([np.repeat(np.uint8([[100, 150]]), 20, axis=1)], Detector(sharpening=1))
    assert edge[0, 19] < 90 < edge[0, 0] == 100
    assert edge[0, 20] > 160 > edge[0, -1] == 150


def test_a_pincushion_stretches_the_rim_by_its_share_and_leaves_the_middle():
    sources = distortion_map(Detector(shape_yx=(201, 201), pincushion=0.05))
    assert sources[100, 100] == pytest.approx([100, 100])
    assert sources[100, 200] == pytest.approx([100 + 100 / 1.05, 100], abs=0.1)


def test_the_table_carries_every_body_alike(anatomy):
    still, carried = (move(anatomy, Movement(table_mm=mm), np.random.default_rng(0)) for mm in ((0, 0), (20, -10)))
    assert carried[0] == pytest.approx(still[0])
    assert carried[-1] == pytest.approx(still[-1] + [20, -10, 0])


@pytest.mark.parametrize("source", ["film", "frontal scan"])
def test_other_bones_move_as_the_truth_says_in_a_long_pulse(source, clip, cpu):
    if source == "film":
        anatomy = film_anatomy(255 - clip.cine.frames[0], clip.truth.boxes_on(0), "lateral")
    else:
        phantom = make_phantom(top="L3", spacing_mm=2.0, seed=7)
        anatomy = take_apart(phantom.volume, phantom.levels, phantom.centres_mm, view="frontal")
    movement = Movement(frame_count=16, usual_turn_deg=3, pelvis_turn_deg=2, sway_mm=-8)
    detector = Detector(shape_yx=(420, 380), pixel_mm=0.7, photons=40_000, pulse_share=0.8)
    moved = simulate_clip(anatomy, movement, detector, Clutter(gas_bubbles=0))
    tracked = ecc.track(moved.cine.frames, moved.truth.boxes_on(0), cpu, unreported)
    assert np.ptp(moved.truth.poses[:, 0, 0]) > 20
    assert np.median(np.abs(tracked.poses - moved.truth.poses), axis=0).max() < 1
    assert moved.cine.view == ("frontal" if source == "frontal scan" else None)
