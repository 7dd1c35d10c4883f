"""A sample of the pool as a matrix of candidate phrases by contexts, in the encoder's view."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from winnow.core.text import Split, token_offsets
from winnow.core.types import Array, Document
from winnow.teachers.span_phrases.candidates import Candidates

SURVEYED_TOKENS = 60_000


class Mention(NamedTuple):
    document: Document
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.document.text[self.start : self.end]


class Survey:
    def __init__(self, documents: Sequence[Document], split: Split, encode: Callable[[Sequence[str]], list[Array]]):
        texts = [document.text for document in documents]
        candidates, rows, capitals = Candidates(texts, split), [], []
        self.documents, self.mentions = documents, list[Mention]()
        for document, features in zip(documents, encode(texts), strict=True):
            offsets = token_offsets(document.text, split).tolist()
            for first, stop, is_name in candidates.within(document.text):
                self.mentions.append(Mention(document, offsets[first][0], offsets[stop - 1][1]))
                rows.append(features[first:stop].mean(axis=0, dtype=np.float32))
                capitals.append(is_name)
        keys = [m.text if is_name else m.text.lower() for m, is_name in zip(self.mentions, capitals, strict=True)]
        self.number = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        self.phrase_of = np.array([self.number[key] for key in keys], dtype=np.int64)  # by mention
        self.counts = np.bincount(self.phrase_of)
        if not rows:
            return
        vectors = np.stack(rows)
        vectors -= vectors.mean(axis=0)
        vectors /= vectors.std(axis=0) + 1e-3
        self.mention_vectors = normalize(vectors, copy=False)
        members = sparse.csr_matrix((np.ones(len(keys), np.float32), (self.phrase_of, np.arange(len(keys)))))
        self.vectors = normalize(members @ self.mention_vectors)
        self.is_name = members @ np.array(capitals) > 0
