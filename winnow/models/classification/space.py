"""The features that a classifier learns on. The pool shapes them, and they are linear in those that it stores."""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy

import numpy as np

from winnow.core.types import Array, WinnowError
from winnow.models.classification.landscape import landscape_of
from winnow.models.classification.rows import Rows
from winnow.models.encoders.frozen import SentenceEncoder
from winnow.selection.phrases import judgeable
from winnow.selection.terms import PoolTerms, Terms

_STORED_TERM_SCALE = 0.85  # beside an embedding
_MAPPED_TEXTS = 4000
_EMBEDDED_TERMS = 3000
_EMBEDDING_SHARE, _BIAS = 0.6, 0.05  # of a row's squared length


def stored_rows(terms: Terms, encoder: SentenceEncoder | None, texts: Sequence[str]) -> Rows:
    """What stored weights apply to: the terms, the embedding if there is an encoder, and 1 for the bias."""
    ones = np.ones((len(texts), 1), np.float32)
    if encoder is None:
        return Rows(terms.weights(texts), ones)
    return Rows(_STORED_TERM_SCALE * terms.weights(texts), np.hstack([encoder.embed(texts), ones]))


class Space:
    """A text's tf-idf terms beside its embedding. Unless it `embeds` whole texts, that is the sum of the terms'."""

    def __init__(self, terms: PoolTerms, encoder: SentenceEncoder, embeds: bool) -> None:
        self.terms, self._encoder, self.embeds = terms, encoder, embeds
        waiting = set(encoder.missing(terms.texts)) if embeds else set()
        self.readable = [text for text in terms.texts if text not in waiting]
        self.texts = self.readable[:_MAPPED_TEXTS]
        self._embedded, self._vectors = np.zeros(0, int), np.zeros((0, 1), np.float32)
        if not embeds and len(common := judgeable(terms, _EMBEDDED_TERMS)):
            with suppress(WinnowError):  # long texts need no download
                vectors = encoder.embed([terms.names[number] for number in common.tolist()])
                self._embedded, self._vectors = common, vectors - vectors.mean(axis=0)
        self.pool = self.stored_rows(self.texts)
        self.landscape = landscape_of(self.pool.dense[:, :-1] if embeds else self._embeddings(self.texts))
        self.has_meanings = embeds or bool(len(self._embedded))
        self._share = _EMBEDDING_SHARE * self.has_meanings

    def with_embedding_share(self, share: float) -> "Space":
        other = copy(self)
        other._share = share
        return other

    def stored_rows(self, texts: Sequence[str]) -> Rows:
        return stored_rows(self.terms, self._encoder if self.embeds else None, texts)

    def meanings(self, names: Sequence[str]) -> Array:
        return self._encoder.embed(names)

    def rows(self, texts: Sequence[str]) -> Rows:
        """To learn on."""
        points = self.landscape.centred(self._embeddings(texts)) @ self.landscape.smoothing
        dense = np.hstack([self._dense_scale * points, np.full((len(texts), 1), np.sqrt(_BIAS))], dtype=np.float32)
        return Rows(self._term_scale * self.terms.weights(texts), dense)

    def from_rows(self, weights: Array) -> Array:
        """Weights for `rows`, as they are stored."""
        count = len(self.terms.names)
        stored = self.from_points(self._dense_scale * self.landscape.smoothing @ weights[count:-1])
        stored[:count] += weights[:count] * (self._term_scale / (_STORED_TERM_SCALE if self.embeds else 1))
        stored[-1] += np.sqrt(_BIAS) * weights[-1]
        return stored

    def from_points(self, weights: Array) -> Array:
        """Weights for the landscape's points, as they are stored."""
        count, scaled = len(self.terms.names), self.landscape.scale * weights
        stored = np.zeros((count + len(weights) * self.embeds + 1, weights.shape[1]), np.float32)
        if self.embeds:
            stored[count:-1] = scaled
        else:
            stored[self._embedded] = self._vectors @ scaled
        stored[-1] = -self.landscape.centre @ scaled
        return stored

    @property
    def _term_scale(self) -> float:
        return float(np.sqrt(1 - self._share))

    @property
    def _dense_scale(self) -> float:
        return float(np.sqrt(self._share))

    def _embeddings(self, texts: Sequence[str]) -> Array:
        if self.embeds:
            return self._encoder.embed(texts)
        return self.terms.weights(texts)[:, self._embedded] @ self._vectors
