"""Texts' features as a matrix with a sparse part and a dense one, which one sparse matrix would multiply slowly."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from winnow.core.types import Array

_FOLDED = 1024


def folded(terms: sparse.csr_matrix) -> Array:
    """Terms share columns, with signs that keep the inner products about as they are."""
    signed = terms.data * (1 - 2 * (terms.indices // _FOLDED % 2)).astype(np.float32)
    return sparse.csr_matrix((signed, terms.indices % _FOLDED, terms.indptr), (terms.shape[0], _FOLDED)).toarray()


@dataclass(frozen=True)
class Rows:
    terms: sparse.csr_matrix
    dense: Array

    def __len__(self) -> int:
        return len(self.dense)

    def __matmul__(self, weights: Array) -> Array:
        return self.terms @ weights[: self.terms.shape[1]] + self.dense @ weights[self.terms.shape[1] :]

    @property
    def width(self) -> int:
        return self.terms.shape[1] + self.dense.shape[1]

    def summed(self, shares: Array) -> Array:
        """The rows added up, once for each column of `shares`; shape (width, columns)."""
        return np.vstack([self.terms.T @ shares, self.dense.T @ shares])

    def squared_lengths(self) -> Array:
        return np.asarray(self.terms.multiply(self.terms).sum(axis=1)).ravel() + (self.dense**2).sum(axis=1)

    def without_unused(self) -> tuple[Rows, Array]:
        """Without the terms that no row has, and the columns that are left."""
        used = np.flatnonzero(self.terms.getnnz(axis=0))
        return Rows(self.terms[:, used], self.dense), np.r_[used, self.terms.shape[1] : self.width]
