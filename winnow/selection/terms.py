"""A pool's words and word pairs: the classifier's sparse features, and the phrases that people are asked about."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from statistics import median

import numpy as np
import regex
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from winnow.core.text import count_tokens, digest, is_unspaced, words
from winnow.core.types import Array, Document, Label

_SHORT_TEXT = 100  # tokens
_MOST_TERMS = 60_000
_MOST_TOKENS = 3_000_000  # that are counted; a larger pool is sampled
_MARKUP_OR_PUNCTUATION = regex.compile(r"</?\w[^<>]{0,80}>|&#?\w{2,6};|[^\w\s'’-]")


def are_short(texts: Sequence[str]) -> bool:
    return median([*map(count_tokens, texts)] or [0]) <= _SHORT_TEXT


def terms_of(text: str) -> list[str]:
    """Words, and pairs of neighbours with no punctuation or markup between them."""
    terms: list[str] = []
    for clause in _MARKUP_OR_PUNCTUATION.split(text):
        parts = words(clause)
        terms += parts
        if clause.isascii():
            terms += map(" ".join, pairwise(parts))
        else:
            terms += [("" if all(map(is_unspaced, pair)) else " ").join(pair) for pair in pairwise(parts)]
    return terms


class Terms:
    """A vocabulary with its inverse document frequencies."""

    def __init__(self, names: Sequence[str], idf: Array) -> None:
        self.names, self.idf = names, idf
        self.number = {name: number for number, name in enumerate(names)}

    def weights(self, texts: Sequence[str]) -> sparse.csr_matrix:
        """One unit-length tf-idf row a text, however long it is."""
        counts = CountVectorizer(analyzer=terms_of, vocabulary=self.number, dtype=np.float32).transform(texts)
        return self._weighted(counts)

    def _weighted(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        counts.data = (1 + np.log(counts.data)) * self.idf[counts.indices]
        return normalize(counts) if counts.shape[0] else counts


class PoolTerms(Terms):
    """The terms of a bounded sample of a pool, with that sample's rows."""

    def __init__(self, texts: Sequence[str], most: int | None = _MOST_TERMS) -> None:
        # The empty term keeps a pool of pure punctuation from having no vocabulary.
        counter = CountVectorizer(analyzer=lambda text: terms_of(text) or [""], dtype=np.float32)
        counts = counter.fit_transform(texts or [""])[: len(texts)]
        spread = counts.getnnz(axis=0)
        kept = np.argsort(-spread, kind="stable")[:most]
        self.texts, self.spread = texts, spread[kept]  # commonest first
        # Function words carry much of a short text ("who", "how many"). In long ones, self-training
        # would learn style and length from them.
        floor = 3 if are_short(texts) else 0.1
        idf = (floor + np.log((1 + len(texts)) / (1 + self.spread))).astype(np.float32)
        super().__init__(counter.get_feature_names_out()[kept].tolist(), idf)
        counts = counts[:, kept]
        # How much more often than by chance a text that holds a term holds it again.
        again = (np.bincount(counts.indices[counts.data > 1], minlength=len(kept)) + 0.3) / (self.spread + 3)
        self.burstiness = (again - 0.7 * self.spread / max(len(texts), 1)).clip(0).astype(np.float32)
        self.matrix = self._weighted(counts)
        self._row_of = {text: row for row, text in enumerate(texts)}
        self._outside = lru_cache(maxsize=2)(super().weights)  # a test set comes again each round

    def weights(self, texts: Sequence[str]) -> sparse.csr_matrix:
        new = [text for text in texts if text not in self._row_of]
        if not new:
            return self.matrix[[self._row_of[text] for text in texts]]
        row_of = self._row_of | {text: row for row, text in enumerate(new, len(self.texts))}
        return sparse.vstack([self.matrix, self._outside(tuple(new))], format="csr")[[row_of[text] for text in texts]]


def pool_terms(texts: Sequence[str]) -> PoolTerms:
    """Counted once for as long as the pool's texts stay the same, whichever of them are labelled."""
    shuffled = sorted(set(texts), key=digest)
    size = int(np.searchsorted(np.cumsum([count_tokens(text) for text in shuffled]), _MOST_TOKENS)) + 1
    return _counted(tuple(shuffled[:size]))


def project_terms(labels: Sequence[Label], pool: Sequence[Document]) -> PoolTerms:
    """The classifier, the teachers and the choice of phrases all ask so, and share one count."""
    return pool_terms([*(label.text for label in labels), *(document.text for document in pool)])


_counted = lru_cache(maxsize=2)(PoolTerms)
