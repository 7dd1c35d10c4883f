"""The CRF against enumeration of every path."""

import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from winnow.core.types import Span
from winnow.models.tagging.crf import CRF, UNKNOWN, Lattice
from winnow.models.tagging.decoding import Decoded
from winnow.models.tagging.nesting import Nesting
from winnow.models.tagging.scheme import TagScheme

SCHEME = TagScheme(("A", "B"), ("A",))
NAMES = ["O", "B-A", "B-B", "I-A"]


def is_valid(path):
    names = ["O", *(NAMES[tag] for tag in path)]
    return all(tag != "I-A" or before in ("B-A", "I-A") for before, tag in itertools.pairwise(names))


def all_paths(emissions, transitions, start):
    paths = [path for path in itertools.product(range(4), repeat=len(emissions)) if is_valid(path)]
    return {
        path: start[path[0]]
        + sum(emissions[step][tag] for step, tag in enumerate(path))
        + sum(transitions[a][b] for a, b in itertools.pairwise(path))
        for path in paths
    }


def random_crf(seed, lengths, spread=2.0):
    generator = torch.Generator().manual_seed(seed)
    crf = CRF(SCHEME.allowed_moves, ~SCHEME.continues).double()
    crf.transitions.data.normal_(generator=generator)
    crf.start.data.normal_(generator=generator)
    return crf, spread * torch.randn(len(lengths), max(lengths), 4, generator=generator, dtype=torch.float64)


@given(st.integers(0, 10**6), st.lists(st.integers(1, 5), min_size=1, max_size=4), st.sampled_from([0.3, 3, 20]))
def test_every_answer_matches_enumeration(seed, lengths, spread):
    crf, emissions = random_crf(seed, lengths, spread)
    lattice = crf.lattice(emissions, np.array(lengths))
    moves = np.zeros((4, 4))
    for row, length in enumerate(lengths):
        scores = all_paths(emissions[row, :length].tolist(), crf.transitions.tolist(), crf.start.tolist())
        log_z = logsumexp(list(scores.values()))
        marginals = np.zeros((max(lengths), 4))
        for path, score in scores.items():
            marginals[range(length), path] += np.exp(score - log_z)
            for move in itertools.pairwise(path):
                moves[move] += np.exp(score - log_z)
        assert lattice.log_partition[row] == pytest.approx(log_z)
        assert lattice.marginals[row] == pytest.approx(marginals, abs=1e-9)
        ranked = sorted(scores, key=scores.get, reverse=True)
        for found, expected in zip((lattice.best, lattice.second_best), ranked, strict=False):
            assert tuple(found.tags[row, :length]) == expected
            assert found.scores[row] == pytest.approx(scores[expected])
        for first, stop in itertools.combinations(range(length + 1), 2):
            alike = [score for path, score in scores.items() if path[first:stop] == ranked[0][first:stop]]
            assert lattice.stretch_probability(row, first, stop) == pytest.approx(np.exp(logsumexp(alike) - log_z))
    assert lattice.expected_transitions(np.ones(len(lattice.lengths))) == pytest.approx(moves, abs=1e-9)


def test_loss_and_gradients_match_autograd_over_enumeration():
    lengths, tags = np.array([3, 1, 4]), np.array([[1, 3, 0, 0], [2, 0, 0, 0], [0, 1, 3, 3]])
    crf, emissions = random_crf(0, lengths)
    inputs = (emissions.requires_grad_(), crf.transitions, crf.start)
    expected = 0
    for row, length in enumerate(lengths):
        scores = all_paths(emissions[row, :length], crf.transitions, crf.start)
        expected += (row + 0.5) * (torch.stack(list(scores.values())).logsumexp(0) - scores[tuple(tags[row, :length])])
    found = crf.loss(emissions, lengths, tags, np.arange(len(lengths)) + 0.5)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(torch.autograd.grad(3 * found, inputs), torch.autograd.grad(3 * expected, inputs))


def test_a_forbidden_tag_with_a_huge_score_leaves_the_answers_finite():
    crf, _ = random_crf(0, [2])
    lattice = crf.lattice(torch.tensor([[[0, 0, 0, 5000.0], [0, 0, 0, 0]]]), np.array([2]))
    assert lattice.marginals.sum(axis=2) == pytest.approx(1)
    assert is_valid(lattice.best.tags[0])


def test_a_sequence_with_one_path_has_no_runner_up():
    lattice = Lattice(np.zeros((1, 2, 1)), np.array([2]), np.zeros((1, 1)), np.zeros(1))
    assert lattice.second_best.scores[0] == -np.inf


@given(st.integers(0, 10**6), st.lists(st.booleans(), min_size=1, max_size=5))
def test_a_partial_label_costs_what_all_the_paths_that_fit_it_do(seed, known):
    crf, emissions = random_crf(seed, [len(known)])
    emissions.requires_grad_()
    scores = all_paths(emissions[0], crf.transitions, crf.start)
    path = list(scores)[seed % len(scores)]
    fitting = [s for other, s in scores.items() if all(a == b for a, b, k in zip(path, other, known, strict=True) if k)]
    expected = 0.7 * (torch.stack(list(scores.values())).logsumexp(0) - torch.stack(fitting).logsumexp(0))
    found = crf.loss(emissions, np.array([len(known)]), np.where(known, path, UNKNOWN)[None], np.array([0.7]))
    assert found.item() == pytest.approx(expected.item(), abs=1e-9)
    parameters = [emissions, crf.transitions, crf.start]
    wanted = torch.autograd.grad(expected, parameters, allow_unused=True, materialize_grads=True)
    for gradient, other in zip(torch.autograd.grad(found, parameters), wanted, strict=True):
        assert gradient.numpy() == pytest.approx(other.numpy(), abs=1e-9)


@given(st.integers(0, 10**6), st.integers(0, 3), st.integers(1, 4), st.sampled_from("AB"))
def test_a_spans_chance_is_that_of_the_paths_that_hold_exactly_it(seed, first, length, label):
    crf, emissions = random_crf(seed, [4])
    covered, offsets = range(first, min(first + length, 4)), np.array([(token, token + 1) for token in range(4)])
    scores = all_paths(emissions[0].tolist(), crf.transitions.tolist(), crf.start.tolist())
    span, total = Span(covered.start, covered.stop, label), logsumexp(list(scores.values()))
    holding = [s for path, s in scores.items() if span in SCHEME.decode(np.array(path), offsets, np.ones(4))]
    found = Decoded(SCHEME, Nesting(), offsets, crf.lattice(emissions, np.array([4])), range(1)).chances([span])[span]
    assert found == pytest.approx(sum(np.exp(score - total) for score in holding), abs=1e-9)
