"""What a round finds out besides the order: how good the model is, when to stop, and which annotations to doubt."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

from winnow.backend.project.control_labels import ControlLabels
from winnow.backend.project.labels import ProjectLabels
from winnow.backend.project.visit import Visit
from winnow.backend.state import model_store
from winnow.backend.state.records import Advice
from winnow.backend.status.mistakes import standing_disputes
from winnow.backend.studio import tab
from winnow.core.metrics import FEWEST_TO_TELL
from winnow.core.types import Document
from winnow.learning.estimating import estimate
from winnow.learning.learner import Learner, Lesson
from winnow.quality import stopping
from winnow.quality.disputes import second_opinions, strongest
from winnow.settings import Settings

_KEPT_DISPUTES = 50
_FEWEST_FOR_DISPUTES, _GROWTH = 50, 1.25


class Insights:
    """Of one control."""

    def __init__(self, labels: ControlLabels, settings: Settings) -> None:
        findings, recipe = labels.findings, model_store.shape([labels.control.problem], settings)
        self._findings, self._labels, self._kind, self.place = findings, labels, labels.control.kind, labels.place
        if findings.kind != self._kind.name:  # with another model of the same kind, the curve goes on
            findings.kind, findings.checkpoints = self._kind.name, []
        if findings.recipe != recipe:
            findings.recipe, findings.advice, findings.disputes, findings.disputed_at = recipe, None, [], 0
            findings.unseen = {}

    def evaluate(self, learner: Learner, reserved: list[int], trained_on: int) -> dict[str, Any]:
        """A new model's scores on the `reserved` tasks. The advice is renewed too."""
        truth = {example.id: example.answer for example in self._labels.evaluation()}
        scores = {"score": None, "evaluated": len(truth)}
        if not learner.trained:
            return scores
        # Those without a label show how predictions change, but translating them too would be slow.
        texts = self._labels.texts(truth if self._kind.is_slow else reserved)
        answers = dict(zip(texts, learner.answers(list(texts.values())), strict=True))
        checkpoints = [
            stopping.Checkpoint(count, {task: self._kind.from_plain(answer) for task, answer in stored.items()})
            for count, stored in self._findings.checkpoints
        ]
        checkpoints = stopping.remember(checkpoints, stopping.Checkpoint(trained_on, answers))
        self._findings.checkpoints = [
            (c.labels, {t: self._kind.to_plain(a) for t, a in c.answers.items()}) for c in checkpoints
        ]
        self._findings.advice = Advice(**vars(stopping.advise(self._kind, checkpoints, truth)))
        found = [answers[task] for task in truth]
        return scores | self._kind.estimates(list(truth.values()), found) if truth else scores

    def estimate(self, learner: Learner, lesson: Lesson, pool: Sequence[Document]) -> dict[str, Any]:
        evaluation = self._labels.evaluation()
        found = estimate(learner, lesson, self._own(pool), evaluation) if len(evaluation) < FEWEST_TO_TELL else None
        return {"estimate": found.score, "estimate_range": [found.low, found.high]} if found else {}

    def take_turn_for_disputes(self) -> bool:
        """They take three more trainings, so they wait for a quarter more labels, also after a failure."""
        labels = len(self._labels.training())
        if due := labels >= max(_FEWEST_FOR_DISPUTES, _GROWTH * self._findings.disputed_at):
            self._findings.disputed_at = labels
        return due

    def find_disputes(
        self, learner: Learner, pool: Sequence[Document], while_training: AbstractContextManager[None]
    ) -> None:
        if self._kind.is_slow and not learner.model.pretrained:  # there is no judge but one that takes minutes
            return
        lesson, pool, digests = self._labels.lesson(), self._own(pool), self._labels.digests
        with while_training:
            opinions = second_opinions(
                self._kind, lambda rest: learner.trial(replace(lesson, labels=rest), pool), lesson.labels
            )
        self._findings.unseen = {label.id: self._kind.to_plain(other.answer) for label, other in opinions}
        self._findings.disputes = [
            (label.id, digests[label.id], self._kind.to_plain(other.answer), other.confidence)
            for label, other in strongest(opinions)[:_KEPT_DISPUTES]
        ]

    def _own(self, pool: Sequence[Document]) -> list[Document]:
        return [document.read_by(self.place) for document in pool]


def keep_disputes_tab(visit: Visit, labels: ProjectLabels) -> None:
    """Label Studio is asked only when the disputes have changed. A deleted tab comes back only for new ones."""
    tasks = sorted({label.id for own in labels.each for label, _ in standing_disputes(own)})
    if tasks != (held := visit.state.findings.tabbed or []):
        tab.show_disputes(visit.client, visit.id, tasks, create=not set(tasks) <= set(held))
        visit.state.findings.tabbed = tasks
