"""The equations of Active² Learning against hand calculation."""

from math import exp, log

import numpy as np
import pytest
import torch

from winnow.models.filters.similarity import cluster_loss, siamese_similarity
from winnow.selection import uncertainty
from winnow.selection.clustering import similarity


def test_eq1_similarity():
    first, second = np.array([[0.0, 0.0], [1.0, 1.0]]), np.array([[3.0, 4.0], [1.0, 1.0]])
    assert similarity(first, second).diagonal() == pytest.approx([exp(-5), 1])
    assert siamese_similarity(torch.tensor(first), torch.tensor(second)).tolist() == pytest.approx([exp(-5), 1])


def test_eq2_cluster_loss():
    anchor = torch.tensor([[0.9, 0.1], [0.3, 0.7]])
    positive = torch.tensor([[0.8, 0.2], [0.4, 0.6]])
    negative = torch.tensor([[0.25, 0.75], [0.5, 0.5]])
    pairs = -0.7 * (log(0.8) + log(0.6)) / 2 - 0.3 * (log(0.75) + log(0.5)) / 2
    printed = (0.8 * log(0.8) + 0.2 * log(0.2) + 0.4 * log(0.4) + 0.6 * log(0.6)) / 2
    of_mean = 0.6 * log(0.6) + 0.4 * log(0.4)
    assert cluster_loss(anchor, positive, negative, per_example=True).item() == pytest.approx(pairs + 0.1 * printed)
    assert cluster_loss(anchor, positive, negative).item() == pytest.approx(pairs + 0.1 * of_mean)


def test_eq3_margin():
    assert uncertainty.margin(np.log([0.5, 1.0]), np.array([log(0.3), -np.inf])) == pytest.approx([0.2, 1.0])


def test_eq4_entropy_ignores_padding():
    marginals = np.array([[[0.5, 0.3, 0.2], [0.1, 0.9, 0.0]], [[0.2, 0.2, 0.6], [0.0, 0.0, 0.0]]])
    expected = [-(0.5 * log(0.5) + 0.9 * log(0.9)) / 2, -0.6 * log(0.6)]
    assert uncertainty.token_entropy(marginals, np.array([2, 1])) == pytest.approx(expected)


def test_eq5_bald_counts_whole_answers():
    first = [[1, 0], [1, 2], [1, 2], [0, 2], [1, 2]]  # the mode, [1, 2], three times in five
    assert uncertainty.disagreement(np.array([first, [[3, 3]] * 5]).swapaxes(0, 1)) == pytest.approx([0.4, 0])


def test_eq6_least_confidence():
    assert uncertainty.least_confidence(np.log([0.25, 1.0]), np.array([2, 5])) == pytest.approx([log(2), 0])


def test_cost_divides_a_texts_total_uncertainty():
    scores, tokens, costs = np.array([0.5, 0.5]), np.array([2, 10]), np.array([4, 12])
    assert uncertainty.per_cost(scores, "margin", tokens, costs) == pytest.approx([0.5 / 4, 0.5 / 12])
    assert uncertainty.per_cost(scores, "entropy", tokens, costs) == pytest.approx([1 / 4, 5 / 12])


def test_thresholds_point_as_in_the_paper():
    assert uncertainty.passes(1 - np.array([0.1, 0.6]), "margin", 0.2).tolist() == [True, False]
    assert uncertainty.passes(np.array([0.1, 0.6]), "bald", 0.2).tolist() == [False, True]
