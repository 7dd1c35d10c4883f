"""A team that labels a whole pool in Winnow's order, or in a random one, and what an audit would find on the way."""

from __future__ import annotations

from typing import Any

import numpy as np

from benchmarks.common import RESOURCES, load
from benchmarks.yardstick import sets
from winnow.core.types import Document, Label
from winnow.formats.studio.forms import Form
from winnow.learning import handover
from winnow.learning.learner import Lesson
from winnow.learning.queueing import arrange
from winnow.learning.team import Team
from winnow.quality import audit, forecast
from winnow.quality.evaluation import EVERY, redraw
from winnow.selection.pools import distinct_texts
from winnow.settings import Settings

Moment = dict[str, Any]  # all that an attempt at that round would rest on, and which answers are wrong
ERROR = 0.05
EARLY = (300, 1000)  # labels from which a moment is kept, besides the advised one
_RANDOM_STOPS = (400, 800, 1600, 3200, 6400)
_FEWEST_A_ROUND, _GROWTH = 40, 1 / 6


class Labelling:
    def __init__(self, name: str, seed: int) -> None:
        pool, self._settings = sets.numbered(sets.shuffled(name, "train")), Settings(seed=seed, suggestions="never")
        self._form = Form((load(name, "train").control,))
        self._team = Team([sets.split(name).problem], self._settings, RESOURCES)
        self._truth, self._done = {label.id: label for label in pool}, dict[int, Label]()
        distinct = distinct_texts(label.document for label in pool)
        self._blind = redraw([], 0, distinct, self._settings.evaluation_size, seed)
        self._outcomes: list[forecast.Outcome] = []

    def as_advised(self, most: float) -> list[Moment]:
        """Until status says that it is time, or until `most` labels. That round's moment comes last."""
        moments: list[Moment] = []
        while True:
            count, (lesson, pool) = len(self._done), self._round()
            step = max(_FEWEST_A_ROUND, round(_GROWTH * count))
            if count >= EARLY[0]:
                tasks = self._open()
                answers = handover.whole_answers(
                    self._team, self._form, handover.sample(tasks), list(self._done.values())
                )
                confidences = np.array([label.weight for label in answers])
                outlook = forecast.outlook(confidences, len(tasks), self._evidence(), count, ERROR, audit.RISK)
                print(count, outlook, flush=True)
                if outlook.is_due or not outlook.more_labels or count >= most:
                    return [*moments, self._moment()]
                moments += [self._moment()] if len(moments) < sum(count >= early for early in EARLY) else []
                step = min(step, outlook.more_labels)
            chosen = self._team.selector.choose(lesson, pool, max(step, self._settings.queue_size))
            free = self._truth.keys() - self._done.keys()
            self._label([pick.id for pick in arrange(chosen, self._blind, {}, (), free, count, step, False)])

    def at_random(self) -> list[Moment]:
        others = [document.id for document in self._pool()]
        order = np.random.default_rng(self._settings.seed).permutation(others).tolist()
        for place, task in enumerate(self._blind):
            order.insert(EVERY * place + EVERY - 1, task)
        moments = []
        for stop in (stop for stop in _RANDOM_STOPS if stop < 0.4 * len(order)):
            self._label(order[len(self._done) : stop])
            self._round()
            moments.append(self._moment())
        return moments

    def _label(self, tasks: list[int]) -> None:
        if self._team.lead.trained:
            new = [self._truth[task] for task in tasks if task not in self._blind]
            self._outcomes = handover.latest(self._outcomes, handover.outcomes(self._team, self._form, new))
        self._done |= {task: self._truth[task] for task in tasks}

    def _round(self) -> tuple[Lesson, list[Document]]:
        reserved = {self._truth[task].text for task in self._blind}
        lesson, pool = Lesson([label for label in self._done.values() if label.text not in reserved]), self._pool()
        self._team.fit([lesson], pool)
        return lesson, pool

    def _open(self) -> list[Document]:
        closed = {*self._done, *self._blind}
        return [label.document for task, label in self._truth.items() if task not in closed]

    def _pool(self) -> list[Document]:
        return distinct_texts(self._open(), excluding=[*self._done.values(), *map(self._truth.get, self._blind)])

    def _evidence(self) -> list[forecast.Outcome]:
        measured = [self._done[task] for task in self._blind if task in self._done]
        return [*self._outcomes, *handover.outcomes(self._team, self._form, measured)]

    def _moment(self) -> Moment:
        answers = handover.whole_answers(self._team, self._form, self._open(), list(self._done.values()))
        return {
            "tasks": len(self._truth),
            "labels": len(self._done),
            "outcomes": self._evidence(),
            "confidences": [label.weight for label in answers],
            "wrong": [set(label.answer) != set(self._truth[label.id].answer) for label in answers],
        }
