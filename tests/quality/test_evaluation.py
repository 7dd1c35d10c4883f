"""The evaluation tasks stand for the whole pool."""

from collections import Counter

import pytest

from winnow.core.types import Document
from winnow.quality.evaluation import drawn_from, measured, redraw


def tasks(first, count):
    return [Document(number, f"text {number}") for number in range(first, first + count)]


def test_a_later_import_gets_its_share_throughout_the_sample():
    first = redraw([], 0, tasks(0, 1500), 150, seed=0)
    both = redraw(first, 1500, tasks(1500, 3000), 150, seed=0)
    assert (len(first), len(both), [task for task in both if task < 1500]) == (150, 150, first[:50])
    assert sum(task < 1500 for task in both[:30]) == pytest.approx(10, abs=1)


def test_a_trickle_of_small_imports_does_too():
    quarters = Counter()
    for seed in range(20):
        sample = []
        for first in range(0, 4000, 8):
            sample = redraw(sample, first, tasks(first, 8), 100, seed)
        quarters.update(task // 1000 for task in sample)
    assert [quarters[quarter] / 20 for quarter in range(4)] == pytest.approx([25] * 4, abs=4)


def test_earlier_answers_count_only_as_far_as_the_new_tasks_are_answered():
    sample, early = [1, 11, 2, 12, 3, 13, 4, 14], {1, 2, 3, 4}
    assert measured(sample, early, early) == [1, 2]
    assert measured(sample, early, early | {11}) == [1, 11, 2, 3]
    assert measured(sample, early, set(sample)) == sample
    assert measured(sample, (), {4, 14}) == [4, 14]


def test_an_import_after_a_draw_that_was_not_recorded_is_found():
    sample = redraw([], 0, tasks(0, 1500), 150, seed=0)
    assert len(drawn_from(sample, range(1500))) == 1500
    assert len(drawn_from(sample, range(2000))) == pytest.approx(1500, abs=50)
    assert drawn_from([], range(1, 9)) == []
