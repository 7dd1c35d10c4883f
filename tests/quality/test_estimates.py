"""The early estimate."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from tests.samples import CLASSES, CLASSIFIED, SPANS, TAGGED, Solo, answered, toy_pairs, unlabelled
from winnow import kinds
from winnow.core.types import Document
from winnow.kinds.base import Problem
from winnow.learning.estimating import estimate
from winnow.learning.learner import Lesson
from winnow.quality.estimates import Expected, corrected, own_score
from winnow.settings import Settings


def hoping(*chances):
    return Expected(np.array(chances)[:, None], np.ones((len(chances), 1)))


@pytest.mark.parametrize(
    ("learned", "score"), [(0, 75), (10, 100 * (30 + 10 * 0.3) / 50), (40, 100 * (30 + 40 * 0.55) / 80)]
)
def test_labelled_texts_count_like_the_hardest_that_are_left(learned, score):
    assert own_score(hoping(1, 0.9, 0.8, 0.3), 40, np.array([learned])) == pytest.approx(score)


def test_each_class_that_occurs_counts_the_same():
    given, true = np.array([[1, 0, 0]] * 3 + [[0, 1, 0]]), np.array([[1, 0, 0]] * 3 + [[0.5, 0.5, 0]])
    common, rare = 2 * 3 / (3 + 3.5), 2 * 0.5 / (1 + 0.5)
    assert own_score(Expected(given * true, (given + true) / 2), 400, np.zeros(3)) == pytest.approx(
        50 * (common + rare)
    )


def test_without_evaluation_labels_the_range_is_the_priors():
    found = corrected(50, hoping(0.5).last(0), np.zeros(0), np.zeros(0))
    assert [found.low, found.score, found.high] == pytest.approx(stats.t(4, 50, 6).ppf([0.05, 0.5, 0.95]), abs=0.2)


def test_evaluation_labels_count_against_what_was_expected_of_them():
    half_right = np.arange(28) % 2, np.ones(28)
    as_expected, worse = (corrected(50, hoping(*[hope] * 28), *half_right) for hope in (0.5, 0.8))
    assert as_expected.score == pytest.approx(50, abs=0.1) and as_expected.high - as_expected.low < 22
    assert worse.score < 42


def test_evaluation_labels_overrule_a_model_that_is_far_too_sure():
    found = corrected(90, hoping(*[0.9] * 28), np.arange(28) % 4 == 0, np.ones(28))
    assert found.low < 25 < found.score < found.high < 60


@pytest.mark.slow
@pytest.mark.usefixtures("short_training")
@pytest.mark.parametrize(
    ("problem", "examples"), [(CLASSES, CLASSIFIED), (replace(CLASSES, multiple=True), CLASSIFIED), (SPANS, TAGGED)]
)
def test_it_is_near_the_score_on_other_texts_also_after_a_restart(resources, problem, examples):
    settings, labels, evaluation, pool = Settings(suggestions="never"), examples[:45], examples[45:50], examples[50:150]
    learner, restored = Solo(problem, settings, resources), Solo(problem, settings, resources)
    assert estimate(learner, Lesson(labels), unlabelled(pool), evaluation) is None
    learner.fit(labels, [example.text for example in pool])
    restored.restore(learner.snapshots())
    found = estimate(learner, Lesson(labels), unlabelled(pool), evaluation)
    assert found.score == pytest.approx(learner.evaluate(examples[250:350]), abs=15)
    assert found.low < found.score < found.high < found.low + 30
    assert estimate(restored, Lesson(labels), unlabelled(pool), evaluation) == found
    assert estimate(learner, Lesson(labels), unlabelled(pool), evaluation[:4]) != found
    assert estimate(learner, Lesson(labels[:34]), unlabelled(pool), evaluation) is None


def test_a_pool_that_is_not_encoded_or_used_up_leaves_the_evaluation_tasks(resources):
    learner, lesson, evaluation = Solo(CLASSES, Settings(), resources), Lesson(CLASSIFIED[:50]), CLASSIFIED[50:55]
    learner.fit(lesson.labels)
    new = [Document(number, f"A match that nobody has read about, number {number}") for number in range(30)]
    for pool in (new, []):
        found = estimate(learner, lesson, pool, evaluation)
        assert 0 < found.low < found.score < found.high <= 100
        assert estimate(learner, lesson, pool, []) is None
    assert len(learner.model.unprepared([document.text for document in new])) == 30


def test_a_model_that_finds_no_span_is_estimated_low(resources, tagger):
    learner = Solo(SPANS, Settings(), resources).team.lead
    learner.model, learner.trained = tagger, True
    plain = [answered(number, "and so on " * number, ()) for number in range(1, 7)]
    assert estimate(learner, Lesson(TAGGED[:150]), [], plain).high < 20


def test_a_translator_has_none(resources):
    learner, pairs = (
        Solo(Problem(kinds.TRANSLATION, ()), Settings(translator="lstm"), resources).team.lead,
        toy_pairs(60),
    )
    learner.trained = True
    assert estimate(learner, Lesson(pairs[:50]), [], pairs[50:]) is None
