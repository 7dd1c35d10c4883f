"""Choosing phrases that a person can judge, that span the pool, and that are likely to tell classes apart."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np
import regex
from scipy import sparse
from scipy.special import expit
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.preprocessing import normalize

from winnow.core import Array
from winnow.selection.maxvolume import greedy_volume, truncated_svd
from winnow.selection.terms import PoolTerms
from winnow.text import is_unspaced

WAVE = 100  # phrases that are asked before the answers guide the next ones
CANDIDATES = 5000
_RANK = 100
_OWN_SHARE = 0.3  # of a phrase's squared length that no other phrase can stand in for
_FUNCTION_WORD_SHARE = 0.4  # in any language, a word in this many of the texts says little
_NEGATIONS = frozenset({"not", "no", "never"})
_CONTEXT_CHARACTERS = 40


def judgeable(terms: PoolTerms, most: int = CANDIDATES) -> Array:
    """The commonest terms that occur twice, hold no number, and neither start nor end with a function word."""
    everywhere = terms.spread > max(_FUNCTION_WORD_SHARE * len(terms.texts), 200)
    vague = ENGLISH_STOP_WORDS | {terms.names[number] for number in np.flatnonzero(everywhere)}

    def is_content(word: str) -> bool:
        shortest = 2 if word and is_unspaced(word[0]) else 3
        return len(word) >= shortest and word not in vague and not regex.search(r"[\d'’]", word)

    def is_phrase(name: str) -> bool:
        first, *rest = name.split(" ")
        return all(map(is_content, rest)) and (is_content(first) or (bool(rest) and first in _NEGATIONS))

    found = [number for number in np.flatnonzero(terms.spread > 1) if is_phrase(terms.names[number])]
    return np.array(found[:most], dtype=np.int64)


def name_affinity(phrases: Array, names: Array) -> Array:
    """How much nearer each phrase's embedding is to each class's name than to the other names; in deviations."""
    cosines = phrases @ names.T
    contrast = cosines - cosines.mean(axis=1, keepdims=True)
    return (contrast - contrast.mean(axis=0)) / np.maximum(contrast.std(axis=0), 1e-6)


def predicted_skew(presence: sparse.csr_matrix, predicted: Array) -> Array:
    """The chance that a person ticks each class for each phrase, judged by the classes predicted for its texts.

    `presence` is (texts, phrases) and `predicted` is (texts, classes).
    """
    classes = predicted.shape[1]
    share = (presence.T @ predicted + 2) / (presence.getnnz(axis=0)[:, None] + 2 * classes)
    return expit((share - (0.8 if classes == 2 else 0.65)) / 0.06)


def choose_phrases(
    terms: PoolTerms, candidates: Array, promise: Array, asked: Collection[str], count: int
) -> list[str]:
    """Greedy max-volume, continued from the phrases already asked.

    A phrase is its tf-idf column in the pool's leading singular directions, scaled by how many
    texts it reaches and by its `promise` (phrases, classes) for the class whose turn it is.
    """
    if not len(candidates):
        return []
    left, values = truncated_svd(terms.matrix[:, candidates].T.tocsr(), _RANK)
    directions = normalize(left * values) * np.sqrt(1 - _OWN_SHARE)
    worth = promise * np.sqrt(terms.spread[candidates])[:, None]
    taken = [place for place, number in enumerate(candidates) if terms.names[number] in asked]
    return [terms.names[candidates[place]] for place in greedy_volume(directions, _OWN_SHARE, worth, taken, count)]


def contexts(terms: PoolTerms, phrases: Sequence[str], count: int = 3) -> list[list[str]]:
    """For each phrase, a few words around it from a few texts."""
    columns = terms.matrix[:, [terms.number[phrase] for phrase in phrases]].T.tocsr()
    found = []
    for phrase, column in zip(phrases, columns, strict=True):
        body = r"[\s_-]+".join(map(regex.escape, phrase.split(" ")))
        edge = "" if any(map(is_unspaced, phrase)) else r"\b"
        pattern = regex.compile(edge + body + edge, regex.IGNORECASE)
        matches = filter(None, (pattern.search(terms.texts[row]) for row in column.indices[: 3 * count]))
        found.append(list(dict.fromkeys(map(_around, matches)))[:count])
    return found


def _around(match: regex.Match[str]) -> str:
    text = match.string
    start, end = max(0, match.start() - _CONTEXT_CHARACTERS), match.end() + _CONTEXT_CHARACTERS
    before, after = text[start : match.start()], text[match.end() : end]
    if start > 0:
        before = "…" + before.split(" ", 1)[-1]
    if end < len(text):
        after = after.rsplit(" ", 1)[0] + "…"
    return " ".join(f"{before}{match.group()}{after}".split())
