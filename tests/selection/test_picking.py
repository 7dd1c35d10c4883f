"""The filters that pick one text after another, against independent answers."""

import numpy as np
import pytest
from sklearn.preprocessing import normalize

from tests.samples import CLASSES, CLASSIFIED, SPANS, Solo, unlabelled
from winnow.core.types import Reading
from winnow.learning.learner import Lesson
from winnow.models.filters.gradients import gradients
from winnow.selection import ordering, variance
from winnow.selection.clustering import far_apart_by_chance
from winnow.settings import Settings


@pytest.mark.parametrize("seed", range(5))
def test_each_pick_takes_most_off_the_variance_for_its_cost(seed):
    rng = np.random.default_rng(seed)
    points, known = (normalize(rng.random((count, 6)) ** 4) for count in (10, 3))
    weights, costs, expected = np.r_[1, rng.random(9)], 1 + rng.random(10), []
    everything = np.vstack([points, known])
    kernel, noise = (everything @ everything.T) ** 2, 0.3 / np.r_[weights, 1, 1, 1]

    def left(chosen):
        seen = [*chosen, 10, 11, 12]
        explained = kernel[:, seen] @ np.linalg.solve(kernel[np.ix_(seen, seen)] + np.diag(noise[seen]), kernel[seen])
        return weights @ np.diag(kernel - explained)[:10]

    for _ in range(5):
        gains = {n: (left(expected) - left([*expected, n])) / costs[n] for n in range(10) if n not in expected}
        expected.append(max(gains, key=gains.get))
    assert variance.most_teaching(variance.Sites(points, weights, np.arange(10)), known, costs, 5)[0] == expected


def test_a_text_stands_for_those_whose_tokens_it_holds():
    points, owners = np.eye(4)[[0, 1, 0, 1, 2, 3]], np.array([0, 0, 1, 2, 3, 4])
    picks, teachers = variance.most_teaching(variance.Sites(points, np.ones(6), owners), np.eye(4)[3:], np.ones(6), 2)
    assert (picks, teachers.tolist()) == ([0, 3], [0, 0, 0, 3, 4, 5])


def test_drawn_sites_weigh_as_much_as_all():
    weights, rng = np.r_[50, np.ones(99)], np.random.default_rng(0)
    draws = [variance.drawn(weights, 30, rng) for _ in range(300)]
    assert all(kept[0] == 0 and len(kept) < 40 for kept, _ in draws)
    assert np.mean([own.sum() for _, own in draws]) == pytest.approx(149, rel=0.03)


def test_the_shortlist_is_drawn_by_the_square_of_the_worth():
    firsts = [ordering.by_chance(np.array([1.0, 2.0, 0.0]), 1, seed)[0] for seed in range(1000)]
    assert np.bincount(firsts, minlength=3) / 1000 == pytest.approx([0.2, 0.8, 0], abs=0.03)


def test_sketched_gradients_keep_their_inner_products():
    rng = np.random.default_rng(0)
    layers = [(rng.normal(size=(3, 4)), 1 + rng.normal(size=(3, 20))) for _ in range(6)]
    exact = normalize(np.stack([(errors.T @ inputs).ravel() for errors, inputs in layers]))
    found = normalize(gradients([Reading(own[1], np.ones(3) / 3, np.ones(1), own) for own in layers]))
    assert np.abs(exact @ exact.T - np.eye(6)).max() > 0.4
    assert found @ found.T == pytest.approx(exact @ exact.T, abs=0.15)


def test_badge_starts_at_the_longest_and_passes_over_copies():
    points = np.array([[1.0, 0], [0, 3], [0, 3], [1, 0], [-1, -1]])
    picks, nearest = far_apart_by_chance(points, points[:0], 3, 0)
    assert picks[0] == 1 and len({tuple(points[pick]) for pick in picks}) == 3
    assert (points[nearest] == points).all()
    assert far_apart_by_chance(points, points[:2], 1, 0)[0] == [4]


@pytest.mark.parametrize("name", ["variance", "badge"])
def test_what_is_on_a_screen_is_not_asked_again(resources, name):
    learner, pool = Solo(CLASSES, Settings(filter=name, suggestions="never"), resources), unlabelled(CLASSIFIED[20:200])
    learner.fit(CLASSIFIED[:20])

    def first(awaited=()):
        picks = learner.team.choose([Lesson(CLASSIFIED[:20])], pool, 40, on_screens=awaited).picks
        return [pick.id for pick in picks if pick.reason == "uncertain"][:8]

    assert len({*first(first()), *first()}) >= 15


@pytest.mark.parametrize(
    ("settings", "filters"),
    [
        ({"per_cluster": 2}, ["variance", "variance"]),
        ({"clusters": 5}, ["siamese", "cosine"]),
        ({"pairs": "sick.tsv"}, ["siamese", "cosine"]),
        ({"clusters": 5, "filter": "badge"}, ["badge", "badge"]),
    ],
)
def test_settings_of_clusters_keep_a_filter_that_has_them(resources, settings, filters):
    assert [Solo(problem, Settings(**settings), resources).selector.filter for problem in (SPANS, CLASSES)] == filters


@pytest.mark.usefixtures("short_training")
def test_the_filter_that_an_earlier_default_stored_is_dropped(resources):
    old, new = (Solo(CLASSES, Settings(filter=name), resources) for name in ("siamese", "auto"))
    old.run_round(CLASSIFIED[:20], unlabelled(CLASSIFIED[20:200]), 20)
    new.restore(old.snapshots())
    assert old.snapshots().keys() - new.snapshots().keys() == {"filter"}
