"""How sure a score is."""

from functools import partial

import numpy as np
import pytest
from sacrebleu import BLEU

from benchmarks.intervals import classes, imported_twice, measure, several_classes, spans, translations
from winnow import kinds
from winnow.core.types import Span, Translation

A, B = ("a",), ("b",)


@pytest.mark.parametrize(
    ("make", "size"),
    [
        (lambda: classes(2, 0.85), 30),
        (lambda: classes(20, 0.85, errors="neighbours"), 60),
        (lambda: classes(77, 0.7, skew=1, errors="rare are hard"), 150),
        (lambda: several_classes(20, 0.8, skew=1), 60),
        (lambda: imported_twice(partial(classes, 20)), 60),
        (lambda: spans(4, 0.9, clustered=True), 30),
    ],
)
def test_the_interval_holds_the_score_of_the_pool_and_is_no_wider_than_it_needs(make, size):
    found = measure(make(), size, trials=300)
    assert found["held"] >= 92
    assert found["width"] <= 1.25 * found["spread"]
    assert abs(found["estimate"] - found["truth"]) < 0.15 * found["spread"]


def test_it_holds_with_two_tasks_for_each_of_77_classes():
    pool, rng, held = classes(77, 0.85), np.random.default_rng(0), []
    truth = pool.kind.score(pool.expected, pool.predicted)
    for tasks in (pool.draw(150, rng) for _ in range(300)):
        low, high = pool.kind.interval([pool.expected[t] for t in tasks], [pool.predicted[t] for t in tasks])
        held.append(low <= truth <= high)
    assert 0.92 <= np.mean(held) < 0.99


def test_with_two_even_classes_it_agrees_with_the_binomial_formula():
    expected, predicted = [A, B] * 200, [B, A] * 40 + [A, B] * 160
    margin = 196 * (0.8 * 0.2 / 400) ** 0.5
    assert kinds.CLASSES.estimate(expected, predicted) == pytest.approx(80)
    assert kinds.CLASSES.interval(expected, predicted) == pytest.approx([80 - margin, 80 + margin], abs=0.3)
    assert kinds.CLASSES.estimates(expected[:29], predicted[:29])["interval"] is None


def test_accuracy_has_the_exact_interval():
    found = kinds.CLASSES.estimates([A, ("a", "b")] * 50, [A, A] * 10 + [A, ("a", "b")] * 40)
    assert (found["accuracy"], found["accuracy_interval"]) == (90, pytest.approx([82.38, 95.10], abs=0.01))


@pytest.mark.parametrize(
    ("kind", "right", "wrong"),
    [
        (kinds.CLASSES, A, B),
        (kinds.SPANS, (Span(0, 1, "A"),), (Span(0, 1, "B"),)),
        (kinds.TRANSLATION, (Translation("a b c d e"),), (Translation("v w x y z"),)),
    ],
)
def test_no_sample_gives_certainty_or_a_score_outside_its_interval(kind, right, wrong):
    for expected, predicted in (
        ([right] * 60, [right] * 60),
        ([right] * 60, [wrong] * 60),
        ([right] * 60, [()] * 60),
        ([()] * 60, [()] * 60),
        ([right] + [()] * 59, [right] + [()] * 59),
    ):
        found = kind.estimates(expected, predicted)
        low, high = found["interval"]
        assert 0 <= low <= found["score"] <= high <= 100 + 1e-9
        assert high - low > 3


def test_the_interval_of_bleu_is_centred_on_sacrebleus_score():
    pool = translations(0.6)
    references, drafts = ([answer[0].text for answer in side[:40]] for side in (pool.expected, pool.predicted))
    found = kinds.TRANSLATION.interval(pool.expected[:40], pool.predicted[:40])
    assert np.mean(found) == pytest.approx(BLEU().corpus_score(drafts, [references]).score)
