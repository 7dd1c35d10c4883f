"""What the labels since a round change: a small update of its model, and a later place for what they have settled.

The fast loop and the simulator both go through this.
"""

from collections.abc import Collection, Sequence

import numpy as np

from winnow.core.types import Array, Document, Label
from winnow.learning.learner import Learner
from winnow.selection.lookalikes import alike_any
from winnow.selection.pools import fitting

_WATCHED_TEXTS, _WATCHED_TOKENS = 80, 10_000
_AHEAD = 6  # places that are looked at; the others are when they come near
_SETTLED = 0.5  # of the round's doubt
_NO_DOUBT = 1e-12
_NEWEST, _REHEARSED = 20, 12  # labels that an update learns, and older ones that keep it from forgetting


class FastLearner:
    """It changes the `learners`' models, and stores nothing. Without any, only near-copies are pushed back.

    It takes a learner or None for each control, and each control's labels.
    """

    def __init__(
        self, learners: Sequence[Learner | None], taught: Sequence[Sequence[Label]], doubted: Sequence[Document]
    ) -> None:
        pairs = enumerate(zip(learners, taught, strict=True))
        self._updaters = {place: Updater(learner, known) for place, (learner, known) in pairs if learner}
        self._new, self._pushed = [list[str]() for _ in learners], set[int]()
        first = doubted[:_WATCHED_TEXTS]
        self._doubts = self._doubts_of(first[: fitting([document.text for document in first], _WATCHED_TOKENS)])

    def take(self, labels: Sequence[Sequence[Label]]) -> None:
        """People's, the newest last, and none that is blind."""
        for place, own in enumerate(labels):
            self._new[place] = [*self._new[place], *(label.text for label in own)][-_NEWEST:]
            if own and place in self._updaters:
                self._updaters[place].take(own)

    def reorder(self, queue: Sequence[Document], fixed: Collection[int]) -> list[int]:
        """The `fixed` tasks keep their places. Each of the others is pushed back once at most."""
        movable = [document for document in queue if document.id not in fixed]
        near = [document for document in movable[:_AHEAD] if document.id not in self._pushed] if any(self._new) else []
        doubts = self._doubts_of([document for document in near if document.id in self._doubts])
        settled = {task for task, doubt in doubts.items() if (doubt / self._doubts[task]).mean() < _SETTLED}
        settled |= self._near_copies(near)
        self._pushed |= settled
        moved = iter(sorted((document.id for document in movable), key=settled.__contains__))
        return [document.id if document.id in fixed else next(moved) for document in queue]

    def _near_copies(self, documents: Sequence[Document]) -> set[int]:
        """In each of their texts. One control that reads a text can tell, since another may not have been asked."""
        texts = {place: [d.read_by(place).text for d in documents] for place, new in enumerate(self._new) if new}
        copied = {own[row] for place, own in texts.items() for row in alike_any(own, self._new[place])}
        return {d.id for row, d in enumerate(documents) if all(own[row] in copied for own in texts.values())}

    def _doubts_of(self, documents: Sequence[Document]) -> dict[int, Array]:
        """Of each model that takes updates."""
        if not self._updaters or not documents:
            return {}
        doubts = [own.doubts([d.read_by(place).text for d in documents]) for place, own in self._updaters.items()]
        return dict(zip((document.id for document in documents), np.stack(doubts, 1).clip(_NO_DOUBT), strict=True))


class Updater:
    """Takes one model towards new labels."""

    def __init__(self, learner: Learner, taught: Sequence[Label]) -> None:
        self._learner, self._known, self._rng = learner, list(taught), np.random.default_rng(len(taught))

    def take(self, labels: Sequence[Label]) -> None:
        model, tasks = self._learner.model, {label.id for label in labels}
        self._known = [label for label in self._known if label.id not in tasks]
        older = [self._known[place] for place in self._rng.permutation(len(self._known))[:_REHEARSED]]
        unread = set(model.unprepared([label.text for label in (*labels[-_NEWEST:], *older)]))  # left to the round
        if new := [label for label in labels[-_NEWEST:] if label.text not in unread]:
            self._learner.kind.update(model, new, [label for label in older if label.text not in unread])
        self._known += labels

    def doubts(self, texts: Sequence[str]) -> Array:
        return self._learner.model.uncertainty(texts, self._learner.kind.usual.strategy, 0)
