"""Several controls, and labels that are partial or weigh less."""

from dataclasses import replace

import pytest

from tests.samples import SPANS, TAGGED, build_model
from winnow.core.types import Resources
from winnow.learning.learner import Lesson
from winnow.learning.team import Team
from winnow.settings import Settings

pytestmark = pytest.mark.usefixtures("short_training")


def only(name, labels):
    return [replace(label, answer=tuple(span for span in label.answer if span.label == name)) for label in labels]


def names(learner_or_model):
    found = learner_or_model.predict([label.text for label in TAGGED[400:440]])
    return {span.label for prediction in found for span in prediction.answer}


def test_each_control_has_its_model_and_a_text_is_encoded_once(tmp_path):
    messages, settings = [], Settings(suggestions="never")
    team, restored = (Team([SPANS, SPANS], settings, Resources(tmp_path, messages.append)) for _ in range(2))
    team.fit([Lesson(only(name, TAGGED[:30])) for name in ("PER", "LOC")], [])
    assert [message for message in messages if "Encoding" in message] == ["Encoding texts: 30 of 30"]
    restored.restore(team.snapshots())
    assert [names(learner.model) for learner in restored.learners] == [{"PER"}, {"LOC"}]


def test_a_tagger_learns_nothing_from_what_a_label_does_not_cover(resources):
    places = [label for label in only("LOC", TAGGED[30:330]) if label.answer]
    partial = [replace(label, covers=tuple(range(s.start, s.end) for s in label.answer)) for label in places]
    found = []
    for extra in (places, partial):
        model = build_model(SPANS, Settings(), resources)
        model.fit([*TAGGED[:30], *extra], seed=0)
        answers = [p.answer for p in model.predict([label.text for label in places])]
        found.append(sum(span.label == "PER" for answer in answers for span in answer))
    assert found[1] > 2 * found[0]  # whole, these labels say that their people are no entities
