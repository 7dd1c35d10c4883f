"""Holding back near-copies, as logs and tickets have them, before they can fill a shortlist."""

import re
from collections.abc import Sequence
from itertools import islice

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import FeatureHasher

from winnow.core.text import words
from winnow.core.types import Array

# One word changed in a sentence of seven stays above this; two changed in ten fall below.
_NEAR_COPY = 0.6
_LONG_TEXT = 60
_BLOCK = 384
_DIGITS = re.compile(r"\d+")


def distinct_first(texts: Sequence[str], wanted: int) -> tuple[list[int], list[int]]:
    """The indices that `with_copies` keeps, and all the others, both in their old order."""
    kept = list(with_copies(texts, wanted))
    return kept, np.delete(np.arange(len(texts)), kept).tolist()


def with_copies(texts: Sequence[str], wanted: int) -> dict[int, list[int]]:
    """Walk `texts` until `wanted` are kept. Each kept index, with the near-copies of it that were passed over."""
    copies: dict[int, list[int]] = {}
    kept_rows = _shingles([""])[:0]
    for first in range(0, len(texts), _BLOCK):
        if len(copies) >= wanted:
            break
        rows, earlier = _shingles(texts[first : first + _BLOCK]), np.array([*copies, -1])
        like_earlier = np.pad(_overlap(rows, kept_rows) >= _NEAR_COPY, ((0, 0), (0, 1)), constant_values=True)
        original = earlier[like_earlier.argmax(axis=1)]
        alike, fresh = _overlap(rows, rows) >= _NEAR_COPY, []
        for row in range(len(original)):
            if original[row] < 0:
                fresh.append(row)
                copies[first + row] = []
                original[alike[row] & (original < 0)] = first + row
            else:
                copies[int(original[row])].append(first + row)
        kept_rows = sparse.vstack([kept_rows, rows[fresh]], format="csr")
    return dict(islice(copies.items(), wanted))


def alike_any(texts: Sequence[str], others: Sequence[str]) -> list[int]:
    """The indices of the `texts` that are near-copies of one of the `others`."""
    if not texts or not others:
        return []
    return np.flatnonzero((_overlap(_shingles(texts), _shingles(others)) >= _NEAR_COPY).any(axis=1)).tolist()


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
