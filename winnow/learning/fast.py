"""What the labels since a round change: a small update of its model, and a later place for what they have settled.

The fast loop and the simulator both go through this.
"""

from collections.abc import Collection, Sequence

import numpy as np

from winnow.core.types import Document, Label
from winnow.learning.learner import Learner
from winnow.selection.lookalikes import alike_any
from winnow.selection.pools import fitting

_WATCHED_TEXTS, _WATCHED_TOKENS = 80, 10_000
_AHEAD = 6  # places that are looked at; the others are when they come near
_SETTLED = 0.5  # of the round's doubt
_NEWEST, _REHEARSED = 20, 12  # labels that an update learns, and older ones that keep it from forgetting


class FastLearner:
    """It changes the `learner`'s model, and stores nothing. Without one, only near-copies are pushed back."""

    def __init__(self, learner: Learner | None, taught: Sequence[Label], doubted: Sequence[Document]) -> None:
        self._learner, self._known, self._new = learner, list(taught), list[str]()
        self._rng, self._pushed = np.random.default_rng(len(taught)), set[int]()
        first = doubted[:_WATCHED_TEXTS]
        self._doubts = self._doubts_of(first[: fitting([document.text for document in first], _WATCHED_TOKENS)])

    def take(self, labels: Sequence[Label]) -> None:
        """People's, the newest last, and none that is blind."""
        self._new = [*self._new, *(label.text for label in labels)][-_NEWEST:]
        if self._learner is None or not labels:
            return
        model, tasks = self._learner.model, {label.id for label in labels}
        self._known = [label for label in self._known if label.id not in tasks]
        older = [self._known[place] for place in self._rng.permutation(len(self._known))[:_REHEARSED]]
        unread = set(model.unprepared([label.text for label in (*labels[-_NEWEST:], *older)]))  # left to the round
        if new := [label for label in labels[-_NEWEST:] if label.text not in unread]:
            self._learner.kind.update(model, new, [label for label in older if label.text not in unread])
        self._known += labels

    def reorder(self, queue: Sequence[Document], fixed: Collection[int]) -> list[int]:
        """The `fixed` tasks keep their places. Each of the others is pushed back once at most."""
        movable = [document for document in queue if document.id not in fixed]
        near = [document for document in movable[:_AHEAD] if document.id not in self._pushed] if self._new else []
        doubts = self._doubts_of([document for document in near if document.id in self._doubts])
        settled = {task for task, doubt in doubts.items() if doubt < _SETTLED * self._doubts[task]}
        settled |= {near[place].id for place in alike_any([document.text for document in near], self._new)}
        self._pushed |= settled
        moved = iter(sorted((document.id for document in movable), key=settled.__contains__))
        return [document.id if document.id in fixed else next(moved) for document in queue]

    def _doubts_of(self, documents: Sequence[Document]) -> dict[int, float]:
        if self._learner is None or not documents:
            return {}
        texts, strategy = [document.text for document in documents], self._learner.kind.usual.strategy
        doubts = self._learner.model.uncertainty(texts, strategy, 0).tolist()
        return dict(zip((document.id for document in documents), doubts, strict=True))
