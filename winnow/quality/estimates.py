"""A model's F1 before there are enough evaluation tasks: what it expects of itself, corrected by the few there are."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit, logit

from winnow.core.types import Array

# Chosen on development data: see benchmarks/README.md.
_HARDEST = 0.25  # the least sure share of the texts, which those that were labelled resemble
_SPREAD, _TAILS = 6.0, 4  # of Student's t, in points: how far a model's own expectation tends to be off
_MOST_TELLING = 50  # parts: however many are labelled, they tell only roughly how a mean over classes is off
_SCORES = np.linspace(0.05, 99.95, 1000)


@dataclass(frozen=True)
class Estimate:
    """From 0 to 100. The range is meant to hold the truth nine times in ten."""

    score: float
    low: float
    high: float


@dataclass(frozen=True)
class Expected:
    """What a model expects of its own answers. Both have a row a text, and a column for each F1 that is averaged."""

    right: Array  # parts
    total: Array  # the mean of the parts that it gives, and of those that are true

    def last(self, count: int) -> Expected:
        return Expected(self.right[len(self.right) - count :], self.total[len(self.total) - count :])


def own_score(sample: Expected, unlearned: int, learned: Array) -> float:
    """On new texts. The `sample` stands for so many `unlearned` texts; `learned` counts the others' true parts.

    Those were picked for being hard, so what is left flatters the model. It knows them by heart, and is credited
    with as much of them as it expects of the texts that it is least sure of.
    """
    right, total = sample.right.sum(axis=1), sample.total.sum(axis=1)
    right, total, weight = right[total > 0], total[total > 0], unlearned / len(sample.right)
    if not len(total):
        return 0.0
    share = max(_HARDEST, learned.sum() / (learned.sum() + weight * total.sum()))
    hardest = np.argsort(right / total, kind="stable")[: int(np.ceil(share * len(total)))]
    rights = weight * sample.right.sum(axis=0) + learned * right[hardest].sum() / total[hardest].sum()
    totals = weight * sample.total.sum(axis=0) + learned
    occurs = -np.expm1(-2 * totals)  # a class that is neither true nor given anywhere does not count
    return 100 * float(np.average(rights / np.maximum(totals, 1e-9), weights=occurs))


def corrected(own: float, expected: Expected, right: Array, total: Array) -> Estimate:
    """By Bayes' rule, from how the model did on some random texts against what it `expected` of just those.

    The prior's tails are heavy, so that where the texts contradict the model, the estimate follows them.
    """
    weights = -(_TAILS + 1) / 2 * np.log1p(((_SCORES - own) / _SPREAD) ** 2 / _TAILS)
    if total.any():
        hoped = expected.right.sum() / expected.total.sum() if expected.total.any() else own / 100
        odds = logit(_SCORES / 100) + _odds(hoped) - _odds(own / 100)
        # The parts of one text tend to be right or wrong together.
        size, share = np.sqrt(total.sum() * np.count_nonzero(total)), right.sum() / total.sum()
        size = 1 / (1 / size + 1 / _MOST_TELLING)
        weights += size * (share * log_expit(odds) + (1 - share) * log_expit(-odds))
    below = np.cumsum(np.exp(weights - weights.max()))
    return Estimate(*_SCORES[np.searchsorted(below / below[-1], [0.5, 0.05, 0.95])].round(2).tolist())


def tempered(chances: Array, sharpness: float, shift: float = 0) -> Array:
    return expit(sharpness * logit(np.clip(chances, 1e-9, 0.999)) + shift)


def _odds(share: float) -> float:
    return logit(np.clip(share, 0.02, 0.98))
