from dataclasses import replace
from functools import partial
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import log_expit

from tests.samples import SPANS, TAGGED, answered, documents, nested, unlabelled
from winnow.core.types import Span, WinnowError
from winnow.learning.learner import Lesson
from winnow.learning.team import Team
from winnow.settings import Settings
from winnow.simulation.asking import MentionJudge, ask
from winnow.teachers.phrases import Phrases
from winnow.teachers.questions import Question
from winnow.teachers.span_phrases.asking import pivots
from winnow.teachers.span_phrases.beliefs import NOISE
from winnow.teachers.span_phrases.contexts import counted
from winnow.teachers.span_phrases.teaching import PhraseSpans, best_path
from winnow.teachers.span_phrases.words import APART

POOL, TEST = TAGGED[:300], TAGGED[300:400]
NO_DOWNLOAD = Settings(model="cnn-bilstm")
SPELLING = SimpleNamespace(features=partial(counted, "words"), unprepared=lambda texts: [])


def wave(resources, texts, count, so_far=None, settings=NO_DOWNLOAD):
    so_far = so_far or Phrases(SPANS.labels)
    return Team([SPANS], settings, resources).questions(0, SPANS.labels, [], documents(texts), so_far, count)


def taught(texts, known=(), **said):
    answers = [answered(0, phrase.replace("_", " "), (label,) if label else ()) for phrase, label in said.items()]
    labels = PhraseSpans(Phrases(SPANS.labels, answers), "words").teach(SPELLING, known, documents(texts), 0)
    return {(label.text[span.start : span.end], span.label) for label in labels for span in label.answer}


@pytest.fixture(scope="module")
def asked(resources):
    team = Team([SPANS], Settings(), resources)
    return team, *ask(team, unlabelled(POOL), TEST, MentionJudge(POOL), 50, marks=[50])


def test_phrases_alone_teach_a_tagger_that_suggests(asked):
    team, curve, phrases = asked
    assert len({phrase.text for phrase in phrases.asked}) == curve[-1].examples == 50
    assert curve[-1].score > 70
    suggested = [prediction.answer for prediction in team.lead.suggest([x.text for x in TEST])]
    assert SPANS.kind.score([x.answer for x in TEST], suggested) > 70


def test_the_first_labelled_texts_cost_nothing_of_what_the_phrases_taught(asked, resources):
    lesson = Lesson(POOL[:2], SPANS.kind.phrase_teachers(asked[2], Settings()))
    (team := Team([SPANS], Settings(suggestions="never"), resources)).fit([lesson], unlabelled(POOL[2:]))
    assert team.lead.evaluate(TEST) > asked[1][-1].score - 3


def test_people_overrule_phrases_that_were_answered_wrongly(asked, resources):
    swapped = {"PER": "LOC", "LOC": "PER"}
    wrong = [replace(x, answer=tuple(swapped.get(name, name) for name in x.answer)) for x in asked[2].answered]
    teachers, scores = [PhraseSpans(Phrases(SPANS.labels, wrong), "words")], []
    for lesson in (Lesson(POOL[:100]), Lesson(POOL[:100], teachers)):
        (team := Team([SPANS], Settings(suggestions="never"), resources)).fit([lesson], unlabelled(POOL[100:]))
        scores.append(team.lead.evaluate(TEST))
    assert scores[1] > scores[0] - 4


def test_a_task_shows_the_mention_that_is_judged_and_no_phrase_comes_twice(resources):
    texts = [example.text for example in POOL[:40]]
    first = wave(resources, texts, 9)
    for question in first:
        ((task, start, end),), (context,) = question.places, question.contexts
        assert texts[task][start:end].lower() == question.phrase.lower()
        assert context.count("[") == 1 and context.strip("…").replace("[", "").replace("]", "") in texts[task]
    said = [answered(0, question.phrase, ("PER",)) for question in first]
    rest = wave(resources, texts, 10_000, Phrases(SPANS.labels, said[:3], unlabelled(said[3:6]), unlabelled(said[6:])))
    assert len({question.phrase for question in [*first, *rest]}) == 9 + len(rest) > 100


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("We met Anna van der Berg there.", "Anna van der Berg"),
        ("They flew to the U.S. again.", "U.S."),
        ("It is Lisbon's best.", "Lisbon"),
        ("Это он: Иван Петров, врач.", "Иван Петров"),
        ("Ask <b>Maëlle</b> \ud83d now", "Maëlle"),
    ],
)
def test_a_name_is_asked_whole(resources, text, phrase):
    assert phrase in [question.phrase for question in wave(resources, [text, "It is late.", "No one came."], 20)]


@pytest.mark.parametrize("texts", [["Oslo"], ["他去了北京", "北京很大"], ["x" * 5000 + " Oslo", " "], ["1 2", "3"]])
def test_odd_pools_get_questions_whose_answers_teach(resources, texts):
    question, *_ = wave(resources, texts, 5)
    assert taught(texts, **{question.phrase: "LOC"})


@pytest.mark.parametrize("texts", [[], [" "], ["!!", "of the"]])
def test_a_pool_without_candidates_gets_a_message(resources, texts):
    with pytest.raises(WinnowError, match="Import more texts"):
        wave(resources, texts, 5)


def test_one_answer_labels_every_mention_and_none_labels_none():
    texts = ["We love Turkey.", "TURKEY won.", "We ate turkey on Monday.", "They saw New York on Monday."]
    found = taught(texts, Turkey="LOC", turkey=None, Monday=None, New_York="LOC", Atlantis="LOC", Gone="no label")
    assert found == {("Turkey", "LOC"), ("TURKEY", "LOC"), ("New York", "LOC")}


def test_the_judge_knows_only_the_mention_that_is_shown():
    judge = MentionJudge([nested("[Paris|LOC] is not [Paris Hilton|PER]"), answered(1, "Paris", (Span(0, 5, "ORG"),))])
    places = [(0, 0, 5), (0, 6, 8), (0, 13, 18), (1, 0, 5)]
    assert [judge(Question("Paris", (), (place,))) for place in places] == [("LOC",), (), None, ("ORG",)]


@pytest.mark.parametrize("seed", range(5))
def test_the_best_path_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    scores, bonds = rng.normal(size=(6, 3)), np.r_[APART, 2 * rng.normal(size=2), APART, 2 * rng.normal(size=2)]

    def total(columns):
        joined, cut = log_expit(bonds), log_expit(-bonds)
        may_join = np.r_[False, np.diff(columns) == 0]
        return scores[np.arange(6), columns].sum() + np.where(may_join, np.maximum(joined, cut), cut).sum()

    columns, goes_on = best_path(scores, bonds)
    assert total(columns) == pytest.approx(max(map(total, map(np.array, product(range(3), repeat=6)))))
    inside = columns < 2
    assert (goes_on[inside] == (np.r_[False, np.diff(columns) == 0] & (bonds > 0))[inside]).all()


@pytest.mark.parametrize("seed", range(5))
def test_each_pivot_leaves_the_least_variance(seed):
    rng = np.random.default_rng(seed)
    rows, need, expected = rng.normal(size=(9, 4)), rng.random(9), []
    covariance = rows @ rows.T

    def left(chosen):
        inner = covariance[np.ix_(chosen, chosen)] + NOISE * np.eye(len(chosen))
        return need @ np.diag(covariance - covariance[:, chosen] @ np.linalg.solve(inner, covariance[chosen]))

    for _ in range(4):
        expected.append(min(set(range(9)) - set(expected), key=lambda row: left([*expected, row])))
    assert pivots(covariance, need, np.ones(9), 4) == expected
