"""What the other controls want of a queue that one of them orders."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from winnow.core.types import Array, Document, Pick
from winnow.learning.learner import Learner, Lesson

if TYPE_CHECKING:
    from winnow.learning.selector import Selector

_RESCORED = 1 / 3  # of the sample, its best so far: what a model scores that is not quick
_QUEUES = 3  # and at least enough for so many queues


@dataclass(frozen=True)
class Need:
    learner: Learner
    selector: Selector
    lesson: Lesson
    labelled: int  # tasks, for any control
    asked: Callable[[Iterable[int]], list[Document]]  # of these tasks, those that it has a say in, with its texts

    @property
    def wants_variety(self) -> bool:
        """It has no doubts to go by yet."""
        return not (self.learner.trained or self.lesson.is_optional) and self.selector.is_early(self.labelled)

    @property
    def has_a_say(self) -> bool:
        return self.learner.trained and not self.lesson.is_optional

    def scorable(self, sample: Sequence[Document], size: int) -> list[Document]:
        return self.selector.affordable(self.asked(document.id for document in sample), size)

    def rare(self, sample: Sequence[Document], size: int) -> list[Pick]:
        if not (self.has_a_say and self.learner.kind.is_quick):
            return []
        return self.selector.rare(self.scorable(sample, size), self.lesson, (), size)[0]


def shared_worth(sample: Sequence[Document], worth: Array, others: Sequence[Need], size: int) -> Array:
    """The sum of each control's worth in standard deviations, so that a task which several doubt comes first.

    Where a control has no say, it counts as indifferent.
    """
    if not (others := [need for need in others if need.has_a_say]):
        return worth
    total, rows = _standardised(worth), {document.id: row for row, document in enumerate(sample)}
    for need in sorted(others, key=lambda need: not need.learner.kind.is_quick):
        count = len(sample) if need.learner.kind.is_quick else max(round(_RESCORED * len(sample)), _QUEUES * size)
        best, rest = np.split(np.argsort(-total, kind="stable"), [count])
        if scored := need.scorable([sample[row] for row in best], size):
            own = _standardised(need.selector.worth(scored, need.lesson)[1])
            total[[rows[document.id] for document in scored]] += own
            total[rest] += own.min()
    return total


def _standardised(worth: Array) -> Array:
    finite = worth[np.isfinite(worth)]
    if not len(finite) or not finite.std():
        return np.zeros(len(worth))
    return (np.nan_to_num(worth).clip(finite.min(), finite.max()) - finite.mean()) / finite.std()
