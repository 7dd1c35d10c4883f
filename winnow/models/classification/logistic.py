"""Logistic regression whose bias suits texts that it has not seen."""

import warnings

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from winnow.core.types import Array

NEVER = -30  # the score of a class without an example
# At 0 the classes count as equally common, and at 1/2 as common as among the labels. Neither is known
# of the pool, because the texts that get labelled are no fair sample of it.
_TRUST_IN_SHARES = 1 / 3


def fit_logistic(features: sparse.csr_matrix, targets: Array, weights: Array, classes: int, memorised: float) -> Array:
    """Weights with the bias as their last row, (features + 1, classes). A class with no example is never chosen.

    With few texts and many features, a fit explains each text by words of its own. New texts lack those, so
    the fitted bias would give them all the commonest class. It is set from the scores that the texts would get
    if each were left out. `memorised` is how much of a text's pull on its own score no other text would
    make up for; at 0 the bias stays as fitted.
    """
    fitted, (present, targets) = np.zeros((features.shape[1] + 1, classes)), np.unique(targets, return_inverse=True)
    fitted[-1, np.setdiff1d(np.arange(classes), present)] = NEVER
    if len(present) > 1 and features.shape[1]:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the ranking has settled long before
            warnings.filterwarnings("ignore", "The number of unique classes")  # many classes with one label each
            model = LogisticRegression(max_iter=60, tol=1e-4).fit(features, targets, sample_weight=weights)
        rows = np.vstack([model.coef_.T, model.intercept_])
        rows = np.hstack([-rows / 2, rows / 2]) if len(present) == 2 else rows
        if memorised:
            scores, truth = features @ rows[:-1] + rows[-1], np.eye(len(present), dtype=bool)[targets]
            rows[-1] += _fair_shift(scores - memorised * _own_pull(features, scores, truth, weights), truth)
        fitted[:, present] = rows
    return fitted


def _own_pull(features: sparse.csr_matrix, scores: Array, truth: Array, weights: Array) -> Array:
    """What each text adds to its own scores beyond what it adds to another's.

    The fitted weights are the sum of the texts' features, each times its weighted error, so this needs no more fits.
    """
    errors = weights[:, None] * (truth - softmax(scores, axis=1)) / (2 if truth.shape[1] == 2 else 1)
    with_itself = np.asarray(features.multiply(features).sum(axis=1)).ravel()
    with_others = (features @ np.asarray(features.sum(axis=0)).ravel() - with_itself) / (len(truth) - 1)
    return errors * (with_itself - with_others)[:, None]


def _fair_shift(scores: Array, truth: Array) -> Array:
    """To the middle of the classes' mean scores, and from there towards each class winning its share of the texts."""
    middle = np.mean([scores[members].mean(axis=0) for members in truth.T], axis=0)
    centred = scores - middle
    second, first = np.sort(centred, axis=1)[:, -2:, None].transpose(1, 0, 2)
    leads = centred - np.where(centred == first, second, first)
    surplus = [np.quantile(lead, 1 - share) for lead, share in zip(leads.T, truth.mean(axis=0), strict=True)]
    return -middle - _TRUST_IN_SHARES * np.array(surplus)
