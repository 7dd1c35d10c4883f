"""Grouping sequences of similar length, so that little work goes into padding."""

from collections.abc import Sequence

import numpy as np

from winnow.core.types import Array


def by_length(lengths: Sequence[int], budget: int, rng: np.random.Generator | None = None) -> list[Array]:
    """Batches of indices whose padded size stays within `budget`. With `rng`, mixed afresh for an epoch."""
    sizes = np.asarray(lengths)
    keys = sizes if rng is None else sizes * np.exp(rng.normal(0, 0.15, len(sizes)))
    order = np.argsort(keys, kind="stable")
    batches, first, longest = [], 0, 0
    for position, size in enumerate(sizes[order].tolist()):
        longest = max(longest, size)
        if position > first and longest * (position + 1 - first) > budget:
            batches.append(order[first:position])
            first, longest = position, size
    if len(order):
        batches.append(order[first:])
    return batches if rng is None else [batches[index] for index in rng.permutation(len(batches))]


def padding_mask(lengths: Array) -> Array:
    """True where a batch of these lengths holds a token; shape (batch, longest)."""
    return np.arange(lengths.max()) < lengths[:, None]
