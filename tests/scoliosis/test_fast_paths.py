"""Each quick routine against the plain one that it stands in for."""

import numpy as np
import pytest
import torch

from analysis.imaging.resampling import coarsened, grid_points, sample, upright
from analysis.imaging.volume import Volume
from analysis.networks import frozen_unet
from analysis.networks.shipped import load_network
from analysis.scoliosis.detection.column_network import ColumnNetwork


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("slab_voxels", [1, 10**6])
def test_the_frozen_network_gives_the_trained_ones_features(slab_voxels, cpu, rng, monkeypatch):
    monkeypatch.setattr(frozen_unet, "SLAB_VOXELS", slab_voxels)
    network = load_network(ColumnNetwork(), "column", cpu)
    channels = torch.from_numpy(rng.standard_normal((2, 2, 56, 16, 24), np.float32))
    fine, coarse = network.features(channels)
    frozen = frozen_unet.frozen_features(network, channels, network.places)
    torch.testing.assert_close(frozen, (network.places(fine), coarse), atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1]])
def test_a_square_scan_is_set_upright_as_sampling_would(order, rng):
    affine = np.diag([0.7, -1.4, 4.0, 1.0])[[*order, 3]]
    volume = Volume(rng.integers(-1000, 1000, (11, 21, 43)).astype(np.int16), affine)
    result = upright(volume, 3.0)
    sampled = sample(coarsened(volume, 3.0), grid_points(result.affine, result.hu.shape))
    assert result.hu == pytest.approx(sampled, abs=0.05)


def test_coarsening_averages_whole_blocks(rng):
    hu = rng.integers(-1000, 1000, (5, 7, 9)).astype(np.int16)
    means = hu[:4, :6, :8].reshape(2, 2, 2, 3, 2, 4).mean(axis=(1, 3, 5))
    assert coarsened(Volume(hu, np.diag([0.3, 0.4, 0.6, 1])), 1.2).hu == pytest.approx(means, abs=0.5)
