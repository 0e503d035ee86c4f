import threading
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import torch

from analysis.tracking.siamese.blocks import BLOCK, block_products
from analysis.tracking.siamese.tridiagonal import solve_tridiagonal
from analysis.tracking.siamese.workers import workers


@pytest.mark.parametrize(("count", "side"), [(1, 2), (2, 1), (13, 1), (8, 3), (11, 4)])
def test_cyclic_reduction_agrees_with_a_dense_solver(count, side):
    rng = np.random.default_rng(0)
    blocks = np.arange(count * side) // side
    dense = rng.uniform(-1, 1, (count * side, count * side)) * (np.abs(blocks - blocks[:, None]) <= 1)
    dense = dense + dense.T + 6 * side * np.eye(count * side)
    tiles = np.pad(dense, ((0, 0), (0, side))).reshape(count, side, count + 1, side)
    each, right = np.arange(count), rng.normal(size=(count, side, 2))
    solution = solve_tridiagonal(tiles[each, :, each], tiles[each, :, each + 1], right)
    assert solution.reshape(-1, 2) == pytest.approx(np.linalg.solve(dense, right.reshape(-1, 2)))


def test_block_products_sum_each_square():
    first, second = np.random.default_rng(0).normal(size=(2, 2 * BLOCK, 3 * BLOCK))
    assert block_products(first, second) == pytest.approx((first * second).reshape(2, BLOCK, 3, BLOCK).sum(axis=(1, 3)))


def test_a_one_thread_worker_starts_no_other(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    with workers() as each:
        assert set(each(lambda _: threading.get_ident(), range(8))) == {threading.get_ident()}


def test_opencv_gets_its_threads_back_when_overlapping_tracks_end():
    before, first = cv2.getNumThreads(), workers()
    with ThreadPoolExecutor(1) as other:
        other.submit(first.__enter__).result()
        with workers():
            other.submit(first.__exit__, None, None, None).result()
            assert cv2.getNumThreads() == 1
    assert cv2.getNumThreads() == before


def test_other_threads_keep_torchs_threads_meanwhile():
    before = torch.get_num_threads()
    with workers(), ThreadPoolExecutor(1) as other:
        assert other.submit(torch.get_num_threads).result() == before
        assert torch.get_num_threads() == 1
