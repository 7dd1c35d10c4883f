"""What a user's knowledge says of the classes, as weights, and how far people's labels bear each source out."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from sklearn.preprocessing import normalize

from winnow.core.types import Array, Label
from winnow.models.classification.landscape import lead
from winnow.models.classification.logistic import chances_of, fit_logistic, loss_of
from winnow.models.classification.space import Space
from winnow.selection.phrases import indicators

_GUESS_WEIGHT = 4.0  # against the regulariser: with more, it would learn a source's mistakes by heart
_SILENT_WEIGHT = 0.05  # of a text that a source says nothing of, against one that it labels


def from_names(space: Space, names: Sequence[Label], classes: Sequence[str]) -> Array:
    owners = indicators(names, classes)
    named = owners.any(axis=0)
    weights = np.zeros((len(space.landscape.centre), len(classes)), np.float32)
    if space.has_meanings and named.sum() > 1:
        embeddings = normalize(owners[:, named].T @ space.meanings([name.text for name in names]))
        weights[:, named] = space.landscape.from_names(embeddings.astype(np.float32))
    return space.from_points(weights)


def from_guesses(space: Space, guesses: Sequence[Label], classes: Sequence[str]) -> Array:
    """A model of one source's labels. The rest of the pool stands for all classes, so one class is enough."""
    guessed = {guess.text for guess in guesses}
    others = [text for text in space.texts if text not in guessed]
    truth = np.vstack([indicators(guesses, classes), np.zeros((len(others), len(classes)))])
    silent = ~truth.any(axis=1)
    truth[silent] = 1
    truth = normalize(truth, "l1")
    weights = np.where(silent, min(_SILENT_WEIGHT, len(guesses) / max(silent.sum(), 1)), 1)
    weights[~silent] *= balanced(truth[~silent])
    rows = space.rows([*(guess.text for guess in guesses), *others])
    fitted = fit_logistic(rows, truth, _GUESS_WEIGHT * weights, np.zeros(1), each=False)
    return space.from_rows(fitted / lead(rows @ fitted))


def usual_trust(classes: int) -> float:
    return 1 + np.log(classes)


def trust(scores: Array, shares: Array, base: Array, truth: Array, weights: Array, each: bool) -> Array:
    """A factor for each source's `scores`, (sources, texts, classes). Without labels it is its share of the usual."""
    usual = usual_trust(truth.shape[1])
    spread = usual / 2

    def cost(factors: Array) -> tuple[float, Array]:
        summed, off = base + np.tensordot(factors, scores, 1), (factors - usual * shares) / spread
        errors = weights[:, None] * (chances_of(summed, each) - truth)
        return weights @ loss_of(summed, truth, each) + off @ off / 2, np.tensordot(scores, errors, 2) + off / spread

    return minimize(cost, np.ones(len(scores)), jac=True, bounds=[(0, None)] * len(scores)).x


def balanced(truth: Array) -> Array:
    """Weights for texts by which each class weighs the same, so that a rare one is soon learned."""
    shares = 1 / (truth @ truth.sum(axis=0))
    return shares / shares.mean() if len(shares) else shares
