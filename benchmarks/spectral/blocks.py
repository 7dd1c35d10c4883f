"""Sub-blocks of locally maximal volume (Quattoni and Carreras 2021, section 3.1)."""

import numpy as np
from scipy import linalg, sparse

from winnow.core.types import Array
from winnow.selection.maxvolume import greedy_rows, truncated_svd

TOLERANCE = 1.01  # a swap must raise the volume by more than this factor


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
