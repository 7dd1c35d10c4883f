"""The chance that a proposed span or class is right, by how the like of it has fared with people."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from winnow.core.types import Array

# Who proposes a part: the model alone, a term, an imported prediction, or the model against such a prediction.
ALONE, TERM, IMPORTED, AGAINST = range(4)
# Before any label, for each of those: the log-odds where the model is undecided, and the weight of its own log-odds.
_USUAL = np.array([(-0.3, 0.7), (1.5, 0.2), (1.1, 0.2), (-1.3, 0.3)])
_SPREADS = np.array([(0.7, 0.4), (1.0, 0.3), (0.5, 0.2), (0.5, 0.2)])
_LABEL_SPREAD = 0.4
_SUREST = 0.99


@dataclass(frozen=True)
class Proposal:
    part: Any  # of an answer
    label: int  # its place among the control's
    proposers: tuple[int, ...]
    belief: float  # the model's, from 0 to 1; a half if there is no model


class Referee:
    """A logistic regression that is drawn towards the usual weights, so that a few labels move it only a little.

    Each label has a weight of its own for the model, and one for those who know more.
    """

    def __init__(self, labels: int, weights: Array | None = None) -> None:
        self._labels = max(labels, 1)
        self._usual = np.r_[_USUAL.ravel(), np.zeros(2 * self._labels)]
        self.weights = self._usual if weights is None else weights

    def learn(self, proposals: Sequence[Proposal], right: Sequence[bool]) -> None:
        features, signs = self._features(proposals), 2 * np.array(right, float) - 1
        spreads = np.r_[_SPREADS.ravel(), np.full(2 * self._labels, _LABEL_SPREAD)]

        def cost(weights: Array) -> tuple[float, Array]:
            margins, off = signs * (features @ weights), (weights - self._usual) / spreads
            return off @ off / 2 - log_expit(margins).sum(), off / spreads - features.T @ (signs * expit(-margins))

        self.weights = minimize(cost, self._usual, jac=True, method="L-BFGS-B").x

    def chances(self, proposals: Sequence[Proposal]) -> list[float]:
        return expit(self._features(proposals) @ self.weights).tolist()

    def _features(self, proposals: Sequence[Proposal]) -> sparse.csr_matrix:
        features = sparse.dok_matrix((len(proposals), len(self._usual)))
        odds = logit(np.clip([proposal.belief for proposal in proposals], 1 - _SUREST, _SUREST))
        for row, proposal in enumerate(proposals):
            for proposer in proposal.proposers:
                features[row, 2 * proposer], features[row, 2 * proposer + 1] = 1, odds[row]
            is_known = TERM in proposal.proposers or IMPORTED in proposal.proposers
            features[row, _USUAL.size + 2 * proposal.label + is_known] = 1
        return features.tocsr()
