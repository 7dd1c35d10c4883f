"""A batched linear-chain CRF.

The dynamic programs run in NumPy: they are thousands of tiny steps, on which autograd spends ten
times as long on book-keeping as on arithmetic. The gradient is known in closed form (expected
counts minus observed counts), so autograd is not needed.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from winnow.core.types import Array

# Keeps exp() of a hopeless tag above zero, so that a valid path always has some mass.
_LOWEST_EMISSION = -200.0
UNKNOWN = -1  # the tag of a token of which a label says nothing


@dataclass(frozen=True)
class Paths:
    tags: Array  # (batch, time); meaningless past a sequence's length
    scores: Array  # (batch,); -inf where no such path exists


@dataclass(frozen=True)
class Lattice:
    """Every tag path of a batch of sequences. A forbidden move scores -inf."""

    emissions: Array  # (batch, time, tags)
    lengths: Array  # (batch,), each at least 1
    transitions: Array  # (from, to)
    start: Array  # (tags,)

    @cached_property
    def mask(self) -> Array:
        return np.arange(self.emissions.shape[1]) < self.lengths[:, None]

    @cached_property
    def _forward(self) -> tuple[Array, Array, Array]:
        """Normalised forward messages, the emission factors that normalise them, and log Z."""
        scores = self.emissions.astype(np.float64)
        peak = scores.max(axis=2, keepdims=True)
        factors = np.exp(np.maximum(scores - peak, _LOWEST_EMISSION))
        moves = np.exp(self.transitions.astype(np.float64))
        alpha, totals = np.empty_like(factors), np.empty_like(peak)
        incoming = np.exp(self.start.astype(np.float64))
        for step in range(factors.shape[1]):
            mass = incoming * factors[:, step]
            totals[:, step] = mass.sum(axis=1, keepdims=True)
            alpha[:, step] = mass / totals[:, step]
            incoming = alpha[:, step] @ moves
        log_partition = ((np.log(totals) + peak)[..., 0] * self.mask).sum(axis=1)
        return alpha, factors / totals, log_partition

    @cached_property
    def _backward(self) -> Array:
        _, factors, _ = self._forward
        moves = np.exp(self.transitions.astype(np.float64))
        beta = np.ones_like(factors)
        for step in range(factors.shape[1] - 1, 0, -1):
            message = (factors[:, step] * beta[:, step]) @ moves.T
            np.copyto(beta[:, step - 1], message, where=self.mask[:, step, None])
        return beta

    @property
    def log_partition(self) -> Array:
        """log Z, shape (batch,)."""
        return self._forward[2]

    @cached_property
    def marginals(self) -> Array:
        """P(tag at a position), shape (batch, time, tags); zero in the padding."""
        return self._forward[0] * self._backward * self.mask[..., None]

    def expected_transitions(self, weights: Array) -> Array:
        """How often each move is made in expectation, as a weighted sum over the batch; shape (from, to)."""
        alpha, factors, inside = self._forward[0] * weights[:, None, None], self._forward[1], self.mask[:, 1:]
        return (alpha[:, :-1][inside].T @ (factors * self._backward)[:, 1:][inside]) * np.exp(self.transitions)

    def through(self, tags: Array) -> "Lattice":
        """Only the paths that have these tags, where they are known."""
        fitting = (tags[..., None] == np.arange(len(self.start))) | (tags == UNKNOWN)[..., None]
        return replace(self, emissions=np.where(fitting, self.emissions, -np.inf))

    def score(self, tags: Array) -> Array:
        """The unnormalised log-score of one path a sequence; `tags` has shape (batch, time)."""
        emitted = np.take_along_axis(self.emissions, tags[..., None], axis=2)[..., 0]
        moved = np.where(self.mask[:, 1:], self.transitions[tags[:, :-1], tags[:, 1:]], 0)
        return self.start[tags[:, 0]] + (emitted * self.mask).sum(axis=1) + moved.sum(axis=1)

    @cached_property
    def _best_prefixes(self) -> Array:
        """The score of the best path that ends in each (position, tag), its emission included."""
        prefixes = np.empty_like(self.emissions)
        prefixes[:, 0] = self.start + self.emissions[:, 0]
        for step in range(1, prefixes.shape[1]):
            prefixes[:, step] = _max_plus(prefixes[:, step - 1], self.transitions) + self.emissions[:, step]
        return prefixes

    @cached_property
    def _best_suffixes(self) -> Array:
        """The score of the best continuation after each (position, tag)."""
        suffixes = np.zeros_like(self.emissions)
        for step in range(suffixes.shape[1] - 1, 0, -1):
            onward = _max_plus(suffixes[:, step] + self.emissions[:, step], self.transitions.T)
            np.copyto(suffixes[:, step - 1], onward, where=self.mask[:, step, None])
        return suffixes

    def _trace_back(self, tags: Array, position: Array) -> Array:
        """Fill in `tags` before each sequence's `position`, along the best prefix that leads there."""
        for step in range(int(position.max()), 0, -1):
            previous = (self._best_prefixes[:, step - 1] + self.transitions.T[tags[:, step]]).argmax(axis=1)
            np.copyto(tags[:, step - 1], previous, where=step <= position)
        return tags

    @cached_property
    def best(self) -> Paths:
        """The Viterbi path."""
        rows, last = np.arange(len(self.lengths)), self.lengths - 1
        endings = self._best_prefixes[rows, last]
        tags = np.zeros(self.mask.shape, dtype=np.int64)
        tags[rows, last] = endings.argmax(axis=1)
        return Paths(self._trace_back(tags, last), endings.max(axis=1))

    def stretch_probability(self, row: int, first: int, stop: int) -> float:
        """That one sequence has the best path's tags from `first` to `stop`, whatever it has elsewhere."""
        return self.probability(row, first, self.best.tags[row, first:stop])

    def probability(self, row: int, first: int, tags: Array) -> float:
        """That one sequence has these tags from `first` on, whatever it has elsewhere."""
        (alpha, factors, _), stop = self._forward, first + len(tags)
        steps = np.log(factors[row, np.arange(first + 1, stop), tags[1:]]) + self.transitions[tags[:-1], tags[1:]]
        return min(
            1.0, float(alpha[row, first, tags[0]] * np.exp(steps.sum()) * self._backward[row, stop - 1, tags[-1]])
        )

    @cached_property
    def second_best(self) -> Paths:
        """The true runner-up.

        It leaves the best path somewhere, so it is the best path through the best (position, tag)
        that the Viterbi path avoids. That costs one more pass, and no top-k at each step.
        """
        through = self._best_prefixes + self._best_suffixes
        through[~self.mask] = -np.inf
        np.put_along_axis(through, self.best.tags[..., None], -np.inf, axis=2)
        flat = through.reshape(len(through), -1)
        position, tag = np.divmod(flat.argmax(axis=1), through.shape[2])
        tags = np.zeros_like(self.best.tags)
        tags[np.arange(len(tags)), position] = tag
        for step in range(1, tags.shape[1]):
            onward = self.transitions[tags[:, step - 1]] + self.emissions[:, step] + self._best_suffixes[:, step]
            np.copyto(tags[:, step], onward.argmax(axis=1), where=step > position)
        return Paths(self._trace_back(tags, position), flat.max(axis=1))


def _max_plus(scores: Array, moves: Array) -> Array:
    """max over i of scores[b, i] + moves[i, j], with the batch as the contiguous axis for speed."""
    return (np.ascontiguousarray(scores.T)[:, None, :] + moves[:, :, None]).max(axis=0).T


class CRF(nn.Module):
    """Learned transition scores over the moves that a tag scheme allows."""

    def __init__(self, allowed_moves: Array, allowed_starts: Array) -> None:
        super().__init__()
        self.transitions = nn.Parameter(torch.zeros(allowed_moves.shape))
        self.start = nn.Parameter(torch.zeros(allowed_starts.shape))
        self._allowed_moves, self._allowed_starts = allowed_moves, allowed_starts

    def lattice(self, emissions: Tensor, lengths: Array) -> Lattice:
        return Lattice(
            emissions.numpy(force=True),
            lengths,
            np.where(self._allowed_moves, self.transitions.numpy(force=True), -np.inf),
            np.where(self._allowed_starts, self.start.numpy(force=True), -np.inf),
        )

    def loss(self, emissions: Tensor, lengths: Array, tags: Array, weights: Array) -> Tensor:
        """The negative log-likelihood of `tags`, as a weighted sum over the batch. Some may be `UNKNOWN`."""
        lattice = self.lattice(emissions, lengths)
        return _NegativeLogLikelihood.apply(emissions, self.transitions, self.start, lattice, tags, weights)


class _NegativeLogLikelihood(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, emissions: Tensor, transitions: Tensor, start: Tensor, lattice: Lattice, tags: Array, weights: Array
    ) -> Tensor:
        by_transition = lattice.expected_transitions(weights)
        if (tags == UNKNOWN).any():
            fitting = lattice.through(tags)
            observed, score = fitting.marginals, fitting.log_partition
            by_transition -= fitting.expected_transitions(weights)
        else:
            observed, score = np.eye(len(start))[tags] * lattice.mask[..., None], lattice.score(tags)
            moves = tags[:, :-1][lattice.mask[:, 1:]], tags[:, 1:][lattice.mask[:, 1:]]
            np.subtract.at(by_transition, moves, weights.repeat(lattice.lengths - 1))
        by_emission = (lattice.marginals - observed) * weights[:, None, None]
        gradients = (by_emission, by_transition, by_emission[:, 0].sum(axis=0))
        ctx.gradients = [torch.from_numpy(gradient).to(emissions) for gradient in gradients]
        return emissions.new_tensor((lattice.log_partition - score) @ weights)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        return (*(upstream * gradient for gradient in ctx.gradients), None, None, None)
