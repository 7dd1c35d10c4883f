"""Max-volume phrase sampling as published (Quattoni and Carreras 2021): the Hankel matrix and Algorithm 1."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal, TypeAlias

import numpy as np
from scipy import sparse

from benchmarks.spectral.blocks import max_volume_block
from winnow.core.types import Array

Phrase: TypeAlias = tuple[str, ...]

_VOCABULARY = 5000
_AFFIXES = 20_000
_LENGTHS = (0, 1, 2)  # of prefixes and suffixes


@dataclass(frozen=True)
class Basis:
    prefixes: Sequence[Phrase]
    suffixes: Sequence[Phrase]


class Hankel:
    """H(p, s): how often p·s occurs in a sequence of the pool, on average.

    Prefixes and suffixes are the empty phrase and the commonest words and word pairs.
    """

    def __init__(self, sequences: Sequence[Sequence[str]], vocabulary: int = _VOCABULARY, affixes: int = _AFFIXES):
        counts = Counter(word for sequence in sequences for word in sequence)
        self.words = [word for word, _ in counts.most_common(vocabulary)]
        number = {word: index for index, word in enumerate(self.words)}
        # -1 stands for a rare word and between sequences, so that no phrase crosses either.
        self._ids = np.array([number.get(word, -1) for sequence in sequences for word in [*sequence, ""]], np.int64)
        self._owner = np.repeat(np.arange(len(sequences)), [len(sequence) + 1 for sequence in sequences])
        self._sequences = len(sequences)

        following, size = _shifted(self._ids, 1), len(self.words)
        pairs = np.where((self._ids >= 0) & (following >= 0), size * (1 + self._ids) + following, -1)
        codes, frequency = np.unique(np.concatenate([self._ids[self._ids >= 0], pairs[pairs >= 0]]), return_counts=True)
        kept = np.sort(codes[np.argsort(-frequency, kind="stable")[:affixes]])
        self.affixes: list[Phrase] = [()] + [
            (self.words[code],) if code < size else (self.words[code // size - 1], self.words[code % size])
            for code in kept.tolist()
        ]
        # For each length, the number of the affix that starts at each position, or -1.
        self._affix_at = [np.zeros_like(self._ids)] + [
            np.where(np.isin(found, kept), 1 + np.searchsorted(kept, found), -1) for found in (self._ids, pairs)
        ]
        self.matrix = sum(self._block(first, second) for first, second in product(_LENGTHS, _LENGTHS))

    def _block(self, first: int, second: int) -> sparse.csr_matrix:
        shape = (len(self.affixes),) * 2
        if first == second == 0:  # the empty phrase counts once a sequence
            return sparse.csr_matrix(([1.0], ([0], [0])), shape)
        rows, columns = self._affix_at[first], _shifted(self._affix_at[second], first)
        seen = (rows >= 0) & (columns >= 0)
        return sparse.csr_matrix((np.full(seen.sum(), 1 / self._sequences), (rows[seen], columns[seen])), shape)

    def basis(self, size: int) -> Basis:
        """A max-volume sub-block. The empty phrase is added if it is missing: an automaton starts and ends there."""
        rows, columns = max_volume_block(self.matrix, size)
        return Basis(*([self.affixes[index] for index in sorted({0, *side.tolist()})] for side in (rows, columns)))

    def queries(self, basis: Basis, transitions: bool = False) -> dict[Phrase, Array]:
        """Algorithm 1: each p·s of the pool, with the sequence of each of its occurrences.

        Single words are always added, because an automaton can read no word that has no cell. With
        `transitions`, so is every p·σ·s of the pool.
        """
        number = {affix: index for index, affix in enumerate(self.affixes)}
        prefixes, suffixes = ([number[affix] for affix in side] for side in (basis.prefixes, basis.suffixes))
        prefix_at, suffix_at = ([np.isin(at, side) for at in self._affix_at] for side in (prefixes, suffixes))
        starts = {1: self._ids >= 0}
        for first, gap, second in product(_LENGTHS, range(1 + transitions), _LENGTHS):
            found = prefix_at[first] & _shifted(suffix_at[second], first + gap, False)
            if gap:
                found &= _shifted(self._ids, first) >= 0
            if length := first + gap + second:
                starts[length] = starts.get(length, False) | found
        return dict(item for length, found in sorted(starts.items()) for item in self._phrases(found, length))

    def basis_within(self, budget: int, unit: Literal["size", "phrases", "tokens"] = "size") -> Basis:
        """The largest basis found, by doubling and bisection, whose queries fit the budget."""
        if unit == "size":
            return self.basis(budget)
        best, low, high = None, 0, len(self.affixes) + 1
        while high - low > 1:
            size = min(2 * low + 1, (low + high) // 2)
            basis = self.basis(size)
            asked = self.queries(basis)
            if (len(asked) if unit == "phrases" else sum(map(len, asked))) <= budget:
                best, low = basis, size
            else:
                high = size
        if best is None:
            raise ValueError(f"{budget} {unit} do not cover the {len(self.words)} single words. Lower the vocabulary.")
        return best

    def _phrases(self, starts: Array, length: int) -> Iterable[tuple[Phrase, Array]]:
        positions = np.flatnonzero(starts)
        grams = self._ids[positions[:, None] + np.arange(length)]
        order = np.lexsort(grams.T)
        firsts = np.flatnonzero(np.diff(grams[order], axis=0, prepend=-1).any(axis=1))
        owners = np.split(self._owner[positions[order]], firsts[1:])
        return zip((tuple(self.words[i] for i in gram) for gram in grams[order[firsts]].tolist()), owners, strict=False)


def _shifted(values: Array, by: int, fill: int = -1) -> Array:
    """What stands `by` positions later."""
    return np.concatenate([values[by:], np.full(min(by, len(values)), fill, dtype=values.dtype)])
