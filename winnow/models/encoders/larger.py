"""The larger encoder, which a small pool can afford. It classifies alone, and tags beside the usual one."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch

from winnow.core.text import clipped, count_tokens
from winnow.core.types import Array
from winnow.models.encoders.frozen import SHAPE_FLAGS, SentenceEncoder, Window, WordEncoder, mean_of

_SHARED_TOKENS = 100  # a classifier may not embed a longer text at all


class CompanionWords(WordEncoder):
    """The upper half of the layers that are run. What the lower ones hold, the usual encoder has."""

    role = "-upper"

    def _mix_layers(self, layers: Sequence[torch.Tensor]) -> torch.Tensor:
        return mean_of(layers[(len(layers) + 1) // 2 :])


class SentencesAndWords(SentenceEncoder):
    """For a classifier beside a tagger. Its pass through all layers also leaves the `companion`'s features cached."""

    def __init__(self, companion: CompanionWords) -> None:
        super().__init__(companion.name, companion._folder, companion._progress, companion._precision)
        self._companion = companion

    def _mix_layers(self, layers: Sequence[torch.Tensor]) -> torch.Tensor:
        lower = layers[: 1 + max(1, round((len(layers) - 1) * self._companion.depth))]
        return torch.cat([super()._mix_layers(layers), self._companion._mix_layers(lower)], dim=1)

    def _pool(self, text: str, bounds: Array, offsets: Array, windows: Iterable[Window], width: int) -> Array:
        """The sentence's row and, where both would have read the same, the words' rows under it."""
        both = list(windows)
        own = [Window(states[:, :width], frame[:, :width]) for states, frame in both]
        sentence = super()._pool(text, bounds, offsets, own, width)
        read, tokens = clipped(text, self._companion._split)
        if len(both) > 1 or read != clipped(text, self._split)[0]:
            return sentence
        words = self._companion._pool(text, tokens, offsets, [Window(*(part[:, width:] for part in both[0]))], width)
        return np.vstack([np.pad(sentence, ((0, 0), (0, SHAPE_FLAGS))), words]) if len(words) else sentence

    def _encode(self, texts: Sequence[str]) -> dict[str, Array]:
        found = super()._encode(texts)
        words = {text: rows[1:] for text, rows in found.items() if len(rows) > 1}
        if self._companion._cache:
            self._companion._cache.put(words)
        return found | {text: found[text][:1, :-SHAPE_FLAGS] for text in words}


class JoinedWords:
    """Two encoders whose features stand side by side. With `shares`, a classifier will read the same texts."""

    def __init__(self, usual: WordEncoder, companion: CompanionWords, shares: bool = False) -> None:
        self.name, self._parts = usual.name, (companion, usual)
        self._sentences = SentencesAndWords(companion) if shares else None

    def missing(self, texts: Sequence[str]) -> list[str]:
        lacking = {text for part in self._parts for text in part.missing(texts)}
        return [text for text in dict.fromkeys(texts) if text in lacking]

    def prepare(self, texts: Sequence[str]) -> None:
        if self._sentences:
            waiting = self._parts[0].missing(texts)
            self._sentences.prepare([text for text in waiting if count_tokens(text) <= _SHARED_TOKENS])
        for part in self._parts:
            part.prepare(texts)

    def features(self, texts: Sequence[str]) -> list[Array]:
        """One row a token, which ends in the flags for its shape."""
        pairs = zip(*(part.features(texts) for part in self._parts), strict=True)
        return [np.hstack([more[:, :-SHAPE_FLAGS], rows]) for more, rows in pairs]
