"""What answers about phrases say of the classes: they vote on the pool, and a model learns from that and from itself.

It sees no labelled text, so people's labels can tell fairly how far to trust it.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, log_expit, softmax

from winnow.core.types import Array, Label
from winnow.models.classification.landscape import lead
from winnow.models.classification.rows import Rows
from winnow.models.classification.space import Space
from winnow.selection.phrases import indicators

TEXTS = 10_000
_PASSES, _STEPS = 4, 8
# Of a row's squared length. In long texts, embeddings would pull thousands of guesses towards topics.
_EMBEDDING_SHARE = 0.2
_SHARPNESS, _SHARPNESS_IF_LONG = 4.0, 1.0
_VOTES_SAY, _VOTES_KEPT = 0.7, 0.15  # beside the model: in its next guesses, and in the end
_EVENING = 0.35  # at 1, each class's votes would sum to the same
_HALF_TAUGHT = 200  # texts for each class, with which the model has half its say
_BURST_PENALTY = 6.0
_STEEPNESS = 10.0  # of the chance of a tick, over a class's share of the phrase's texts


def from_phrases(space: Space, answers: Sequence[Label], classes: Sequence[str], named: Array) -> Array:
    """Stored weights with a lead of 1, like `named`, which are those of the classes' names."""
    texts, numbers = space.readable[:TEXTS], [space.terms.number[answer.text] for answer in answers]
    stored, ticks = space.stored_rows(texts), indicators(answers, classes).astype(np.float32)
    holders = stored.terms[:, numbers].T.sign().tocsr()
    if not (ticks.T @ holders).any():  # no text that has been encoded yet holds a ticked phrase
        return named
    votes = _votes(stored, numbers, ticks, space.embeds)
    named = named * _names_say(stored @ named, holders, ticks, space.embeds)
    found, sureness = self_trained(space, stored, votes, named), max(_sharpness(space, len(classes)), 2)
    found[-1] += _bias(sureness * (stored @ found), holders, ticks) / sureness
    return found.astype(np.float32)


def self_trained(space: Space, stored: Rows, votes: Array, named: Array) -> Array:
    """From two sets of weights to those that the pool bears out, with a lead of 1. `stored` are its first TEXTS."""
    texts, classes = space.readable[:TEXTS], votes.shape[1]
    learned_share = 1 / (1 + _HALF_TAUGHT * classes / len(texts))
    learned = _refitted(space, texts, stored @ (_VOTES_SAY * votes + named), learned_share, _sharpness(space, classes))
    found = learned_share * learned / lead(stored @ learned) + _VOTES_KEPT * votes
    found += (1 - learned_share) * (2 * named + votes / 2)
    return found / lead(stored @ found)


def _sharpness(space: Space, classes: int) -> float:
    return (_SHARPNESS if space.embeds else _SHARPNESS_IF_LONG) * (1 + np.log(max(classes / 4, 1)) / 2)


def _votes(stored: Rows, numbers: Sequence[int], ticks: Array, are_short: bool) -> Array:
    """As weights. A long text holds phrases of every class, so there only more votes than usual count."""
    weights = np.zeros((stored.width, ticks.shape[1]), np.float32)
    weights[numbers] = ticks
    cast = stored @ weights
    if are_short:
        weights /= np.maximum(cast.sum(axis=0), 1e-9) ** _EVENING
    else:
        weights[-1] = -cast.mean(axis=0)
    return weights / lead((stored @ weights)[cast.any(axis=1)])


def _names_say(scores: Array, holders: sparse.csr_matrix, ticks: Array, are_short: bool) -> float:
    """Names guide the first few answers, and keep their say only if they foretell those well, as "Sports" does.

    In long texts they never keep it: what they know of those is the sum of their words' meanings, which is the topic.
    """
    classes, ticked = ticks.shape[1], np.flatnonzero(ticks.any(axis=1))
    right = ((holders @ np.eye(classes)[scores.argmax(axis=1)]) * ticks).sum(axis=1)
    agreement = (right / np.maximum(holders.getnnz(axis=1), 1))[ticked].mean()
    kappa = max(agreement * classes - 1, 0) / max(classes - 1, 1)
    return float(min(5 * kappa**4, 1) * are_short + 1 / (1 + len(ticked) / classes))


def _refitted(space: Space, texts: Sequence[str], told: Array, learned_share: float, sharpness: float) -> Array:
    """Each pass fits chances, not the likeliest class: a doubtful text then teaches little, and nothing wrong."""
    space = space.with_embedding_share(_EMBEDDING_SHARE * space.embeds)
    rows = space.rows(texts)
    # A word that recurs within a text names its subject, on which the guesses would otherwise settle.
    scales = 1 / (1 + _BURST_PENALTY * space.terms.burstiness)
    terms = rows.terms @ sparse.diags(scales)
    restored = np.sqrt(rows.terms.power(2).sum() / terms.power(2).sum())
    rows, scores = Rows(terms * restored, rows.dense), told
    for _ in range(_PASSES):
        if not space.embeds:
            scores = scores - scores.mean(axis=0)
        guesses = softmax(scores * (sharpness / lead(scores)), axis=1).astype(np.float32)
        weights, bias = _ridge(rows, guesses)
        fitted = rows @ weights + bias
        fitted -= (guesses - fitted) / 2  # about what the other texts say, or each would confirm its own guess
        scores = told + learned_share * fitted / lead(fitted)
    weights[: len(scales)] *= restored * scales[:, None]
    found = space.from_rows(weights)
    found[-1] += bias
    return found


def _ridge(rows: Rows, targets: Array) -> tuple[Array, Array]:
    """Weights and bias, by conjugate gradients."""
    usual = targets.mean(axis=0)
    left = rows.summed(targets - usual)
    weights, direction, size = np.zeros_like(left), left.copy(), (left**2).sum(axis=0)
    for _ in range(_STEPS):
        scores = rows @ direction
        change = rows.summed(scores - scores.mean(axis=0)) + direction
        step = size / np.maximum((direction * change).sum(axis=0), 1e-20)
        weights += step * direction
        left -= step * change
        before, size = size, (left**2).sum(axis=0)
        direction = left + size / np.maximum(before, 1e-20) * direction
    return weights, usual - (rows @ weights).mean(axis=0)


def _bias(scores: Array, holders: sparse.csr_matrix, ticks: Array) -> Array:
    """That explains the answers best, "can't tell" too: they are all that is known of how common each class is.

    A class is likely to be ticked once it has some share of the phrase's texts. That share is fitted with the bias.
    """
    counts = holders.getnnz(axis=1)
    means, weights = sparse.diags(1 / np.maximum(counts, 1)) @ holders, (counts / (counts + 10))[:, None]

    def cost(values: Array) -> tuple[float, Array]:
        bias, chances = values[:-1], softmax(scores + values[:-1], axis=1)
        odds = _STEEPNESS * (means @ chances - values[-1])
        errors = _STEEPNESS * weights * (expit(odds) - ticks)
        pull = means.T @ errors
        slope = (chances * (pull - (pull * chances).sum(axis=1, keepdims=True))).sum(axis=0) + bias
        loss = -(weights * log_expit(np.where(ticks, odds, -odds))).sum() + bias @ bias / 2
        return loss, np.r_[slope, -errors.sum()]

    start = np.r_[np.zeros(scores.shape[1]), 0.5]
    return minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": 15}).x[:-1]
