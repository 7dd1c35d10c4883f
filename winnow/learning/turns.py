"""Taggers that share a round take turns at its slow parts, so that a second one does not double the wait."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from winnow.core.text import json_digest
from winnow.core.types import Document, Label, Snapshot
from winnow.learning.fast import Updater
from winnow.learning.learner import Learner, Lesson

_GROWTH = 1.25  # of the labels since a model was last trained in full, up to which updates keep up


class _Learned(NamedTuple):
    labels: list[str]  # digests
    in_full: int  # how many of them it was trained on; it took the others as updates
    waited: int  # rounds since its turn


class Turns:
    """The one whose turn it is trains and is checked, as it would be alone.

    Another takes its new labels as updates if they are few, and if nothing that it has learned must be forgotten.
    Otherwise it trains too, but keeps its last check.
    """

    def __init__(self, learners: Sequence[Learner]) -> None:
        self._learners, self._learned = learners, dict[int, _Learned]()
        slow = [place for place, one in enumerate(learners) if one.kind.takes_updates and not one.kind.is_quick]
        self._sharing = slow if len(slow) > 1 else []

    def fit(self, lessons: Sequence[Lesson], pools: Sequence[Sequence[Document]]) -> None:
        waiting = {place: own.waited for place, own in self._learned.items()}
        turn = max(sorted(waiting), key=waiting.__getitem__, default=None)
        for place, (learner, lesson, pool) in enumerate(zip(self._learners, lessons, pools, strict=True)):
            last = self._learned.pop(place, None)
            if last is None or place == turn:
                learner.fit(lesson, pool)
                in_full, waited = len(lesson.labels), 0
            elif self._update(learner, lesson, last):
                in_full, waited = last.in_full, last.waited + 1
            else:
                learner.fit(lesson, pool, False)
                in_full, waited = len(lesson.labels), last.waited + 1
            if place in self._sharing and learner.trained:
                self._learned[place] = _Learned([_digest(learner, label) for label in lesson.labels], in_full, waited)

    def forget(self) -> None:
        self._learned.clear()

    def snapshots(self) -> dict[str, Snapshot]:
        return {f"turn{place}": Snapshot({}, own._asdict()) for place, own in self._learned.items()}

    def restore(self, parts: Mapping[str, Snapshot]) -> None:
        self._learned = {n: _Learned(**parts[f"turn{n}"].facts) for n in self._sharing if f"turn{n}" in parts}

    def _update(self, learner: Learner, lesson: Lesson, last: _Learned) -> bool:
        """Returns whether updates would do. A round without new labels was asked for, and trains in full."""
        labels, kind = {_digest(learner, label): label for label in lesson.labels}, learner.kind
        older = [labels.pop(digest) for digest in last.labels if digest in labels]
        names = {name for label in older for name in kind.labels_of(label.answer)}
        if (
            not (learner.takes_updates and labels)
            or len(older) < len(last.labels)
            or len(lesson.labels) > _GROWTH * last.in_full
            or lesson.is_optional != learner.is_optional
            or not all(names.issuperset(kind.labels_of(label.answer)) for label in labels.values())
        ):
            return False
        learner.model.prepare([label.text for label in labels.values()])
        updater = Updater(learner, older)
        for label in labels.values():
            updater.take([label])
        return True


def _digest(learner: Learner, label: Label) -> str:
    return json_digest([label.id, label.text, learner.kind.to_plain(label.answer)])[:12]
