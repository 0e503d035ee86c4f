"""Many block-tridiagonal systems at once, by cyclic reduction. SciPy takes longer to import than these to solve."""

import numpy as np


def solve_tridiagonal(diagonal: np.ndarray, upper: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve symmetric, positive definite systems.

    `diagonal` and `upper` are (blocks, ..., side, side), and `right` is (blocks, ..., side, columns). `upper[n]` joins
    block n to the next, so the last one is zero.
    """
    count = len(diagonal)
    if count == 1:
        return np.linalg.solve(diagonal, right)
    if count % 2:
        diagonal, upper, right = (np.concatenate([one, np.zeros_like(one[:1])]) for one in (diagonal, upper, right))
        diagonal[-1] = np.eye(diagonal.shape[-1])
    # The odd blocks are eliminated, which leaves a system of the even ones.
    into = upper[0::2]
    onward = upper[1::2]
    inverse = np.linalg.inv(diagonal[1::2])
    before = into @ inverse
    after = onward.mT @ inverse
    reduced = diagonal[0::2] - before @ into.mT
    pull = right[0::2] - before @ right[1::2]
    reduced[1:] -= (after @ onward)[:-1]
    pull[1:] -= (after @ right[1::2])[:-1]
    even = solve_tridiagonal(reduced, -before @ onward, pull)
    solution = np.repeat(even, 2, axis=0)
    solution[1::2] = inverse @ right[1::2] - before.mT @ even
    solution[1:-1:2] -= after.mT[:-1] @ even[1:]
    return solution[:count]
