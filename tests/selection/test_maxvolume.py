"""Max-volume and spectral learning against brute force and a known automaton."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from benchmarks.spectral.automaton import Automaton, ensemble_scores, learn_automaton
from benchmarks.spectral.blocks import TOLERANCE, max_volume_block, max_volume_rows
from benchmarks.spectral.hankel import Basis, Hankel
from winnow.selection.maxvolume import greedy_volume

SEEDS = st.integers(0, 10**6)
POOL = [text.split() for text in ("a b a b c", "b c a", "", "c c b a b", "a d")]


def volume(matrix, rows, columns):
    return abs(np.linalg.det(matrix[np.ix_(rows, columns)]))


def swaps(chosen, size):
    return [[*chosen[:place], other, *chosen[place + 1 :]] for place in range(len(chosen)) for other in range(size)]


@given(SEEDS)
def test_no_swap_improves_the_rows_and_brute_force_is_within_the_bound(seed):
    tall = np.random.default_rng(seed).normal(size=(9, 3))
    rows = max_volume_rows(tall, start=[0, 1, 2]).tolist()
    found = volume(tall, rows, range(3))
    assert max(volume(tall, other, range(3)) for other in swaps(rows, 9)) <= TOLERANCE * found
    # Hadamard's inequality bounds how far a local maximum can be from the global one.
    assert (
        max(volume(tall, other, range(3)) for other in combinations(range(9), 3)) <= (TOLERANCE * 3**0.5) ** 3 * found
    )


def test_the_block_is_a_local_maximum_and_mostly_the_global_one():
    shares = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        matrix = rng.random((7, 6)) * (rng.random((7, 6)) < 0.6)
        rows, columns = (side.tolist() for side in max_volume_block(sparse.csr_matrix(matrix), 3))
        found = volume(matrix, rows, columns)
        assert max(volume(matrix, other, columns) for other in swaps(rows, 7)) <= TOLERANCE * found
        assert max(volume(matrix, rows, other) for other in swaps(columns, 6)) <= TOLERANCE * found
        blocks = product(combinations(range(7), 3), combinations(range(6), 3))
        shares.append(found / max(volume(matrix, *block) for block in blocks))
    assert np.median(shares) == pytest.approx(1)


def test_the_block_shrinks_to_the_rank():
    assert [len(side) for side in max_volume_block(sparse.csr_matrix(np.outer([1.0, 2, 3], [4, 5, 6])), 2)] == [1, 1]


@given(SEEDS)
def test_each_greedy_step_is_the_best_by_determinants(seed):
    rng = np.random.default_rng(seed)
    rows, worth, chosen = rng.normal(size=(8, 3)), rng.random((8, 2)), [5]
    kernel = rows @ rows.T + 0.3 * np.eye(8)
    for step in range(1, 7):
        gains = {
            r: volume(kernel, [*chosen, r], [*chosen, r]) ** 0.5 * worth[r, step % 2]
            for r in range(8)
            if r not in chosen
        }
        chosen.append(max(gains, key=gains.get))
    assert greedy_volume(rows, 0.3, worth, [5], 6) == chosen[1:]


def holders(phrase):
    return [n for n, text in enumerate(POOL) for at in range(len(text)) if tuple(text[at : at + len(phrase)]) == phrase]


def test_the_hankel_matrix_holds_expected_counts():
    hankel = Hankel(POOL)
    assert sparse.issparse(hankel.matrix)
    expected = [[len(holders(p + s)) / 5 if p + s else 1 for s in hankel.affixes] for p in hankel.affixes]
    assert hankel.matrix.toarray() == pytest.approx(np.array(expected))


@pytest.mark.parametrize("transitions", [False, True])
def test_queries_are_the_cells_that_occur_in_the_pool(transitions):
    hankel, singles = Hankel(POOL), [(word,) for word in "abcd"]
    basis = hankel.basis(3)
    middles = [(), *singles] if transitions else [()]
    cells = {p + middle + s for p in basis.prefixes for middle in middles for s in basis.suffixes} | set(singles)
    asked = {phrase: sorted(at) for phrase, at in hankel.queries(basis, transitions).items()}
    assert asked == {phrase: holders(phrase) for phrase in cells if phrase and holders(phrase)}
    assert Hankel(POOL).basis(3) == basis


@pytest.mark.parametrize(("unit", "budget", "cost"), [("phrases", 8, len), ("tokens", 16, lambda q: sum(map(len, q)))])
def test_a_budget_in_phrases_or_tokens_is_kept(unit, budget, cost):
    hankel = Hankel(POOL)
    assert (
        4 < cost(hankel.queries(hankel.basis_within(budget, unit))) <= budget < cost(hankel.queries(hankel.basis(99)))
    )
    with pytest.raises(ValueError, match="single words"):
        hankel.basis_within(2, unit)


def test_a_known_automaton_is_recovered_from_its_exact_hankel_matrix():
    rng = np.random.default_rng(0)
    start, end, moves = rng.normal(size=3), rng.normal(size=3), dict(zip("ab", rng.normal(size=(2, 3, 3)), strict=True))

    def value(phrase):
        return np.linalg.multi_dot([start, *(moves[word] for word in phrase), end])

    phrases = [phrase for length in range(6) for phrase in product("ab", repeat=length)]
    affixes = [phrase for phrase in phrases if len(phrase) <= 2]
    learned = learn_automaton({p: value(p) for p in phrases[1:]}, Basis(affixes, affixes), states=3, empty=value(()))
    for phrase in product("ab", repeat=8):  # longer than any that it was shown
        assert learned.values(phrase, 8)[-1, 0] == pytest.approx(value(phrase))


def test_a_cell_that_was_not_asked_teaches_nothing():
    learned = learn_automaton({("a",): 1.0}, Basis([(), ("a",)], [(), ("a",)]))
    assert learned.values(["a", "a", "b"], 2) == pytest.approx(np.array([[1, 1, 0], [0, 0, 0]]))


def test_eq5_by_hand():
    def automaton(a, b):
        return Automaton(np.ones(1), np.array([a, b, 0.0]).reshape(3, 1, 1), np.ones(1), {"a": 0, "b": 1})

    scores = ensemble_scores([automaton(0.3, 0.1), automaton(0.1, 0.2)], [["a", "b"], [], ["unknown", "b"]])
    first = 3 / 4 + 1 / 3 + 3 / 5  # a, b, and a b
    assert scores == pytest.approx(np.array([[first, 3 - first], [0, 0], [1 / 3, 2 / 3]]))
