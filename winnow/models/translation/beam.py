"""Beam search over a batch, for any translator. A width of one is greedy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from winnow.core.types import Array

_HOPELESS = 3.0  # nats behind a sentence's best hypothesis; dropping those halves the work


class Decoder(Protocol):
    """A batch that is being translated. It starts with one row a sentence."""

    first_token: int
    end_token: int
    limits: Sequence[int]  # the most tokens of each translation

    def step(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each row: the next token's logits, the attention over its source, and the decoder's state."""

    def keep(self, rows: Tensor) -> None:
        """Go on with these rows, which may repeat."""

    def source_mask(self, sentence: int) -> Array:
        """Which attention columns are the sentence's own subwords: no padding, prefix or end mark."""


@dataclass(frozen=True)
class Decoded:
    """One translation. The arrays have a row for each token, the end mark included."""

    tokens: list[int]
    log_probabilities: Array
    attention: Array  # (tokens, source subwords); each row sums to one
    states: Array


@dataclass(frozen=True, slots=True)
class _Hypothesis:
    sentence: int
    token: int
    total: float = 0.0
    row: int = 0  # that produced `token`
    parent: _Hypothesis | None = None


@torch.inference_mode()
def beam_search(decoder: Decoder, width: int) -> list[Decoded]:
    """For each sentence, the finished hypothesis with the best log-probability per token."""
    alive = [_Hypothesis(sentence, decoder.first_token) for sentence in range(len(decoder.limits))]
    best: dict[int, tuple[float, _Hypothesis]] = {}
    steps: list[tuple[Array, Array]] = []
    while alive:
        logits, attention, states = decoder.step(torch.tensor([hypothesis.token for hypothesis in alive]))
        steps.append((attention.numpy(force=True), states.numpy(force=True)))
        top = logits.log_softmax(dim=1).topk(min(width, logits.shape[1]))
        grown: dict[int, list[_Hypothesis]] = {}
        for row, (old, gains, tokens) in enumerate(zip(alive, top.values.tolist(), top.indices.tolist(), strict=True)):
            grown.setdefault(old.sentence, []).extend(
                _Hypothesis(old.sentence, token, old.total + gain, row, old)
                for gain, token in zip(gains, tokens, strict=True)
            )
        rows_before, alive = len(alive), []
        for sentence, candidates in grown.items():
            candidates.sort(key=lambda hypothesis: -hypothesis.total)
            for new in candidates[:width]:
                mean = new.total / len(steps)
                if new.total < candidates[0].total - _HOPELESS or (sentence in best and mean <= best[sentence][0]):
                    break
                if new.token == decoder.end_token or len(steps) >= decoder.limits[sentence]:
                    best[sentence] = (mean, new)
                else:
                    alive.append(new)
        rows = [hypothesis.row for hypothesis in alive]
        if rows and rows != list(range(rows_before)):
            decoder.keep(torch.tensor(rows))
    return [_traced(best[number][1], steps, decoder.source_mask(number)) for number in range(len(decoder.limits))]


def _traced(last: _Hypothesis, steps: Sequence[tuple[Array, Array]], source: Array) -> Decoded:
    path: list[_Hypothesis] = []
    while last.parent is not None:
        path.insert(0, last)
        last = last.parent
    attention, states = (
        np.stack([step[part][hypothesis.row] for step, hypothesis in zip(steps, path, strict=False)]) for part in (0, 1)
    )
    attention = attention[:, source] + 1e-12
    gains = np.diff([0, *(hypothesis.total for hypothesis in path)])
    return Decoded([h.token for h in path], gains, attention / attention.sum(axis=1, keepdims=True), states)
