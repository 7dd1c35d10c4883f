"""The taggers of Active² Learning (section 4.3): characters and words under a BiLSTM. They need no download."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from winnow.core.text import Split, tokens
from winnow.core.types import Array
from winnow.models.nn.training import BiLSTM, Dropout
from winnow.models.tagging.networks import Architecture, Network, Recipe

_PADDING, _UNKNOWN, _RESERVED = 0, 1, 2
_CHARACTERS = 16  # a longer word keeps its first and last eight
_CHARACTER_WIDTH, _SPELLING_WIDTH, _WORD_WIDTH, _UNITS = 32, 100, 100, 100
_WORD_DROPOUT = 0.1
_SPELLED_AT_ONCE = 4096  # words


class Recurrent(Architecture):
    recipe = Recipe(epochs=8, least_steps=300, batch_tokens=500, rate=1e-2, weight_decay=0.05, dropout=0.4, clip=1.0)

    def __init__(self, convolutional: bool, split: Split, vectors: tuple[Sequence[str], Array] | None) -> None:
        self._convolutional, self._vectors = convolutional, vectors
        self._split: Split = split

    def new(self, texts: Sequence[str]) -> Network:
        seen = [token for text in texts for token in tokens(text, self._split)]
        # Words met once stay unknown, which teaches the network what to do with unknown words.
        common = [word for word, count in Counter(map(_normalised, seen)).items() if count > 1]
        known, vectors = self._vectors or ((), np.zeros((0, 0)))
        characters = sorted(set("".join(seen)))
        network = self.rebuild(
            {"words": common, "characters": characters, "vector_words": list(known), "vector_width": vectors.shape[1]}
        )
        if len(vectors):
            network.get_buffer("vectors")[_RESERVED:] = torch.as_tensor(vectors / max(vectors.std(), 1e-6))
        return network

    def rebuild(self, facts: Mapping[str, Any]) -> Network:
        return _WordBiLSTM(facts, self._convolutional, self._split)


class _CharacterCNN(nn.Module):
    """Filters two and three characters wide, then a maximum over the word."""

    def __init__(self) -> None:
        super().__init__()
        self.filters = nn.ModuleList(nn.Linear(size * _CHARACTER_WIDTH, _SPELLING_WIDTH // 2) for size in (2, 3))

    def forward(self, characters: Tensor, present: Tensor) -> Tensor:
        framed = nn.functional.pad(characters, (0, 0, 1, 1))
        pooled = []
        for size, layer in zip((2, 3), self.filters, strict=True):
            responses = layer(framed.unfold(1, size, 1).flatten(2)[:, : characters.shape[1]])
            pooled.append(responses.masked_fill(~present[..., None], -torch.inf).max(dim=1).values)
        return torch.cat(pooled, dim=1).tanh()


class _CharacterBiLSTM(nn.Module):
    """The last state of each direction."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm = BiLSTM(_CHARACTER_WIDTH, _SPELLING_WIDTH // 2)

    def forward(self, characters: Tensor, present: Tensor) -> Tensor:
        lengths = present.sum(dim=1).numpy(force=True)
        ahead, behind = self.lstm(characters[present], lengths).chunk(2, dim=1)
        return torch.cat([ahead[lengths.cumsum() - 1], behind[lengths.cumsum() - lengths]], dim=1)


class _WordBiLSTM(Network):
    """An input row is a token's learned word, its given vector, then its characters."""

    width = 2 * _UNITS
    vectors: Tensor

    def __init__(self, facts: Mapping[str, Any], convolutional: bool, split: Split) -> None:
        super().__init__()
        self.facts = facts
        self._split: Split = split
        self._words, self._characters, self._vector_words = (
            {item: number for number, item in enumerate(facts[key], _RESERVED)}
            for key in ("words", "characters", "vector_words")
        )
        self._row = lru_cache(maxsize=100_000)(self._spell)
        self.words = nn.Embedding(_RESERVED + len(self._words), _WORD_WIDTH)
        nn.init.normal_(self.words.weight, std=0.1)
        self.characters = nn.Embedding(_RESERVED + len(self._characters), _CHARACTER_WIDTH, padding_idx=_PADDING)
        # Given vectors stay fixed, so that a word which was never labelled still lies among its kin.
        self.register_buffer("vectors", torch.zeros(_RESERVED + len(facts["vector_words"]), facts["vector_width"]))
        self.spelling = _CharacterCNN() if convolutional else _CharacterBiLSTM()
        self.dropout = Dropout(0.4)
        self.lstm = BiLSTM(_WORD_WIDTH + facts["vector_width"] + _SPELLING_WIDTH, _UNITS)

    def inputs(self, texts: Sequence[str]) -> list[Array]:
        return [np.array([self._row(token) for token in tokens(text, self._split)], dtype=np.int64) for text in texts]

    def forward(self, rows: Tensor, lengths: Array) -> Tensor:
        words = rows[:, 0]
        if self.training:
            words = words.masked_fill(torch.rand(len(words), device=words.device) < _WORD_DROPOUT, _UNKNOWN)
        distinct, places = np.unique(rows[:, 2:].numpy(force=True), axis=0, return_inverse=True)
        characters = torch.as_tensor(distinct[:, distinct.any(axis=0)], device=rows.device)
        spelled = [
            self.spelling(self.characters(some), some != _PADDING) for some in characters.split(_SPELLED_AT_ONCE)
        ]
        spellings = torch.cat(spelled)[places.ravel()]
        return self.lstm(self.dropout(torch.cat([self.words(words), self.vectors[rows[:, 1]], spellings], 1)), lengths)

    def _spell(self, token: str) -> list[int]:
        kept = token if len(token) <= _CHARACTERS else token[: _CHARACTERS // 2] + token[-_CHARACTERS // 2 :]
        return [
            self._words.get(_normalised(token), _UNKNOWN),
            self._vector_words.get(token) or self._vector_words.get(token.lower(), _UNKNOWN),
            *(self._characters.get(character, _UNKNOWN) for character in kept),
            *[_PADDING] * (_CHARACTERS - len(kept)),
        ]


def _normalised(token: str) -> str:
    return re.sub(r"\d", "0", token.lower())
