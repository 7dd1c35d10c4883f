"""A sample of the pool as a matrix of candidate phrases by contexts, in the encoder's view."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from winnow.core.text import Split, json_digest
from winnow.core.types import Array
from winnow.teachers.span_phrases.words import Words, numbered

Encode: TypeAlias = Callable[[Sequence[str]], list[Array]]  # a row a token

SURVEYED_TOKENS, SURVEYED_TEXTS = 50_000, 4000
_RANK, _FITTED_ROWS = 128, 6000
_SHARPENING = 0.3  # the strong directions tell kinds of things apart, and the weak ones single words
_OWN, _OF_TYPE, _OF_PHRASE = 0.5, 0.25, 0.25  # in a word's vector

_last: dict[str, "Survey"] = {}  # a round's checks and the next wave survey the same texts


def surveyed(texts: Sequence[str], split: Split, encode: Encode) -> "Survey":
    name = json_digest([texts, split, [rows[:1].tolist() for rows in encode(texts[:3])]])
    if (survey := _last.get(name)) is None:
        _last.clear()
        _last[name] = survey = Survey(texts, split, encode)
    return survey


def key_of(phrase: str) -> tuple[str, bool]:
    """Paris and PARIS are one phrase, but not Turkey and turkey."""
    return " ".join(phrase.lower().split()), phrase[:1].isupper()


class Survey:
    """A mention is a run of words that are more likely bound than not. A phrase is all that are spelled alike.

    One without `phrases` has nothing else.
    """

    def __init__(self, texts: Sequence[str], split: Split, encode: Encode) -> None:
        self.texts, self.words, self.phrases = texts, Words(texts, split), list[str]()
        if not len((words := self.words).token):
            return
        own = self._reduced(np.concatenate([rows for rows in encode(texts) if len(rows)])[words.token])
        self.bonds = words.bonds(normalize(own))
        self.first = np.flatnonzero(self.bonds <= 0)  # by mention, its first word and its last
        self.last = np.r_[self.first[1:], len(own)] - 1
        self.mention_of = np.cumsum(self.bonds <= 0) - 1  # by word
        written = [*map(self._written, self.first.tolist(), self.last.tolist())]
        self.phrase_of = numbered([*map(key_of, written)])  # by mention
        self.counts = np.bincount(self.phrase_of)
        own = normalize(own * self._weights)
        mentions = _means(self.mention_of, own)
        self.vectors = normalize(_means(self.phrase_of, mentions))
        self.capitals = _means(self.phrase_of, _means(self.mention_of, words.is_name.astype(np.float32)))
        of_type, of_phrase = normalize(_means(words.type, own)), self.vectors[self.phrase_of[self.mention_of]]
        self.word_vectors = normalize(_OWN * own + _OF_TYPE * of_type[words.type] + _OF_PHRASE * of_phrase)
        # A phrase is shown by a mention that is typical of it, and is probably cut in the right places.
        rightly = -np.logaddexp(0, -np.abs(np.r_[self.bonds, self.bonds[0]]))
        wholeness = np.exp(np.add.reduceat(rightly[:-1], self.first) + rightly[self.last + 1])
        typical = np.einsum("ij,ij->i", normalize(mentions), self.vectors[self.phrase_of])
        self.shown = np.lexsort((typical * wholeness, self.phrase_of))[np.cumsum(self.counts) - 1]
        self.wholeness = wholeness[self.shown]
        self.phrases = [written[mention] for mention in self.shown.tolist()]
        self.number = {key_of(phrase): number for number, phrase in enumerate(self.phrases)}

    def place(self, first: int, last: int) -> tuple[int, int, int]:
        """Of a run of words: the number of its text, its start and its end."""
        return int(self.words.text[first]), int(self.words.start[first]), int(self.words.end[last])

    def vector_of(self, rows: Array) -> Array:
        """For a phrase that the sample lacks, from its own features."""
        projected = normalize((rows.astype(np.float32) - self._mean) / self._spread) @ self._basis
        return normalize(normalize(projected * self._weights).mean(axis=0, keepdims=True))[0]

    def _written(self, first: int, last: int) -> str:
        text, start, end = self.place(first, last)
        phrase = " ".join(self.texts[text][start:end].split())
        return phrase.lower() if phrase[0].isupper() and not self.words.is_name[first] else phrase

    def _reduced(self, features: Array) -> Array:
        sample = features[:: 1 + len(features) // _FITTED_ROWS].astype(np.float32)
        self._mean, self._spread = sample.mean(axis=0), sample.std(axis=0) + 1e-2

        def standard(rows: Array) -> Array:
            return normalize((rows - self._mean) / self._spread, copy=False)

        _, values, basis = randomized_svd(standard(sample), min(_RANK, *sample.shape), n_iter=2, random_state=0)
        self._basis, self._weights = basis.T, values**_SHARPENING
        parts = np.split(features, range(_FITTED_ROWS, len(features), _FITTED_ROWS))
        return np.concatenate([standard(part) @ self._basis for part in parts])


def _means(group_of: Array, rows: Array) -> Array:
    shares = (1 / np.bincount(group_of)[group_of]).astype(np.float32)
    return sparse.csr_matrix((shares, (group_of, np.arange(len(group_of))))) @ rows
