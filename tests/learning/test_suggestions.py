"""What annotators are shown, when the model, terms and imported predictions all have their say."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from tests.samples import CLASSES, CLASSIFIED, NAMELESS, SPANS, TAGGED, Solo, answered, toy_pairs, unlabelled, written
from winnow import kinds
from winnow.core import metrics, storage
from winnow.core.knowledge import NOTHING, Knowledge
from winnow.core.term_list import TermList
from winnow.core.types import Span, Translation
from winnow.kinds.base import Problem
from winnow.learning.panel import Panel
from winnow.learning.referee import ALONE, IMPORTED, TERM, Proposal, Referee
from winnow.learning.vetting import Distrust, distrust
from winnow.selection.seeking import sought
from winnow.settings import Settings

TEXTS, TEST = [example.text for example in CLASSIFIED], CLASSIFIED[380:]
TRUTH = {example.text: example.answer for example in CLASSIFIED}


def shown(learner, texts, knowledge=NOTHING):
    return [suggestion.answer for suggestion in learner.suggest(texts, knowledge)]


def test_chances_are_calibrated_for_a_model_that_is_too_sure():
    rng, referee = np.random.default_rng(0), Referee(1)
    odds = rng.uniform(-3, 4, 4000)
    referee.learn([Proposal(0, 0, (ALONE,), p) for p in expit(odds)], rng.random(len(odds)) < expit(odds / 2 - 1))
    asked = [Proposal(0, 0, (ALONE,), expit(own)) for own in (0, 2, 4)]
    assert referee.chances(asked) == pytest.approx(expit([-1, 0, 1]), abs=0.04)


def test_the_likeliest_parts_that_fit_together_are_kept():
    name, surname, place, doubtful = Span(0, 11, "PER"), Span(6, 11, "PER"), Span(15, 19, "LOC"), Span(20, 22, "ORG")
    proposals = [(place, TERM, 0.5), (surname, TERM, 0.01), (name, ALONE, 0.99), (doubtful, ALONE, 0.55)]
    decided = Panel(SPANS, None, NOTHING).decide([Proposal(s, 0, (by,), p) for s, by, p in proposals], Referee(1), 0.5)
    assert decided.answer == (name, place)
    assert decided.confidence == decided.answer[1].confidence == pytest.approx(expit(1.5))
    both = [Proposal("b", 0, (TERM,), 0.5), Proposal("a", 0, (IMPORTED,), 0.5)]
    for multiple, answer in ((False, ("b",)), (True, ("a", "b"))):
        assert Panel(replace(CLASSES, multiple=multiple), None, NOTHING).decide(both, Referee(1), 0.5).answer == answer


@pytest.mark.parametrize("setting", ["auto", "always", "never"])
def test_terms_and_imported_predictions_need_no_model(resources, setting):
    oslo, anna, draft = Span(3, 7, "LOC"), Span(0, 4, "PER"), Translation("Hei")
    knowledge = Knowledge(terms=TermList([("Oslo", "LOC")]), imported={"Anna": (anna,)})
    found = shown(Solo(SPANS, Settings(suggestions=setting), resources), ["in Oslo", "Anna", "Rome"], knowledge)
    assert found == ([(), (), ()] if setting == "never" else [(oslo,), (anna,), ()])
    translator = Solo(Problem(kinds.TRANSLATION, ()), Settings(suggestions=setting, translator="lstm"), resources)
    assert shown(translator, ["Hi"], Knowledge(imported={"Hi": (draft,)})) == [() if setting == "never" else (draft,)]


@pytest.mark.usefixtures("short_training")
def test_each_span_is_judged_alone(resources):
    learner, texts = Solo(SPANS, Settings(), resources), TEXTS[12:]
    learner.fit(TAGGED[:12])
    right = {True: [], False: []}
    for example, answer, suggested in zip(TAGGED[12:], learner.answers(texts), shown(learner, texts), strict=True):
        assert set(suggested) <= set(answer) and all(span.confidence >= 0.5 for span in suggested)
        for span in answer:
            right[span in suggested].append(span in example.answer)
    assert np.mean(right[True]) > 0.6 > np.mean(right[False])


def test_imported_predictions_teach_and_their_mistakes_come_first(resources):
    wrong = {e.text: (next(name for name in CLASSES.labels if name not in e.answer),) for e in CLASSIFIED[:380:20]}
    knowledge = replace(NAMELESS, imported={text: TRUTH[text] for text in TEXTS[:380]} | wrong)
    learner = Solo(CLASSES, Settings(), resources)
    learner.fit([], TEXTS[:380], knowledge=knowledge)
    assert learner.evaluate(TEST) > 85
    disputed = {p.id for p in learner.choose([], unlabelled(CLASSIFIED[:380]), 40).picks if p.reason == "disputed"}
    assert len([e for e in CLASSIFIED if e.id in disputed and e.text in wrong]) > max(4, len(disputed) / 2)


def test_shuffled_predictions_are_set_aside_and_stay_so_when_stored(resources, tmp_path):
    others = np.random.default_rng(0).permutation(len(TEXTS))
    knowledge = replace(NAMELESS, imported={text: TRUTH[TEXTS[n]] for text, n in zip(TEXTS, others, strict=True)})
    misled, plain, restored = (Solo(CLASSES, Settings(), resources) for _ in range(3))
    misled.fit(CLASSIFIED[:90], TEXTS[90:380], knowledge=knowledge)
    plain.fit(CLASSIFIED[:90], TEXTS[90:380], knowledge=NAMELESS)
    storage.write_snapshots(tmp_path / "model", misled.snapshots())
    restored.restore(storage.read_snapshots(tmp_path / "model"))
    assert shown(restored, TEXTS[380:], knowledge) == shown(plain, TEXTS[380:])
    assert distrust(CLASSES.kind, CLASSIFIED[:90], Knowledge(imported=TRUTH)) == Distrust()


def test_a_term_that_people_reject_is_no_longer_suggested(resources):
    knowledge = Knowledge(terms=TermList([("May", "PER"), ("Oslo", "LOC")]))
    learner = Solo(SPANS, Settings(), resources)
    learner.fit([answered(1, "in May", ()), answered(2, "May it rain", ())], knowledge=knowledge)
    assert shown(learner, ["May in Oslo"], knowledge) == [(Span(7, 11, "LOC"),)]


def test_kappa_by_hand():
    # Three of four are right, and by chance two would be.
    assert metrics.kappa(list("aabb"), list("aaab")) == 0.5
    assert metrics.kappa(list("aaab"), list("aaaa")) == 0


def test_the_label_with_the_fewest_examples_is_sought_first():
    chances = np.array([(0.8, 0.2, 0), (0.01, 0.99, 0), (0.25, 0.75, 0), (0.5, 0.5, 0), (0.95, 0.05, 0)])
    # Enough is 0.6 of a third of 60 labels: twelve. Nothing is known of the last label.
    assert sought(chances, np.array([30, 10, 0]), 5) == [2, 1]


@pytest.mark.usefixtures("short_training")
def test_one_imported_prediction_does_not_vouch_for_a_model_of_two_labels(resources):
    learner = Solo(SPANS, Settings(), resources)
    learner.fit(TAGGED[:2], TEXTS[2:20], knowledge=Knowledge(imported={TEXTS[2]: TAGGED[2].answer}))
    assert learner.trained and not learner.suggests


def test_imported_translations_are_set_aside_only_if_they_are_nothing_like_peoples():
    pairs = toy_pairs(40)
    edited = {pair.text: (Translation(written(pair.answer) + " hoy"),) for pair in pairs}
    junk = dict.fromkeys(edited, (Translation("this is something else"),))
    assert [distrust(kinds.TRANSLATION, pairs, Knowledge(imported=x)).imported for x in (edited, junk)] == [False, True]
