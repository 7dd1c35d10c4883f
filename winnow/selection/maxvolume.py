"""Rows, and sub-blocks, of locally maximal volume (Quattoni and Carreras 2021, section 3.1)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import linalg, sparse
from sklearn.utils.extmath import randomized_svd

from winnow.core.types import Array

TOLERANCE = 1.01  # a swap must raise the volume by more than this factor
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


def max_volume_rows(tall: Array, start: Array | None = None) -> Array:
    """As many rows of `tall` as it has columns, such that no single swap raises |det| by more than the tolerance.

    Writing every row in terms of the chosen ones gives, by Cramer's rule, the factor by which each
    swap would multiply the determinant.
    """
    rows = np.array(greedy_rows(tall, tall.shape[1]) if start is None else start)
    factors = np.asfortranarray(np.linalg.solve(tall[rows].T.astype(np.float64), tall.T).T)
    while factors.size:
        place, row = divmod(int(linalg.blas.idamax(factors.ravel(order="F"))), len(factors))
        gain = factors[row, place]
        if abs(gain) <= TOLERANCE:
            break
        change = factors[row].copy()
        change[place] -= 1
        factors = linalg.blas.dger(-1 / gain, factors[:, place].copy(), change, a=factors, overwrite_a=True)
        rows[place] = row
    return rows


def max_volume_block(matrix: sparse.csr_matrix, size: int) -> tuple[Array, Array]:
    """The rows and columns of a square sub-block that no swap of one row, or of one column, improves.

    It is smaller than `size` if the matrix's rank is. Only `size` rows or columns are ever dense.
    """
    left, _ = truncated_svd(matrix, size)
    rows = greedy_rows(left, left.shape[1])
    columns = greedy_rows(matrix[rows].T.toarray(), len(rows))
    transposed = matrix.T.tocsr()
    while True:
        new_rows = _swapped(transposed[columns], rows)
        new_columns = _swapped(matrix[new_rows], columns)
        if np.array_equal(new_rows, rows) and np.array_equal(new_columns, columns):
            return rows, columns
        rows, columns = new_rows, new_columns


def _swapped(wide: sparse.csr_matrix, chosen: Array) -> Array:
    """Improve a choice of columns of `wide`, leaving its empty ones out of the work."""
    filled = np.unique(wide.indices)
    return filled[max_volume_rows(wide[:, filled].T.toarray(), np.searchsorted(filled, chosen))]


def truncated_svd(matrix: sparse.spmatrix | Array, rank: int, seed: int = 0) -> tuple[Array, Array]:
    """Left singular vectors and their values, without those that are zero."""
    left, values, _ = randomized_svd(matrix, min(rank, *matrix.shape), n_iter=3, random_state=seed)
    kept = values > _RANK_FLOOR * values[0]
    return left[:, kept], values[kept]
