"""Each quick routine against the plain one that it stands in for."""

import numpy as np
import pytest
import torch
from scipy import interpolate, ndimage
from skimage.feature import local_binary_pattern

from analysis.imaging.resampling import coarsened, grid_points, sample, upright
from analysis.imaging.volume import Volume
from analysis.scoliosis import frozen_unet
from analysis.scoliosis.column_network import ColumnNetwork
from analysis.scoliosis.endplates import EDGE_BLUR, STEP, falls
from analysis.scoliosis.features import uniform_patterns
from analysis.scoliosis.splines import monotone_spline, smoothing_spline
from analysis.weights import load_network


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


def test_the_smoothing_spline_is_scipys(rng):
    knots, points, at = np.linspace(0, 300, 101), rng.normal(0, 5, (101, 3)), rng.uniform(0, 300, 50)
    ours, theirs = smoothing_spline(knots, points, 2000), interpolate.make_smoothing_spline(knots, points, lam=2000)
    assert ours(at) == pytest.approx(theirs(at), abs=1e-6)
    assert ours.slopes == pytest.approx(theirs(knots, 1), abs=1e-6)


@pytest.mark.parametrize("count", [2, 3, 12])
def test_the_monotone_spline_is_scipys(count, rng):
    knots, points = rng.uniform(1, 9, count).cumsum(), rng.integers(-4, 5, (count, 30)).astype(float)
    at = np.linspace(knots[0], knots[-1], 60)
    assert monotone_spline(knots, points)(at) == pytest.approx(interpolate.PchipInterpolator(knots, points)(at))


def test_the_patterns_are_scikit_images(rng):
    pixels = rng.integers(0, 256, (200, 44), np.uint8)
    assert (uniform_patterns(pixels) == local_binary_pattern(pixels, 8, 1, "uniform")).mean() > 0.999


def test_the_fall_is_a_gaussian_derivative(rng):
    hu = rng.uniform(0, 800, (3, 4, 101)).astype(np.float32)[..., ::-1]
    assert falls(hu) == pytest.approx(-ndimage.gaussian_filter1d(hu, EDGE_BLUR / STEP, order=1), abs=1e-3)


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
    assert coarsened(Volume(hu, np.diag([0.3, 0.4, 0.6, 1])), 1.2).hu == pytest.approx(means)
