"""Several controls, and labels that are partial or weigh less."""

from dataclasses import replace

import pytest

from tests.samples import SPANS, TAGGED, build_model, unlabelled
from tests.several import ASKED_OF, CONFIG, GOLD
from winnow.core.types import Document, Resources
from winnow.formats.studio.forms import served_form
from winnow.formats.studio.tasks import read_for_all
from winnow.learning.learner import Learner, Lesson
from winnow.learning.team import Team
from winnow.models.tagging.networks import FrozenEncoder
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


def test_taggers_take_turns_and_one_that_must_forget_trains_in_full(resources, monkeypatch):
    trained, settings = [], Settings(suggestions="never")
    team, fit = Team([SPANS, SPANS], settings, resources), Learner.fit
    monkeypatch.setattr(Learner, "fit", lambda one, *rest: trained.append(team.learners.index(one)) or fit(one, *rest))
    monkeypatch.setattr(FrozenEncoder, "recipe", replace(FrozenEncoder.recipe, least_steps=1, epochs=1))

    def round_on(labels):
        """Each starts from what the last one stored."""
        nonlocal team
        stored, team = team.snapshots(), Team([SPANS, SPANS], settings, resources)
        team.restore(stored)
        trained.clear()
        team.fit([Lesson(only(name, labels)) for name in ("PER", "LOC")], [])
        return list(trained), [team.snapshots()[part].arrays["output.bias"].tolist() for part in ("model", "model1")]

    rounds = [round_on(labels) for labels in (TAGGED[:40], TAGGED[:44], TAGGED[:48], TAGGED[1:50], TAGGED[1:70])]
    assert [in_full for in_full, _ in rounds] == [[0, 1], [0], [1], [0, 1], [0, 1]]
    assert rounds[1][1][1] != rounds[0][1][1]  # out of turn, it learns too
    assert round_on(TAGGED[1:70])[0] == [0, 1]


def test_the_queue_heeds_each_controls_doubts_where_it_would_be_shown(resources):
    form, pool = served_form(CONFIG, Settings(control="topic,who")), unlabelled(TAGGED[100:220])
    tasks = [{"id": x.id, "data": {"text": x.text}, "annotations": [{"result": GOLD[x.text]}]} for x in TAGGED[:100]]
    lessons = [Lesson(own.labelled) for own in read_for_all(tasks, form)]
    team, texts = Team(form.problems, Settings(suggestions="never", filter="none"), resources), [d.text for d in pool]
    team.fit(lessons, pool)
    doubts = dict(zip(pool, team.learners[1].model.uncertainty(texts, "margin", 0), strict=True))
    shown = {d.id for d, answer in zip(pool, team.lead.answers(texts), strict=True) if answer == (ASKED_OF,)}
    rounds = team.selector.choose(lessons[0], pool, 120), *(team.choose(lessons, pool, 120, f) for f in (None, form))
    alone, everywhere, gated = ([pick.id for pick in own.picks] for own in rounds)
    assert sum(doubts[d] for d in pool if d.id in everywhere[:20]) > sum(doubts[d] for d in pool if d.id in alone[:20])
    assert gated != alone
    assert [task for task in gated if task not in shown] == [task for task in alone if task not in shown]


def test_a_first_control_whose_texts_are_all_labelled_leaves_the_order_to_another(resources):
    form = served_form(CONFIG, Settings(control="topic,who"))
    tasks = [{"id": x.id, "data": {"text": x.text}, "annotations": [{"result": GOLD[x.text]}]} for x in TAGGED[:100]]
    lessons = [Lesson(own.labelled) for own in read_for_all(tasks, form)]
    pool = [Document.of(x.id, [TAGGED[x.id % 3].text, x.text]) for x in TAGGED[100:140]]
    team = Team(form.problems, Settings(suggestions="never", filter="none"), resources)
    picks = team.run_round(lessons, pool, 10).picks
    assert len(picks) == 10 and picks[0].reason == "uncertain"
