import threading
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from analysis.imaging.frames import Frames
from analysis.measures.motion.criteria import CRITERIA
from analysis.measures.motion.instability import Judging, judge_segments
from analysis.measures.motion.segments import measure_segments
from analysis.networks.devices import choose_device
from analysis.progress import unreported
from analysis.simulation.detector import Detector, processed
from analysis.simulation.fluoroscopy import Clutter, simulate_clip
from analysis.simulation.movement import Movement
from analysis.tracking.detail import DetailFilter, body_size_px
from analysis.tracking.lag import measure_lag
from analysis.tracking.siamese import tracker as siamese


def tracked(frames, boxes, device="cpu"):
    return siamese.track(Frames(frames), boxes, choose_device(device), unreported)


def ranges(trajectory):
    return np.array([np.nanmax(one.angle_deg) - np.nanmin(one.angle_deg) for one in measure_segments(trajectory)])


def assert_near(poses, truth, px=1.0, deg=0.8):
    errors = np.sqrt(np.nanmean((poses - truth) ** 2, axis=0))
    assert (errors < [px, px, deg]).all(), errors


@pytest.fixture(scope="module")
def plain(clip):
    return tracked(clip.cine.frames, clip.truth.boxes_on(0))


def test_it_recovers_the_simulated_poses_and_the_whole_slip(clip, plain):
    assert plain.found.all()
    assert_near(plain.poses, clip.truth.poses, 0.5, 0.5)
    ours, true = (np.ptp(measure_segments(one)[3].translation_px) * 0.7 for one in (plain, clip.truth))
    assert ours == pytest.approx(true, abs=0.4)
    assert ranges(plain) == pytest.approx(ranges(clip.truth), abs=0.7)


@pytest.mark.parametrize("lag", [0, 0.6])
def test_the_lag_is_read_from_the_picture(lag, clip):
    frames = Frames(processed(clip.cine.frames, Detector(pixel_mm=0.7, lag=lag, sharpening=1.5)))
    detail = DetailFilter(frames, body_size_px(clip.truth.shapes))
    assert measure_lag(detail, clip.truth.poses, clip.truth.found) == pytest.approx(lag, abs=0.1)


def test_lag_and_sharpening_make_no_slide_and_the_errors_cover_the_truth(clip):
    frames = processed(clip.cine.frames, Detector(pixel_mm=0.7, lag=0.6, sharpening=1.5))
    judging = Judging(CRITERIA["white-panjabi"], 0.7)
    ours, true = (
        judge_segments(measure_segments(one), judging) for one in (tracked(frames, clip.truth.boxes_on(0)), clip.truth)
    )
    for one, truth in zip(ours, true, strict=True):
        assert abs(one.translation_range_mm - truth.translation_range_mm) < 2 * one.translation_sd_mm < 1
        assert abs(one.rotation_range_deg - truth.rotation_range_deg) < 2 * one.rotation_sd_deg < 1.5


def test_a_level_that_screws_hold_reads_still(anatomy):
    movement = Movement(frame_count=36, frames_per_s=4, turn_deg={"L3": 0.0})
    metal = Clutter(implants=("L3", "L4"), cages=("L3",))
    fused = simulate_clip(anatomy, movement, Detector(shape_yx=(420, 380), pixel_mm=0.7), metal)
    assert ranges(tracked(fused.cine.frames, fused.truth.boxes_on(0)))[2] < 0.3


def test_polarity_does_not_matter(clip, plain):
    negative = tracked((255 - frame for frame in clip.cine.frames), clip.truth.boxes_on(0))
    assert negative.poses == pytest.approx(plain.poses, abs=0.02)


def test_facing_does_not_matter(clip, plain):
    last = clip.cine.frames.shape_yx[1] - 1
    boxes = [replace(box, x_px=last - box.x_px, angle_deg=-box.angle_deg) for box in clip.truth.boxes_on(0)]
    mirrored = tracked((frame[:, ::-1] for frame in clip.cine.frames), boxes[::-1])
    assert mirrored.poses * [-1, 1, -1] + [last, 0, 0] == pytest.approx(plain.poses, abs=0.1)


def test_levels_may_be_marked_on_different_frames(clip):
    boxes = clip.truth.boxes_on(30)[:2] + clip.truth.boxes_on(12)[2:4] + clip.truth.boxes_on(47)[4:]
    trajectory = tracked(clip.cine.frames, boxes)
    assert trajectory.found.all()
    assert_near(trajectory.poses, clip.truth.poses)


def test_careless_boxes_hardly_change_the_ranges(clip, plain):
    rng = np.random.default_rng(0)
    boxes = [
        replace(
            box,
            x_px=box.x_px + x,
            y_px=box.y_px + y,
            angle_deg=box.angle_deg + 1.5 * turn,
            width_px=box.width_px * 1.15,
        )
        for box, (x, y, turn) in zip(clip.truth.boxes_on(0), rng.choice([-2, 2], (6, 3)), strict=True)
    ]
    assert ranges(tracked(clip.cine.frames, boxes)) == pytest.approx(ranges(plain), abs=0.3)


def test_a_hidden_vertebra_has_no_pose_and_is_found_again(clip):
    frames = list(clip.cine.frames)
    for index in range(14, 24):
        cv2.circle(frames[index], clip.truth.poses[index, 2, :2].astype(int).tolist(), 30, 90, -1)
    trajectory = tracked(frames, clip.truth.boxes_on(0))
    assert not trajectory.found[14:24, 2].any()
    assert trajectory.found[26:].all()
    assert_near(trajectory.poses, clip.truth.poses)


def test_a_vertebra_that_leaves_the_view_has_no_pose(clip):
    edge = int(clip.truth.poses[0, 0, 0] - 34)
    boxes = [replace(box, x_px=box.x_px - edge) for box in clip.truth.boxes_on(0)]
    trajectory = tracked((frame[:, edge:] for frame in clip.cine.frames), boxes)
    truth, whole = clip.truth.poses - [edge, 0, 0], (clip.truth.corners_px()[..., 0] > edge + 4).all(axis=2)
    assert (truth[..., 0] < 0).any()
    assert not trajectory.found[truth[..., 0] < 0].any()
    assert trajectory.found[whole].mean() > 0.97
    assert_near(trajectory.poses, truth)


def test_after_a_blackout_no_level_takes_its_neighbours_place(clip):
    rng = np.random.default_rng(0)
    frames = [
        rng.integers(90, 110, frame.shape, np.uint8) if 15 <= n < 27 else frame
        for n, frame in enumerate(clip.cine.frames)
    ]
    trajectory = tracked(frames, clip.truth.boxes_on(0))
    assert not trajectory.found[15:27].any()
    assert trajectory.found[30:].all()
    assert_near(trajectory.poses, clip.truth.poses)


def test_one_vertebra_in_two_frames_is_enough(clip):
    trajectory = tracked(list(clip.cine.frames)[:2], clip.truth.boxes_on(0)[2:3])
    assert_near(trajectory.poses, clip.truth.poses[:2, 2:3])


def test_a_box_on_nothing_gives_no_track(clip):
    noise = np.random.default_rng(0).integers(80, 120, (24, 420, 380), np.uint8)
    assert not tracked(noise, clip.truth.boxes_on(0)).found[1:].any()


def test_a_box_on_a_blank_picture_gives_no_track(clip):
    assert not tracked(np.full((3, 420, 380), 90, np.uint8), clip.truth.boxes_on(0)[2:3]).found[1:].any()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_gpu_gives_the_processors_answer(clip, plain):
    assert tracked(clip.cine.frames, clip.truth.boxes_on(0), "cuda").poses == pytest.approx(plain.poses, abs=0.05)


def test_sixteen_bits_and_repeated_frames_change_nothing(clip, plain):
    frames = [frame.astype(np.uint16) * 16 + 1000 for frame in clip.cine.frames for _ in range(2)]
    assert_near(tracked(frames, clip.truth.boxes_on(0)).poses[::2], plain.poses, 0.2, 0.2)


def test_a_jolt_in_frames_that_the_search_skips_is_followed(clip):
    """A long and slow clip, in which single frames are thrown sideways."""
    order, jolted = np.repeat(np.arange(10), 24), [50, 101, 155, 156, 203]
    frames, poses = [clip.cine.frames[index] for index in order], clip.truth.poses[order]
    for index in jolted:
        frames[index] = np.roll(frames[index], 9, axis=0)
    poses[jolted] += [0, 9, 0]
    trajectory = tracked(frames, clip.truth.boxes_on(0))
    assert trajectory.found.all()
    assert_near(trajectory.poses[jolted], poses[jolted])


def test_the_threads_timing_cannot_change_a_result(clip, plain):
    again = tracked(clip.cine.frames, clip.truth.boxes_on(0))
    assert again.poses.tobytes() == plain.poses.tobytes()
    assert again.confidence.tobytes() == plain.confidence.tobytes()


def test_a_cancelled_track_leaves_no_thread_or_setting_behind(clip, cpu):
    def cancel_late(fraction):
        if fraction > 0.7:
            raise InterruptedError

    before = cv2.getNumThreads(), torch.get_num_threads(), threading.active_count()
    with pytest.raises(InterruptedError):
        siamese.track(clip.cine.frames, clip.truth.boxes_on(0), cpu, cancel_late)
    assert (cv2.getNumThreads(), torch.get_num_threads(), threading.active_count()) == before
