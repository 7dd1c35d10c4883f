"""Texts whose words and word pairs are common in the pool, but seldom labelled (after Eck et al. 2005)."""

from __future__ import annotations

import heapq
from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from winnow.core import Array
from winnow.selection.terms import terms_of

_DECAY = 0.5  # what a term is still worth after each labelled text that holds it


def new_words_first(texts: Sequence[str], labelled: Sequence[str], costs: Array, count: int) -> list[int]:
    """The indices of `count` texts, each the best for its cost given those before it."""
    counter = CountVectorizer(analyzer=lambda text: terms_of(text) or [""], binary=True)
    holds = counter.fit_transform(texts)
    # A term that only its own text holds is of no use to the rest of the pool.
    worth = np.log(holds.getnnz(axis=0)) * _DECAY ** counter.transform(labelled).getnnz(axis=0)
    waiting = [(-gain, index) for index, gain in enumerate(holds @ worth / costs)]
    heapq.heapify(waiting)
    chosen: list[int] = []
    while waiting and len(chosen) < count:
        _, index = heapq.heappop(waiting)
        terms = holds.indices[holds.indptr[index] : holds.indptr[index + 1]]
        gain = worth[terms].sum() / costs[index]
        if waiting and gain < -waiting[0][0]:  # gains only fall, so one that still leads is the best
            heapq.heappush(waiting, (-gain, index))
        else:
            chosen.append(index)
            worth[terms] *= _DECAY
    return chosen
