"""What a team lead wants to know besides the counts: when to stop, and which annotations to look at again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from typing import Any

from winnow import metrics, stopping, storage
from winnow.backend.labels import ProjectLabels
from winnow.backend.state import ProjectFolder
from winnow.core import Answer, Kind, Span, Translation, from_plain, to_plain
from winnow.disputes import find_disputes
from winnow.rounds import Learner
from winnow.text import excerpt

_LISTED = 10
_KEPT_DISPUTES = 50
_FEWEST_FOR_DISPUTES, _GROWTH = 50, 1.25


class Insights:
    """The file may be lost: later rounds fill it again."""

    def __init__(self, folder: ProjectFolder, labels: ProjectLabels, recipe: str) -> None:
        self._path, self._labels, self._kind = folder.path / "insights.json", labels, labels.layout.problem.kind
        stored = storage.read_disposable(self._path)
        fresh: dict[str, Any] = {"recipe": recipe, "checkpoints": [], "advice": None, "disputes": [], "disputed_at": 0}
        # Under other settings the curve goes on, if the answers are still of the same kind.
        carried = {"checkpoints": stored["checkpoints"]} if stored.get("kind") == self._kind else {}
        self._facts: dict[str, Any] = (
            stored if stored.get("recipe") == recipe else fresh | carried | {"kind": self._kind}
        )

    def evaluate(self, learner: Learner, reserved: Sequence[int]) -> dict[str, Any]:
        """A new model's scores on the `reserved` tasks. The advice is renewed too."""
        if not learner.trained:
            return {"score": None}
        truth = {example.id: example.answer or () for example in self._labels.evaluation()}
        # Those without a label show how predictions change, but translating them too would be slow.
        texts = self._labels.texts(truth if self._kind is Kind.TRANSLATION else reserved)
        answers = dict(zip(texts, learner.answers(list(texts.values())), strict=True))
        self._advise(stopping.Checkpoint(len(self._labels.training()), answers), truth)
        if not truth:
            return {"score": None}
        return metrics.estimates(self._kind, list(truth.values()), [answers[task] for task in truth])

    def _advise(self, latest: stopping.Checkpoint, truth: Mapping[int, Answer]) -> None:
        checkpoints = [
            stopping.Checkpoint(count, {int(task): from_plain(answer) for task, answer in stored.items()})
            for count, stored in self._facts["checkpoints"]
        ]
        checkpoints = stopping.remember(checkpoints, latest)
        self._update(
            checkpoints=[[c.labels, {task: to_plain(a) for task, a in c.answers.items()}] for c in checkpoints],
            advice=asdict(stopping.advise(self._kind, checkpoints, truth)),
        )

    @property
    def disputes_are_due(self) -> bool:
        """They take three more trainings, so they wait for a quarter more labels."""
        return len(self._labels.training()) >= max(_FEWEST_FOR_DISPUTES, _GROWTH * self._facts["disputed_at"])

    def find_disputes(self, learner: Learner, while_training: AbstractContextManager[None]) -> None:
        training, background, digests = self._labels.training(), self._labels.background(), self._labels.digests
        self._update(disputed_at=len(training))  # first, so that a failure is not repeated at once
        if learner.trained and (self._kind is not Kind.TRANSLATION or learner.model.pretrained):
            with while_training:
                found = find_disputes(self._kind, learner.new_model, training, background, learner.settings.seed)
            self._update(
                disputes=[
                    [d.example.id, digests[str(d.example.id)], to_plain(d.predicted), d.strength]
                    for d in found[:_KEPT_DISPUTES]
                ]
            )

    def summary(self) -> dict[str, Any]:
        labelled = {example.id: example for example in self._labels.annotated.labelled}
        disputed = [
            {
                "task": task,
                "text": excerpt(labelled[task].text),
                "annotated": self._described(labelled[task].answer or (), labelled[task].text),
                "predicted": self._described(from_plain(predicted), labelled[task].text),
                "strength": round(strength, 3),
            }
            for task, annotation, predicted, strength in self._facts["disputes"]
            if self._labels.digests.get(str(task)) == annotation  # or it has been corrected
        ]
        contradictions = self._contradictions()
        return {
            "advice": self._facts["advice"],
            "disputed": disputed[:_LISTED],
            "contradictions": contradictions[:_LISTED],
            "contradiction_count": len(contradictions),
        }

    def _contradictions(self) -> list[dict[str, Any]]:
        by_text: dict[str, list[tuple[int, str]]] = defaultdict(list)
        annotated = self._labels.annotated
        for example in annotated.labelled:
            for answer in (example.answer or (), *annotated.overruled.get(example.id, ())):
                by_text[example.text.strip()].append((example.id, self._described(answer, example.text)))
        return [
            {"text": excerpt(text), "answers": [{"task": task, "annotated": said} for said, task in distinct.items()]}
            for text, answers in by_text.items()
            if len(distinct := {said: task for task, said in reversed(answers)}) > 1
        ]

    def _described(self, answer: Sequence[Span | str | Translation], text: str) -> str:
        parts = [
            f"{text[part.start : part.end]} ({part.label})"
            if isinstance(part, Span)
            else part
            if isinstance(part, str)
            else part.text
            for part in answer
        ]
        return ", ".join(parts) or "nothing"

    def _update(self, **facts: Any) -> None:
        self._facts |= facts
        storage.write_json(self._path, self._facts)
