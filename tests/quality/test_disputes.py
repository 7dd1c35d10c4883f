"""Which annotations are disputed, and how strongly."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.yardstick.mistakes import planted
from tests.samples import CLASSES, CLASSIFIED, NAMELESS, SPANS, TAGGED, Solo, answered, build_model, unlabelled
from winnow.core.text import token_offsets
from winnow.core.types import Snapshot, Span
from winnow.learning.learner import Lesson
from winnow.models.tagging.crf import Lattice
from winnow.models.tagging.objections import odds_against
from winnow.models.tagging.scheme import TagScheme
from winnow.quality.disputes import second_opinions, strongest
from winnow.settings import Settings


def strengths(resources, scores, each, answers):
    """Of a classifier that gives the first three classes these scores, whatever the text."""
    model, names = build_model(CLASSES, Settings(), resources), CLASSES.labels
    facts = {"terms": ["word"], "classes": names[:3], "each": each, "embeds": False}
    model.restore(Snapshot({"weights": np.array([[0, 0, 0], scores]), "idf": np.ones(1)}, facts))
    labels = [answered(0, "word", tuple(sorted(names[place] for place in answer))) for answer in answers]
    return [objection.confidence for objection in CLASSES.kind.objections(model, labels)]


def test_a_class_is_disputed_by_its_own_chance_however_unsure_the_model_is_of_the_others(resources):
    found = strengths(resources, np.log([0.5, 0.49, 0.01]), False, [[0], [1], [2], [3]])
    assert found == pytest.approx([0, 51 / (51 + 9 * 49), 99 / (99 + 9), 0])


def test_of_several_classes_a_missing_one_counts_for_less_than_a_wrong_one(resources):
    found = strengths(resources, np.log([99, 99, 1 / 99]), True, [[0, 1], [0], [0, 1, 2]])
    assert found == pytest.approx([0, 9 / (9 + 9), 99 / (99 + 9)])


ANNA = Span(0, 4, "PER")


@pytest.mark.parametrize(
    ("given", "odds"),
    [
        ([ANNA], 0),
        ([], 0.8**2 / 0.16),
        ([replace(ANNA, label="LOC")], 0.8**2 / 0.04),
        ([ANNA, Span(5, 9, "LOC")], 0.02 * 0.9**2 / 0.05),
        ([replace(ANNA, label="never met")], 0),
    ],
)
def test_the_odds_against_a_span(given, odds):
    chances = np.array([[[0.16, 0.04, 0.8], [0.9, 0.05, 0.05]]])  # of no span, LOC and PER
    lattice = Lattice(np.log(chances), np.array([2]), np.zeros((3, 3)), np.zeros(3))
    found = odds_against(given, [ANNA], token_offsets("Anna left", "words"), TagScheme(("LOC", "PER"), ()), lattice, 0)
    assert found == pytest.approx(odds)


def test_planted_classes_are_disputed_first_and_every_label_gets_an_opinion(resources):
    wrong, learner = planted(CLASSES, CLASSIFIED[:100], np.random.default_rng(0)), Solo(CLASSES, Settings(), resources)
    labels, pool = [wrong.get(label.id, label) for label in CLASSIFIED[:100]], unlabelled(CLASSIFIED[100:200])
    opinions = second_opinions(CLASSES.kind, lambda rest: learner.trial(Lesson(rest, (), NAMELESS), pool), labels)
    assert sorted(label.id for label, _ in opinions) == sorted(label.id for label in labels)
    assert sum(label.id in wrong for label, _ in strongest(opinions)[:5]) >= 4


def test_a_planted_slip_changes_one_span():
    wrong, truth = planted(SPANS, TAGGED[:400], np.random.default_rng(0)), {x.id: set(x.answer) for x in TAGGED}
    changes = {(len(truth[task] - set(x.answer)), len(set(x.answer) - truth[task])) for task, x in wrong.items()}
    assert (len(wrong), changes) == (20, {(1, 0), (1, 1)})
