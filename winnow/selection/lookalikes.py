"""Holding back near-copies, as logs and tickets have them, before they can fill a shortlist."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import FeatureHasher

from winnow.core import Array
from winnow.text import words

# One word changed in a sentence of seven stays above this; two changed in ten fall below.
_NEAR_COPY = 0.6
_LONG_TEXT = 60
_BLOCK = 512
_DIGITS = re.compile(r"\d+")


def distinct_first(texts: Sequence[str], wanted: int) -> tuple[list[int], list[int]]:
    """Walk `texts` until `wanted` are kept, passing over near-copies of a kept one.

    Returns the indices kept, and all the others, both in their old order.
    """
    kept: list[int] = []
    kept_rows = _shingles([""])[:0]
    for first in range(0, len(texts), _BLOCK):
        if len(kept) >= wanted:
            break
        rows = _shingles(texts[first : first + _BLOCK])
        copied: Array = np.any(_overlap(rows, kept_rows) >= _NEAR_COPY, axis=1)
        alike = _overlap(rows, rows) >= _NEAR_COPY
        fresh = []
        for row in range(len(copied)):
            if not copied[row]:
                fresh.append(row)
                copied |= alike[row]
        kept += [first + row for row in fresh]
        kept_rows = sparse.vstack([kept_rows, rows[fresh]], format="csr")
    kept = kept[:wanted]
    return kept, np.delete(np.arange(len(texts)), kept).tolist()


def _shingles(texts: Sequence[str]) -> sparse.csr_matrix:
    return FeatureHasher(2**20, input_type="string", alternate_sign=False).transform(map(_pieces, texts)).sign()


def _pieces(text: str) -> list[str]:
    """Words and word pairs, all numbers counting as one word. Long texts share those by chance, so they use triples."""
    parts = words(_DIGITS.sub("0", text))
    if len(parts) > _LONG_TEXT:
        return [" ".join(triple) for triple in zip(parts, parts[1:], parts[2:], strict=False)]
    return parts + [f"{left} {right}" for left, right in zip(["", *parts], [*parts, ""], strict=True)]


def _overlap(first: sparse.csr_matrix, second: sparse.csr_matrix) -> Array:
    """Jaccard's index between each pair of rows."""
    shared = (first @ second.T).toarray()
    return shared / (first.getnnz(axis=1)[:, None] + second.getnnz(axis=1) - shared)
