"""When to stop."""

import pytest

from winnow import kinds
from winnow.core.types import Span, Translation
from winnow.quality.stopping import Checkpoint, advise, remember

TRUTH = {task: ("ab"[task % 2],) for task in range(100)}


def model(labels, wrong):
    return Checkpoint(labels, {task: ("ab"[(task + (task in wrong)) % 2],) for task in TRUTH})


def advice(*checkpoints, truth=TRUTH):
    return advise(kinds.CLASSES, checkpoints, truth)


def test_a_flat_curve_with_steady_predictions_is_a_reason_to_stop():
    found = advice(*(model(labels, range(10)) for labels in (200, 400, 450, 900)))
    assert found.stop
    assert found.reason == (
        "With 900 tasks to learn from in place of 450, the score went from 90.0 to 90.0, and 0% of the predictions "
        "changed."
    )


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


def curve(old, new):
    return [Checkpoint(200, old), Checkpoint(400, old), Checkpoint(900, new), Checkpoint(1000, new)]


@pytest.mark.parametrize("learned", [False, True])
def test_one_changed_answer_of_a_rare_class_is_one_percent_and_no_reason_to_go_on(learned):
    common = dict.fromkeys(range(100), ("common",))
    truth = common | {0: ("rare",)}
    found = advice(*(curve(common, truth) if learned else curve(truth, common)), truth=truth)
    assert (found.stop, "and 1% of the predictions changed" in found.reason) == (True, True)


def test_a_rare_class_that_is_being_learned_is_a_reason_to_go_on():
    common = dict.fromkeys(range(100), ("common",))
    truth = common | dict.fromkeys(range(4), ("rare",))
    assert not advice(*curve(common, truth), truth=truth).stop


def test_spans_are_counted_and_not_their_texts():
    def tagged(relabelled):
        return {t: (*(Span(n, n + 1, "A") for n in range(4)), Span(4, 5, "AB"[t < relabelled])) for t in range(100)}

    for relabelled, said, stop in ((1, "under 1%", True), (25, "5%", True), (35, "7%", False)):
        found = advise(kinds.SPANS, curve(tagged(0), tagged(relabelled)), tagged(0))
        assert (found.stop, f"and {said} of the predicted spans changed" in found.reason) == (stop, True)
    nothing = dict.fromkeys(range(100), ())
    found = advise(kinds.SPANS, curve(nothing, nothing), tagged(0))
    assert (found.stop, "and 0% of" in found.reason) == (False, True)


def test_one_changed_draft_is_one_percent_however_long_it_is():
    old = {task: (Translation("a b c d e " * (1 if task else 100)),) for task in range(100)}
    found = advise(kinds.TRANSLATION, curve(old, old | {0: (Translation("x"),)}), old)
    assert "and 1% of the drafts changed" in found.reason


def test_the_advice_quotes_the_score_that_status_shows():
    truth = {task: (str(task % 60),) for task in range(100)}
    answers = truth | {task: (str(task + 30),) for task in range(20)}
    shown = kinds.CLASSES.estimates([*truth.values()], [*answers.values()])["score"]
    assert f"to {shown:.1f}, and" in advice(*curve(answers, answers), truth=truth).reason
    fewer = dict(list(answers.items())[:70])
    assert f"(it is {shown:.1f} on all 100)" in advice(*curve(fewer, answers), truth=truth).reason
