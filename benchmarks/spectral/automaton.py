"""Weighted automata by spectral learning, and the ensemble of Quattoni and Carreras (2021)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from benchmarks.spectral.hankel import Basis, Phrase
from winnow.core.types import Array

_STATES = 10
_LONGEST_NGRAM = 4
_CHUNK = 200  # sequences that are scored together


@dataclass(frozen=True)
class Automaton:
    """Eq. 4: f(x) = start · A[x1] ⋯ A[xn] · end."""

    start: Array  # (states,)
    moves: Array  # (words + 1, states, states); the last is for unknown words, and is zero
    end: Array  # (states,)
    number: Mapping[str, int]

    def values(self, words: Sequence[str | None], longest: int) -> Array:
        """f of the phrase of each length that starts at each position; shape (longest, len(words))."""
        ids = np.array([self.number.get(word or "", -1) for word in words] + [-1] * longest)
        states, values = np.tile(self.start, (len(words), 1)), []
        for offset in range(longest):
            states = np.einsum("pi,pij->pj", states, self.moves[ids[offset : offset + len(words)]])
            values.append(states @ self.end)
        return np.stack(values)


def learn_automaton(
    answers: Mapping[Phrase, float], basis: Basis, states: int = _STATES, empty: float = 1
) -> Automaton:
    """The spectral method (Balle et al. 2014). A cell that is not among `answers` is zero, so none comes free.

    `empty` is f of the empty phrase, which both sides of the basis must hold.
    """
    row, column = ({affix: index for index, affix in enumerate(side)} for side in (basis.prefixes, basis.suffixes))
    number = {word: index for index, word in enumerate(sorted({word for phrase in answers for word in phrase}))}
    block, cells = np.zeros((len(row), len(column))), []
    for phrase, value in {**answers, (): empty}.items():
        for cut, gap in product(range(len(phrase) + 1), (0, 1)):
            if value and cut + gap <= len(phrase) and phrase[:cut] in row and phrase[cut + gap :] in column:
                place = row[phrase[:cut]], column[phrase[cut + gap :]]
                if gap:
                    cells.append((number[phrase[cut]], *place, value))
                else:
                    block[place] = value
    suffix_space = np.linalg.svd(block, full_matrices=False)[2][:states].T
    prefix_space = block @ suffix_space
    inverse = np.linalg.pinv(prefix_space)
    moves = np.zeros((len(number) + 1, *[suffix_space.shape[1]] * 2))
    for word, prefix, suffix, value in cells:
        moves[word] += value * np.outer(inverse[:, prefix], suffix_space[suffix])
    return Automaton(prefix_space[row[()]], moves, inverse @ block[:, column[()]], number)


def ensemble_scores(automata: Sequence[Automaton], sequences: Sequence[Sequence[str]]) -> Array:
    """Eq. 5: each n-gram shares one vote among the classes. Shape (sequences, classes).

    A low-rank estimate can be negative, which counts as zero; an n-gram that no class knows abstains.
    """
    scores = []
    for first in range(0, len(sequences), _CHUNK):
        chunk = sequences[first : first + _CHUNK]
        words = [word for sequence in chunk for word in [*sequence, None]]
        values = np.stack([automaton.values(words, _LONGEST_NGRAM) for automaton in automata], axis=2).clip(0)
        totals = values.sum(axis=2, keepdims=True)
        shares = np.divide(values, totals, out=np.zeros_like(values), where=totals > 1e-12).sum(axis=0)
        scores.append(np.add.reduceat(shares, np.cumsum([0, *(len(sequence) + 1 for sequence in chunk[:-1])])))
    return np.concatenate(scores)
