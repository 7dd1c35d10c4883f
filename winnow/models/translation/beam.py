"""Beam search over a batch, for any translator. A width of one is greedy. Phrases can be required of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from winnow.core.types import Array

Phrase = tuple[tuple[int, ...], ...]  # the tokens of each way to write it


@dataclass(frozen=True)
class Pruning:
    hopeless: float = 3.0  # nats behind a sentence's best hypothesis; dropping those halves the work
    converged: int = 10**9  # last tokens; of hypotheses that agree in so many, only the best goes on


CAREFUL = Pruning()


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
    tokens: tuple[int, ...]
    owed: tuple[Phrase, ...]  # not yet begun
    rest: tuple[int, ...] = ()  # of the phrase that it is writing
    total: float = 0.0
    row: int = 0  # that produced `token`
    parent: _Hypothesis | None = None

    @property
    def token(self) -> int:
        return self.tokens[-1]

    @property
    def ends_a_phrase(self) -> bool:
        return self.parent is not None and not self.rest and self.debt < self.parent.debt

    @property
    def debt(self) -> int:
        """The most tokens that it must still write."""
        return len(self.rest) + sum(max(map(len, phrase)) for phrase in self.owed)


@torch.inference_mode()
def beam_search(
    decoder: Decoder,
    width: int,
    required: Sequence[Sequence[Phrase]] = (),
    pruning: Pruning = CAREFUL,
    endings: Sequence[int] = (),
) -> list[Decoded]:
    """For each sentence, the finished hypothesis with the best log-probability per token that has its `required`.

    Hypotheses compete only with those that owe as many phrases: grid beam search. None of the `endings` may
    follow a required phrase.
    """
    required = required or [()] * len(decoder.limits)
    alive = [_Hypothesis(sentence, (decoder.first_token,), tuple(own)) for sentence, own in enumerate(required)]
    best: dict[int, tuple[float, _Hypothesis]] = {}
    steps: list[tuple[Array, Array]] = []
    barred = torch.tensor(endings, dtype=torch.long)
    while alive:
        logits, attention, states = decoder.step(torch.tensor([hypothesis.token for hypothesis in alive]))
        steps.append((attention.numpy(force=True), states.numpy(force=True)))
        gains = torch.log_softmax(logits, dim=1, out=logits).cpu()
        for row in (row for row, old in enumerate(alive) if old.ends_a_phrase):
            gains[row, barred] = -torch.inf
        grown: dict[tuple[int, int], list[_Hypothesis]] = {}
        for row, (old, own, tokens) in enumerate(zip(alive, gains.numpy(), _likeliest(gains, width), strict=True)):
            room = decoder.limits[old.sentence] - len(steps)
            for token, owed, rest in _choices(old, tokens, own, decoder.end_token, room):
                total = old.total + float(own[token])
                new = _Hypothesis(old.sentence, (*old.tokens, token), owed, rest, total, row, old)
                grown.setdefault((old.sentence, len(owed)), []).append(new)
        rows_before, alive = len(alive), []
        for (sentence, _), candidates in sorted(grown.items()):
            candidates.sort(key=lambda hypothesis: -hypothesis.total)
            own_pruning = CAREFUL if required[sentence] else pruning  # what is required may cost much
            for new in islice(_distinct(candidates, own_pruning.converged), width):
                mean = new.total / len(steps)
                if new.total < candidates[0].total - own_pruning.hopeless or (
                    sentence in best and mean <= best[sentence][0]
                ):
                    break
                if new.token == decoder.end_token or len(steps) >= decoder.limits[sentence]:
                    best[sentence] = (mean, new)
                else:
                    alive.append(new)
        rows = [hypothesis.row for hypothesis in alive]
        if rows and rows != list(range(rows_before)):
            decoder.keep(torch.tensor(rows))
    return [_traced(best[number][1], steps, decoder.source_mask(number)) for number in range(len(decoder.limits))]


def _distinct(candidates: Sequence[_Hypothesis], converged: int) -> Iterator[_Hypothesis]:
    seen = set()
    for one in candidates:
        if (end := (one.tokens[-converged:], one.owed, one.rest)) not in seen:
            seen.add(end)
            yield one


def _likeliest(gains: Tensor, count: int) -> list[list[int]]:
    """Each row's best tokens. NumPy finds a maximum many times sooner than torch its top few."""
    table, rows, found = gains.numpy(), np.arange(len(gains)), []
    for _ in range(min(count, table.shape[1])):
        found.append((tokens := table.argmax(axis=1), table[rows, tokens]))
        table[rows, tokens] = -np.inf
    for tokens, values in reversed(found):
        table[rows, tokens] = values
    return [list(dict.fromkeys(own)) for own in np.stack([tokens for tokens, _ in found], axis=1).tolist()]


def _choices(
    old: _Hypothesis, likeliest: Sequence[int], gains: Array, end: int, room: int
) -> Iterator[tuple[int, tuple[Phrase, ...], tuple[int, ...]]]:
    """Each token that may follow, with what is then owed, and what is left of a phrase. `room` more may come after."""
    if old.rest:
        yield old.rest[0], old.owed, old.rest[1:]
        return
    begun = [
        (ids[0], old.owed[:place] + old.owed[place + 1 :], ids[1:])
        for place, phrase in enumerate(old.owed)
        for ids in phrase
        if phrase not in old.owed[:place] and gains[ids[0]] > -np.inf  # a language tag may have to come first
    ]
    yield from begun
    # One that has nothing more to say would only ramble.
    if not begun or (likeliest[0] != end and old.debt <= room):
        spent = {token for token, _, rest in begun if not rest} | ({end} if begun else set())
        yield from ((token, old.owed, ()) for token in likeliest if token not in spent)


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
