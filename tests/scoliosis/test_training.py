import sys

import numpy as np
import pytest
import torch

from analysis.networks.batches import batches
from analysis.tracking.baselines.siamfc_network import SCORE_GAIN, SiamFcNetwork
from analysis.tracking.training import siamfc
from analysis.tracking.training.generic_pairs import still_pair


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_batches_are_the_same_from_workers_and_after_resuming(cpu):
    def drawn(steps, workers):
        return [one.tolist() for (one,) in batches(lambda rng: [rng.random(3)], steps, 7, cpu, workers)]

    alone = drawn(range(5), 0)
    assert len({tuple(batch) for batch in alone}) == 5
    assert drawn(range(2, 5), 1) == alone[2:]


def test_a_search_crop_turned_back_shows_the_target_upright_at_its_offset(monkeypatch):
    for name, value in (("NOISE", (1e-3, 1e-3)), ("MAX_OVERLAY", 0), ("TURN_SD_DEG", 50)):
        monkeypatch.setattr(f"analysis.tracking.training.generic_pairs.{name}", value)
    rng = np.random.default_rng(1)
    picture = np.kron(rng.random((70, 70)), np.ones((9, 9))).astype(np.float32)
    pair = still_pair(picture, rng)
    turns = torch.tensor([[-pair.turn_deg, 6 - pair.turn_deg]])
    crops, offsets = siamfc.turned(torch.tensor(pair.search[None]), torch.tensor(pair.offset_px[None]).float(), turns)
    upright, askew = (
        np.corrcoef(crop[y : y + 127, x : x + 127].ravel(), pair.target.ravel())[0, 1]
        for crop, (x, y) in zip(crops[0], offsets[0].round().int() + 64, strict=True)
    )
    assert abs(pair.turn_deg) > 4
    assert upright > 0.8 > 0.6 > askew


def test_the_training_scores_are_plain_correlations():
    network, target, search = SiamFcNetwork(), torch.randn(2, 128, 6, 6), torch.randn(2, 3, 128, 22, 22)
    plain = SCORE_GAIN * torch.conv2d(search[1, 2], target[1:])[0] + network.bias
    assert torch.allclose(siamfc.scores_by_turn(network, target, search)[1, 2], plain, atol=1e-5)


def test_the_pose_loss_wants_the_peak_at_the_true_turn_and_place():
    def loss(turn, row, column):
        scores = torch.zeros(1, 3, 17, 17)
        scores[0, turn, row, column] = 2
        return siamfc.pose_loss(scores, torch.tensor([16.0, -8]).expand(1, 3, 2), torch.tensor([[-3.0, 0, 3]]))

    assert loss(1, 7, 10) < min(loss(0, 7, 10), loss(1, 10, 7), loss(1, 7, 9))
