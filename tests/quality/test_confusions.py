"""Mistakes by label and by sort."""

import random

import pytest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from winnow.core.metrics import Tally
from winnow.core.types import Span
from winnow.kinds.classes import CLASSES
from winnow.kinds.spans import SPANS
from winnow.quality.confusions import compare


def test_classes_agree_with_scikit_learn():
    rng, names = random.Random(0), list("abcd")
    people = rng.choices(names, [8, 4, 2, 1], k=300)
    model = [name if rng.random() < 0.6 else rng.choice(names) for name in people]
    found = compare(CLASSES, [(task, (people[task],), (model[task],)) for task in range(300)])
    precision, recall, _, support = precision_recall_fscore_support(people, model, labels=names)
    tallies = [found.labels[name] for name in names]
    assert [tally.correct / tally.predicted for tally in tallies] == pytest.approx(precision)
    assert [tally.correct / tally.expected for tally in tallies] == pytest.approx(recall)
    assert [tally.expected for tally in tallies] == list(support)
    matrix = confusion_matrix(people, model, labels=names)
    counts = {mistake: len(tasks) for mistake, tasks in found.mistakes.items()}
    pairs = [(row, column) for row in range(4) for column in range(4) if row != column and matrix[row, column]]
    assert counts == {("wrong label", names[row], names[column]): matrix[row, column] for row, column in pairs}
    assert list(counts.values()) == sorted(counts.values(), reverse=True)
    assert all((people[t], model[t]) == m[1:] for m, tasks in found.mistakes.items() for t in tasks)


@pytest.mark.parametrize(
    ("people", "model", "mistakes"),
    [
        ([(0, 4, "A")], [(0, 4, "A", 0.7)], []),
        ([(0, 4, "A")], [(0, 4, "B")], [("wrong label", "A", "B")]),
        ([(0, 4, "A")], [(2, 9, "B")], [("wrong label", "A", "B")]),
        ([(0, 9, "A")], [(0, 4, "B"), (5, 9, "A")], [("wrong edges", "A", "A")]),
        ([(0, 4, "A")], [(4, 9, "A")], [("missed", "A", None), ("made up", None, "A")]),
        ([(0, 4, "A"), (5, 9, "B")], [(0, 4, "A")], [("missed", "B", None)]),
        ([(0, 9, "A"), (5, 9, "B")], [(0, 9, "C")], [("wrong label", "A", "C"), ("missed", "B", None)]),
        ([(5, 9, "A")], [(0, 9, "A"), (5, 9, "B")], [("wrong label", "A", "B"), ("made up", None, "A")]),
    ],
)
def test_each_wrong_span_is_one_mistake(people, model, mistakes):
    answers = [tuple(Span(*span) for span in side) for side in (people, model)]
    assert compare(SPANS, [(7, *answers)]).mistakes == {mistake: [7] for mistake in mistakes}


def test_among_several_classes_only_a_clear_swap_is_a_wrong_label():
    found = compare(CLASSES, [(1, ("a", "b"), ("a", "c")), (2, ("a", "b"), ("c",))])
    assert found.mistakes == {
        ("wrong label", "b", "c"): [1],
        ("missed", "a", None): [2],
        ("missed", "b", None): [2],
        ("made up", None, "c"): [2],
    }
    assert found.labels == {"a": Tally(1, 1, 2), "b": Tally(0, 0, 2), "c": Tally(0, 2, 0)}
