"""Logistic regression on top of what is believed already, and a bias that suits texts that it has not seen."""

import numpy as np
import torch
from scipy.special import expit, log_expit, log_softmax, softmax

from winnow.core.types import Array
from winnow.models.classification.rows import Rows

# At 0 the classes count as equally common, and at 1/2 as common as among the labels. Neither is known
# of the pool, because the texts that get labelled are no fair sample of it.
_TRUST_IN_SHARES = 1 / 3
_ITERATIONS = 40  # the ranking has settled long before the loss


def chances_of(scores: Array, each: bool) -> Array:
    """With `each`, a text may have any number of the classes."""
    return expit(scores) if each else softmax(scores, axis=1)


def loss_of(scores: Array, truth: Array, each: bool) -> Array:
    """One number a text."""
    if each:
        return -(truth * log_expit(scores) + (1 - truth) * log_expit(-scores)).sum(axis=1)
    return -(truth * log_softmax(scores, axis=1)).sum(axis=1)


def fit_logistic(rows: Rows, truth: Array, weights: Array, offsets: Array, each: bool) -> Array:
    """What must be added to `offsets`, as weights of shape (features, classes) that are kept small."""
    used, columns = rows.without_unused()
    found = torch.zeros(used.width, truth.shape[1])
    truth, weights = truth.astype(np.float32), weights.astype(np.float32)

    def loss() -> float:
        scores = used @ found.numpy() + offsets
        errors = (weights[:, None] * (chances_of(scores, each) - truth)).astype(np.float32)
        found.grad = (found + torch.from_numpy(used.summed(errors))) / weights.sum()
        return float((weights @ loss_of(scores, truth, each) + float(found.square().sum()) / 2) / weights.sum())

    # SciPy's L-BFGS takes ten times as long with this many weights.
    search = torch.optim.LBFGS(
        [found], max_iter=_ITERATIONS, history_size=8, tolerance_change=1e-6, line_search_fn="strong_wolfe"
    )
    search.step(loss)
    fitted = np.zeros((rows.width, truth.shape[1]), np.float32)
    fitted[columns] = found.numpy()
    return fitted


def left_out(rows: Rows, scores: Array, truth: Array, weights: Array, each: bool) -> Array:
    """About the scores that the texts of a fit would get if each were left out.

    The fitted weights are the sum of the texts' features, each times its weighted error, so that needs no more fits.
    """
    with_itself = rows.squared_lengths()
    with_others = ((rows @ rows.summed(np.ones((len(rows), 1))))[:, 0] - with_itself) / max(len(rows) - 1, 1)
    return scores - (weights * (with_itself - with_others))[:, None] * (truth - chances_of(scores, each))


def fair_bias(rows: Rows, scores: Array, truth: Array, weights: Array, each: bool) -> Array:
    """What to add to each class's score.

    With few texts and many features, a fit explains each text by words of its own. New texts lack those, so
    the fitted bias would give them all the commonest class. It is set from the scores that the texts would get
    if each were left out.
    """
    unseen = left_out(rows, scores, truth, weights, each)
    shift, present = np.zeros(truth.shape[1]), truth.any(axis=0)
    if each:
        for column in np.flatnonzero(present & ~truth.all(axis=0)):
            own, wanted = unseen[:, column] / 2, truth[:, column]
            shift[column] = np.diff(_fair_shift(np.c_[-own, own], np.c_[~wanted, wanted]))[0]
    elif present.sum() > 1:
        shift[present] = _fair_shift(unseen[:, present], truth[:, present])
    return shift


def _fair_shift(scores: Array, truth: Array) -> Array:
    """To the middle of the classes' mean scores, and from there towards each class winning its share of the texts."""
    middle = np.mean([scores[members].mean(axis=0) for members in truth.T], axis=0)
    centred = scores - middle
    second, first = np.sort(centred, axis=1)[:, -2:, None].transpose(1, 0, 2)
    leads = centred - np.where(centred == first, second, first)
    surplus = [np.quantile(lead, 1 - share) for lead, share in zip(leads.T, truth.mean(axis=0), strict=True)]
    return -middle - _TRUST_IN_SHARES * np.array(surplus)
