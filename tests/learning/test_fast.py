"""The update between rounds."""

from dataclasses import replace

import pytest

from tests.samples import CLASSES, CLASSIFIED, SPANS, TAGGED, Solo, answered, documents
from winnow.core.types import Document
from winnow.learning.fast import FastLearner
from winnow.settings import Settings


@pytest.mark.parametrize(
    ("problem", "labels"), [(CLASSES, CLASSIFIED[::8]), (SPANS, TAGGED[::8])], ids=["classes", "spans"]
)
def test_a_label_raises_the_belief_in_it_and_older_answers_stay(problem, labels, resources, short_training):
    solo, taught, others = Solo(problem, Settings(suggestions="always"), resources), labels[:40], labels[40:]
    solo.fit(taught)
    solo.model.predict([label.text for label in others])  # an update passes over texts that are not encoded

    def belief(label):
        (chances,) = problem.kind.chances(solo.model, [label.text], [label.answer])
        return sum(chances[part] for part in label.answer) / len(label.answer)

    hardest = min((label for label in others if label.answer), key=belief)
    before, score = belief(hardest), solo.evaluate(taught)
    FastLearner([solo.team.lead], [taught], []).take([[hardest]])
    assert belief(hardest) > before and solo.evaluate(taught) >= score - 3


def test_a_label_of_a_class_that_the_model_lacks_waits_for_the_round(resources):
    solo, texts = Solo(CLASSES, Settings(), resources), [label.text for label in CLASSIFIED[:5]]
    solo.fit(CLASSIFIED[::8])
    before = solo.model.predict(texts)
    FastLearner([solo.team.lead], [CLASSIFIED[::8]], []).take([[replace(CLASSIFIED[0], answer=("Cooking",))]])
    assert solo.model.predict(texts) == before


def test_a_look_alike_goes_back_once_and_a_fixed_one_never():
    text = "the parcel was left at the wrong door again on a rainy day"
    queue, fast = documents([text, text, "rates rose", "a blind task", "who won"]), FastLearner([None], [[]], [])
    assert fast.reorder(queue, {0, 3}) == [0, 1, 2, 3, 4]
    fast.take([[answered(9, f"{text} too", ())]])
    assert fast.reorder(queue, {0, 3}) == [0, 2, 4, 3, 1]
    assert fast.reorder(queue, {0, 3}) == [0, 1, 2, 3, 4]


def test_a_look_alike_goes_back_also_where_a_follow_up_was_not_asked():
    text = "the parcel was left at the wrong door again on a rainy day"
    fast, other = FastLearner([None, None], [[], []], []), answered(8, "who won the match", ())
    fast.take([[other, answered(9, f"{text} too", ())], [other]])
    assert fast.reorder(documents([text, "rates rose"]), ()) == [1, 0]
    assert fast.reorder([Document.of(2, [text, "a new reply"]), Document(3, "rates fell")], ()) == [2, 3]
