"""Choosing phrases that a person can judge, that span the pool, and that are likely to tell classes apart."""

from collections.abc import Collection, Sequence
from itertools import islice

import numpy as np
import regex
from scipy import sparse
from scipy.special import expit
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.preprocessing import normalize

from winnow.core.text import SPACED_LETTER, is_unspaced
from winnow.core.types import Array, Label
from winnow.selection.maxvolume import greedy_volume, truncated_svd
from winnow.selection.terms import PoolTerms

CANDIDATES = 5000
_RANK = 100
_OWN_SHARE = 0.3  # of a phrase's squared length that no other phrase can stand in for
_FUNCTION_WORD_SHARE = 0.4  # in any language, a word in this many of the texts says little
_NEGATIONS = frozenset({"not", "no", "never"})
# In the last five scripts a term is a pair of letters, which means nothing to a reader.
_UNJUDGEABLE = regex.compile(r"[\d'’\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]")
_USUAL_TEXTS = 2  # that each phrase is credited with, so that a rare one is taken to be like the others
_CONTEXT_CHARACTERS = 30


def judgeable(terms: PoolTerms, most: int = CANDIDATES) -> Array:
    """The commonest terms that occur twice, hold no number, and neither start nor end with a function word."""
    everywhere = terms.spread > max(_FUNCTION_WORD_SHARE * len(terms.texts), 200)
    vague = ENGLISH_STOP_WORDS | {terms.names[number] for number in np.flatnonzero(everywhere).tolist()}

    def is_content(word: str) -> bool:
        return len(word) >= (3 if word.isascii() else 2) and word not in vague and not _UNJUDGEABLE.search(word)

    def is_phrase(name: str) -> bool:
        first, *rest = name.split(" ")
        return all(map(is_content, rest)) and (is_content(first) or (bool(rest) and first in _NEGATIONS))

    found = [number for number in np.flatnonzero(terms.spread > 1).tolist() if is_phrase(terms.names[number])]
    return np.array(found[:most], dtype=np.int64)


def name_affinity(phrases: Array, names: Array) -> Array:
    """How much nearer each phrase's embedding is to each class's name than to the other names; in deviations."""
    cosines = phrases @ names.T
    contrast = cosines - cosines.mean(axis=1, keepdims=True)
    return (contrast - contrast.mean(axis=0)) / np.maximum(contrast.std(axis=0), 1e-6)


def indicators(examples: Sequence[Label], labels: Sequence[str]) -> Array:
    """Which classes each example has; shape (examples, labels)."""
    rows = [[label in (example.answer) for label in labels] for example in examples]
    return np.array(rows, dtype=bool).reshape(len(examples), len(labels))


def worth(presence: sparse.csr_matrix, chances: Array, has_a_turn: Array) -> Array:
    """Of asking about each phrase: it reaches many texts, a model doubts them, and yet they lean to one class.

    `presence` is (texts, phrases) and `chances` is (texts, classes). There is a column for each class: for
    one that `has_a_turn` it prefers that class's phrases, and otherwise it takes any.
    """
    classes, reach, doubts = chances.shape[1], presence.getnnz(axis=0), 1 - (chances**2).sum(axis=1)
    shares = (presence.T @ chances + _USUAL_TEXTS / classes) / (reach[:, None] + _USUAL_TEXTS)
    doubt = (presence.T @ doubts + _USUAL_TEXTS * doubts.mean()) / (reach + _USUAL_TEXTS)
    leans = expit((shares.max(axis=1) - (0.7 if classes == 2 else 0.5)) / 0.08)
    found = ((reach + 1) ** 0.7 * (doubt + 1e-3) ** 2.5 * leans)[:, None]
    return found * np.where(has_a_turn, shares, 1)


def choose_phrases(terms: PoolTerms, candidates: Array, worth: Array, asked: Collection[str], count: int) -> list[str]:
    """Greedy max-volume, continued from the phrases already asked.

    A phrase is its tf-idf column in the pool's leading singular directions, scaled by its `worth`. The columns of that
    take turns.
    """
    if not len(candidates):
        return []
    left, values = truncated_svd(terms.matrix[:, candidates].T.tocsr(), _RANK)
    directions = normalize(left * values) * np.sqrt(1 - _OWN_SHARE)
    taken = [place for place, number in enumerate(candidates) if terms.names[number] in asked]
    return [terms.names[candidates[place]] for place in greedy_volume(directions, _OWN_SHARE, worth, taken, count)]


def contexts(terms: PoolTerms, phrases: Sequence[str]) -> list[tuple[str, ...]]:
    """For each phrase, a few words around it from one text: enough to show what it means here."""
    columns = terms.matrix[:, [terms.number[phrase] for phrase in phrases]].T.tocsr()
    found = []
    for phrase, column in zip(phrases, columns, strict=True):
        body = r"[\s_-]*".join(map(regex.escape, phrase.split(" ")))
        whole = body if is_unspaced(phrase) else f"(?<!{SPACED_LETTER}){body}(?!{SPACED_LETTER})"
        pattern = regex.compile(whole, regex.IGNORECASE | regex.V1)
        matches = filter(None, (pattern.search(terms.texts[row]) for row in column.indices[:15]))
        found.append(tuple(map(_around, islice(matches, 1))))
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
