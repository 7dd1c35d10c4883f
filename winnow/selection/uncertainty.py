"""The strategies of Active² Learning (Hazra et al. 2021), and how they become an order."""

import numpy as np

from winnow.core.types import Array

# These average over a text's tokens; the others judge its answer as a whole.
_AVERAGED = frozenset({"entropy", "least-confidence", "coverage"})
_LEAST_COVERAGE = 1e-4  # one word that nothing attends to must not outweigh all else


def margin(best: Array, second: Array) -> Array:
    """Eq. 3, from the log-probabilities of the two likeliest answers. Small means unsure."""
    return np.exp(best) - np.exp(second)


def token_entropy(marginals: Array, lengths: Array) -> Array:
    """Eq. 4: the mean of -p log p over each token's likeliest tag.

    `marginals` is (batch, time, tags), and zero in the padding.
    """
    likeliest = marginals.max(axis=2)
    return -(likeliest * np.log(np.where(likeliest > 0, likeliest, 1))).sum(axis=1) / lengths


def class_entropy(probabilities: Array) -> Array:
    """Shannon's entropy, summed over a text's decisions; `probabilities` is (texts, decisions, options)."""
    return -(probabilities * np.log(np.maximum(probabilities, 1e-12))).sum(axis=(1, 2))


def disagreement(answers: Array) -> Array:
    """Eq. 5 (BALD): the share of dropout passes that differ from the commonest answer.

    `answers` is (passes, batch, time), with equal values in the padding.
    """
    agreeing = np.stack([(answers == answer).all(axis=2).sum(axis=0) for answer in answers])
    return 1 - agreeing.max(axis=0) / len(answers)


def least_confidence(best: Array, lengths: Array) -> Array:
    """Eq. 6 with its sign turned: minus the log-probability of the best answer, per token."""
    return -best / lengths


def coverage(attention: Array) -> float:
    """Eq. 7, on attention of shape (target, source) without padding. Zero when every source token is covered."""
    return float(np.log(attention.sum(axis=0).clip(_LEAST_COVERAGE, 1)).mean())


def distraction(attention: Array) -> float:
    """Eq. 8 and 9: minus the mean kurtosis of each target token's attention.

    Uniform attention has no kurtosis. It gets 1, the least that there is, as the most distracted of all.
    """
    deviations = attention.astype(np.float64) - 1 / attention.shape[1]
    variance, fourth = (deviations**2).mean(axis=1), (deviations**4).mean(axis=1)
    return -float(np.divide(fourth, variance**2, out=np.ones_like(fourth), where=variance > 1e-12).mean())


def errors(chances: Array) -> Array:
    """The gradient of the loss in each row's scores, if its likeliest option were right."""
    return chances - (np.arange(chances.shape[1]) == chances.argmax(axis=1)[:, None])


def per_cost(uncertainty: Array, strategy: str, tokens: Array, costs: Array) -> Array:
    """A text's total uncertainty, divided by what labelling it costs."""
    if strategy == "distraction":  # it is negative, and no amount of anything
        return uncertainty
    return uncertainty * (tokens if strategy in _AVERAGED else 1) / costs


def passes(uncertainty: Array, strategy: str, threshold: float) -> Array:
    """The paper's rule: a margin at or under the threshold, any other score at or over it."""
    return 1 - uncertainty <= threshold if strategy == "margin" else uncertainty >= threshold


def objection(odds: float) -> float:
    """From 0 to 1, by a model's odds against an annotation. People are mostly right, so nine to one make a half."""
    return odds / (odds + 9)
