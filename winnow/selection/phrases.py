"""Choosing phrases that a person can judge, that span the pool, and that are likely to tell classes apart."""

from collections.abc import Collection, Sequence

import numpy as np
import regex
from scipy import sparse
from scipy.special import expit
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.preprocessing import normalize

from winnow.core.text import SPACED_LETTER, is_unspaced
from winnow.core.types import Array, Label
from winnow.selection.lookalikes import distinct_first
from winnow.selection.maxvolume import greedy_volume, truncated_svd
from winnow.selection.terms import PoolTerms, Terms

CANDIDATES = 5000
_RANK = 100
_OWN_SHARE = 0.3  # of a phrase's squared length that no other phrase can stand in for
_FUNCTION_WORD_SHARE = 0.4  # in any language, a word in this many of the texts says little
_NEGATIONS = frozenset({"not", "no", "never"})
# In the last five scripts a term is a pair of letters, which means nothing to a reader.
_UNJUDGEABLE = regex.compile(r"[\d'’\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]")
_CONTEXT_CHARACTERS = 40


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


def votes(terms: Terms, weights: sparse.csr_matrix, answered: Sequence[Label], labels: Sequence[str]) -> Array:
    """How strongly the ticked phrases in each text point to each class; shape (texts, labels).

    Each class's votes sum to the same, so that it cannot win by having more, or commoner, phrases.
    """
    totals = weights[:, [terms.number[phrase.text] for phrase in answered]] @ indicators(answered, labels).astype(float)
    return totals / np.maximum(totals.sum(axis=0), 1e-9)


def predicted_skew(presence: sparse.csr_matrix, guesses: Array) -> Array:
    """The chance that a person ticks each class for each phrase, going by the guessed classes of its texts.

    `presence` is (texts, phrases) and `guesses` is (texts, classes).
    """
    sizes = guesses.sum(axis=0)
    counts = presence.T @ (guesses * sizes.mean() / np.maximum(sizes, 1)) + 2
    return expit((counts / counts.sum(axis=1, keepdims=True) - (0.7 if len(sizes) == 2 else 0.5)) / 0.06)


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
    worth = promise * terms.spread[candidates, None] ** 0.25
    taken = [place for place, number in enumerate(candidates) if terms.names[number] in asked]
    return [terms.names[candidates[place]] for place in greedy_volume(directions, _OWN_SHARE, worth, taken, count)]


def contexts(terms: PoolTerms, phrases: Sequence[str], count: int = 3) -> list[list[str]]:
    """For each phrase, a few words around it from a few texts that are not near-copies."""
    columns = terms.matrix[:, [terms.number[phrase] for phrase in phrases]].T.tocsr()
    found = []
    for phrase, column in zip(phrases, columns, strict=True):
        body = r"[\s_-]*".join(map(regex.escape, phrase.split(" ")))
        whole = body if is_unspaced(phrase) else f"(?<!{SPACED_LETTER}){body}(?!{SPACED_LETTER})"
        pattern = regex.compile(whole, regex.IGNORECASE | regex.V1)
        matches = filter(None, (pattern.search(terms.texts[row]) for row in column.indices[: 5 * count]))
        lines = [_around(match) for match in matches]
        found.append([lines[index] for index in distinct_first(lines, count)[0]])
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
