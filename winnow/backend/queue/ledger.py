"""Keeping count of what annotators were offered, and of what they made of it."""

from collections.abc import Mapping, Sequence

from winnow.backend.project.labels import ProjectLabels
from winnow.backend.state.records import Offers
from winnow.backend.studio.client import LabelStudio
from winnow.core.text import digest
from winnow.core.types import Answer, Label, Pick
from winnow.formats.studio.authors import submitted_by_people
from winnow.formats.studio.results import marks

_RECENT = 100
_WATCHED, _OUTSIDE = 20, 16  # of so many annotations, so many outside the queue mean that it is not in use
_REMEMBERED = 2000  # tasks that were queued and are not annotated
_ALIKE = 3  # look-alikes that status shows for a task


class Ledger:
    def __init__(self, offers: Offers, client: LabelStudio, labels: ProjectLabels) -> None:
        self._offers, self._client, self._labels = offers, client, labels

    @property
    def queue_is_bypassed(self) -> bool:
        return sum(self._offers.outside) >= _OUTSIDE

    def offer(self, picks: Sequence[Pick], texts: Mapping[int, str], answers: Mapping[int, Answer]) -> None:
        offers = self._offers
        for pick in picks:
            earlier = offers.suggested.pop(pick.id, [])
            offers.suggested[pick.id] = list(dict.fromkeys([*earlier, self._digest(answers.get(pick.id, ()))]))[-4:]
        offers.suggested = dict(list(offers.suggested.items())[-_REMEMBERED:])
        offers.texts = {task: _short(text) for task, text in texts.items()}
        offers.alike = {pick.id: list(pick.alike[:_ALIKE]) or offers.alike.get(pick.id, []) for pick in picks}
        offers.newest = self._labels.mirror.extent()[1]

    def is_outdated(self, waiting: Sequence[int]) -> bool:
        """Whether a queued text has been edited, so that its suggestion belongs to another."""
        texts = self._labels.texts(waiting)
        return any(self._offers.texts.get(task) not in (None, _short(text)) for task, text in texts.items())

    def count(self, queue_has_tasks: bool) -> None:
        """Take in the annotations that are new."""
        offers, labelled, seen = self._offers, self._labels.annotated.labelled, set(self._offers.seen)
        seen |= {example.id for example in self._labels.corrections()}  # they were never queued
        for example in (example for example in labelled if example.id not in seen):
            if (accepted := self._was_accepted(example)) is not None:
                offers.accepted, offers.changed = offers.accepted + accepted, offers.changed + (not accepted)
                offers.recent = [*offers.recent, accepted][-_RECENT:]
            unqueued = offers.suggested.pop(example.id, None) is None
            if example.id <= offers.newest and queue_has_tasks:
                offers.outside = [*offers.outside, unqueued][-_WATCHED:]
            offers.seen.append(example.id)  # in case the next lookup fails
        offers.seen = [example.id for example in labelled]

    def _was_accepted(self, example: Label) -> bool | None:
        """Whether a task's first annotation is the suggestion on its screen. None without one, or if it is unknown."""
        offered, control = self._offers.suggested.get(example.id, []), self._labels.control
        if set(offered) <= {self._digest(())}:
            return None
        first = min(submitted_by_people(self._labels.tasks[example.id]), key=lambda annotation: annotation["id"])
        for row in self._client.predictions.where(task=example.id) if first["parent_prediction"] else []:
            if row["id"] == first["parent_prediction"]:
                shown = marks(row["result"], control)
                return shown == marks(first["result"], control) if shown else None
        # An annotation from a reopened draft names no prediction.
        return self._digest(example.answer) == offered[0] if len(offered) == 1 else None

    def _digest(self, answer: Answer) -> str:
        return _short(repr(self._labels.control.kind.to_plain(answer)))


def _short(text: str) -> str:
    return digest(text).hex()[:10]
