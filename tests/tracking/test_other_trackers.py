from importlib.metadata import EntryPoint

import cv2
import numpy as np
import pytest
import torch

from analysis.errors import InputError
from analysis.geometry.boxes import Box
from analysis.imaging.frames import Frames
from analysis.progress import unreported
from analysis.tracking import interface
from analysis.tracking.baselines.siamfc_network import SiamFcNetwork, target_side_px
from analysis.tracking.training.siamfc import logistic_loss, scores_by_turn


@pytest.mark.parametrize("name", interface.BUILT_IN)
def test_each_tracker_recovers_a_known_turn_and_shift_in_both_directions(name, clip, cpu):
    box, still = clip.truth.boxes_on(0)[2], clip.cine.frames[0]
    steps = np.arange(-3, 4)[:, None] * [2.0, -1.0, 1.0]
    warps = [
        cv2.getRotationMatrix2D((box.x_px, box.y_px), -turn, 1) + np.array([[0, 0, x], [0, 0, y]])
        for x, y, turn in steps
    ]
    frames = Frames(cv2.warpAffine(still, warp, still.shape[::-1]) for warp in warps)
    marked = Box(3, box.level, box.x_px, box.y_px, box.width_px, box.height_px, box.angle_deg)
    poses = interface.find_tracker(name).load()(frames, [marked], cpu, unreported).poses[:, 0]
    assert poses[:, :2] == pytest.approx((box.pose + steps)[:, :2], abs=2.5)
    if name == "dcir":
        assert np.isnan(np.delete(poses[:, 2], 3)).all()
    else:
        assert poses[:, 2] == pytest.approx(box.angle_deg + steps[:, 2], abs=0.6 if name == "siamfc" else 1.6)


def test_siamfc_has_the_papers_sizes():
    network = SiamFcNetwork()
    target, search = network.embed(torch.rand(1, 127, 127)), network.embed(torch.rand(1, 255, 255))
    assert target.shape == (1, 128, 6, 6)
    assert search.shape == (1, 128, 22, 22)
    assert scores_by_turn(network, target, search[None]).shape == (1, 1, 17, 17)
    assert target_side_px(60, 40) == pytest.approx((110 * 90) ** 0.5)


def test_the_logistic_loss_of_no_opinion_is_log_two():
    assert logistic_loss(torch.zeros(2, 17, 17), torch.zeros(2, 2)).item() == pytest.approx(np.log(2))


def test_a_plug_in_is_found_by_its_entry_point(monkeypatch):
    plug_in = EntryPoint("mine", "analysis.tracking.baselines.ecc:track", interface.ENTRY_POINT_GROUP)
    monkeypatch.setattr(interface, "entry_points", lambda group: [plug_in] * (group == "spinetrace.trackers"))
    assert interface.find_tracker("mine") is plug_in
    with pytest.raises(InputError, match=r"Choose from siamese, .* mine"):
        interface.find_tracker("other")


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        (Box(10, "L1", 50, 50, 30, 30, 0), "run from 0 to 9"),
        (Box(0, "L1", 250, 50, 30, 30, 0), "outside the picture"),
        (Box(0, "L1", 0.5, 0.5, 0.1, 0.1, 0), "at least 12 px"),
    ],
)
def test_boxes_of_another_clip_are_refused(box, cause):
    with pytest.raises(InputError, match=cause):
        interface.check_boxes([box], 10, (100, 200))
