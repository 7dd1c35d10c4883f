"""Greedy choices of rows that span a large volume."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, sparse
from sklearn.utils.extmath import randomized_svd

from winnow.core.types import Array

_RANK_FLOOR = 1e-7  # of the largest singular value


def greedy_rows(matrix: Array, count: int) -> Array:
    """Pivoted QR: each row adds the most volume to those before it."""
    return linalg.qr(matrix.T, mode="r", pivoting=True)[1][:count]


def greedy_volume(rows: Array, ridge: float, worth: Array, taken: Sequence[int], count: int) -> list[int]:
    """Add `count` rows to those `taken`, each time the one that multiplies the volume most, weighted by its worth.

    The volume is that of rows @ rows.T + ridge * I, so it keeps growing past the rank. The columns
    of `worth` take turns.
    """
    spare = (rows**2).sum(axis=1) + ridge  # each row's squared distance from the span of those chosen
    unexplained = np.eye(rows.shape[1])
    chosen = list(taken)
    for step in range(min(len(taken) + count, len(rows))):
        if step >= len(taken):
            gain = np.sqrt(np.maximum(spare, 0)) * worth[:, step % worth.shape[1]]
            gain[chosen] = -1
            chosen.append(int(gain.argmax()))
        direction = unexplained @ rows[chosen[step]] / np.sqrt(spare[chosen[step]])
        spare = spare - (rows @ direction.astype(rows.dtype)) ** 2
        unexplained -= np.outer(direction, direction)
    return chosen[len(taken) :]


def truncated_svd(matrix: sparse.spmatrix | Array, rank: int, seed: int = 0) -> tuple[Array, Array]:
    """Left singular vectors and their values, without those that are zero."""
    left, values, _ = randomized_svd(matrix, min(rank, *matrix.shape), n_iter=3, random_state=seed)
    kept = values > _RANK_FLOOR * values[0]
    return left[:, kept], values[kept]
