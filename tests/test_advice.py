"""When to stop, and how sure a score is."""

import pytest

from winnow import metrics
from winnow.core import Kind
from winnow.stopping import Checkpoint, advise, remember

TRUTH = {task: ("ab"[task % 2],) for task in range(100)}


def model(labels, wrong):
    return Checkpoint(labels, {task: ("ab"[(task + (task in wrong)) % 2],) for task in TRUTH})


def advice(*checkpoints, truth=TRUTH):
    return advise(Kind.CLASSES, checkpoints, truth)


def test_a_flat_curve_with_steady_predictions_is_a_reason_to_stop():
    found = advice(*(model(labels, range(10)) for labels in (200, 400, 450, 900)))
    assert found.stop
    assert found.reason == "From 450 to 900 labels, macro F1 went from 90.0 to 90.0, and 0% of the predictions changed."


def test_it_must_hold_twice():
    found = advice(model(200, range(30)), model(400, range(10)), model(900, range(10)))
    assert (found.stop, "If that holds" in found.reason) == (False, True)


def test_a_rising_curve_or_changing_predictions_are_not():
    assert not advice(*(model(labels, range(20_000 // labels)) for labels in (400, 800, 900, 1800))).stop
    wandering = [model(labels, range(10 * n, 10 * n + 10)) for n, labels in enumerate((200, 400, 450, 900))]
    assert (advice(*wandering).stop, "20% of the predictions" in advice(*wandering).reason) == (False, True)


def test_few_evaluation_tasks_or_a_short_curve_tell_nothing():
    flat = [model(labels, range(10)) for labels in (200, 400, 450, 900)]
    assert "has 49" in advice(*flat, truth=dict(list(TRUTH.items())[:49])).reason
    assert "half as many" in advice(*flat[1:3]).reason


def test_checkpoints_stay_few_and_reach_back_to_half_the_labels():
    kept = []
    for labels in range(20, 20_001, 20):
        kept = remember(kept, Checkpoint(labels, {}))
        assert len(kept) <= 13
        assert labels < 200 or any(0.4 * labels <= checkpoint.labels <= labels / 2 for checkpoint in kept)
    assert [checkpoint.labels for checkpoint in remember(kept, Checkpoint(10, {}))] == [10]


def test_the_interval_agrees_with_the_binomial_formula():
    expected, predicted = list(TRUTH.values()) * 4, list(model(0, range(20)).answers.values()) * 4
    margin = 196 * (0.8 * 0.2 / 400) ** 0.5
    assert metrics.interval(Kind.CLASSES, expected, predicted) == pytest.approx([80 - margin, 80 + margin], abs=1)
    assert metrics.interval(Kind.CLASSES, expected[:29], predicted[:29]) is None
    assert metrics.interval(Kind.CLASSES, expected[:60], expected[:60]) == pytest.approx(
        [100 * 0.05 ** (1 / 60), 100], abs=0.2
    )
