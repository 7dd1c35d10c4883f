"""Two controls served together, against each served alone: `python -m benchmarks.controls`."""

from __future__ import annotations

import tempfile
import time
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import RESOURCES, WORK, Experiment, kept, load, main
from winnow.core.metrics import FEWEST_TO_TELL
from winnow.core.types import Document, Label, Resources
from winnow.kinds import KINDS
from winnow.kinds.base import Problem
from winnow.learning.estimating import estimate
from winnow.learning.team import Team
from winnow.models.encoders.store import LARGER_ENCODER, FeatureStore
from winnow.settings import Settings
from winnow.simulation.shipped import ShippedLoop
from winnow.simulation.truth import Truth

SERVED = (("entities",), ("chunks",), ("class",), ("entities", "chunks"), ("entities", "class"))
MARKS, SEEDS = (100, 200), range(2)
POOL, HELD_OUT, COLD_POOL, COLD_LABELS = 1000, 600, 200, 60
_COLUMNS = {"entities": None, "chunks": 3}
_CLASSES = {"PER": "person", "LOC": "place", "ORG": "organisation", "MISC": "miscellaneous"}


@cache
def labels(control: str, part: str) -> list[Label]:
    """The same sentences for every control. A sentence's class is the type of its last entity."""
    if control == "class":
        return [
            replace(x, answer=(_CLASSES[x.answer[-1].label] if x.answer else "nothing",))
            for x in labels("entities", part)
        ]
    every = load("conll2003", part, _COLUMNS[control]).tasks.labelled
    drawn = np.random.default_rng(0).permutation(len(every))[: POOL if part == "train" else HELD_OUT]
    return [Label(Document(number, every[row].text), every[row].answer) for number, row in enumerate(drawn, 1)]


def truth(control: str, part: str) -> Truth:
    kind, pool = KINDS["choices" if control == "class" else "labels"], labels(control, "train")
    names = sorted({name for label in pool for name in kind.labels_of(label.answer)})
    return Truth(Problem(kind, tuple(names), False), pool, labels(control, part))


class TimedLoop(ShippedLoop):
    """Its rounds also do what only the backend's need: the whole queue's suggestions, the scores and the estimates."""

    def __init__(self, truths: list[Truth], seed: int, cache: Path) -> None:
        first, *others = truths
        super().__init__(first.problem, first.pool, Settings(seed=seed), Resources(cache), first.knowledge, others)
        self.seconds: list[tuple[float, float]] = []  # of each round: training, and the rest
        self._training = 0.0

    def _fit(self, team: Team, is_shown: bool = True) -> Team:
        started = time.process_time()
        super()._fit(team, is_shown)
        self._training = time.process_time() - started
        return team

    def _publish(self) -> None:
        started = time.process_time()
        super()._publish()
        queue, blind = [self._open[task] for task in self._queue], set(self._blind)
        self._team.suggest([d for d in queue if d.id not in blind], [t.knowledge for t in self._truths], self._memories)
        for own, learner, lesson in zip(self._truths, self._team.learners, self._lessons(), strict=True):
            learner.answers([label.text for label in own.labels(blind)])
            if len(evaluation := own.labels(blind.intersection(self._trace.chosen))) < FEWEST_TO_TELL:
                estimate(learner, lesson, self._pool(), evaluation)
        if self._trace.chosen:
            self.seconds.append((self._training, time.process_time() - started))


@cache
def encode(part: str) -> None:
    """So that no timed round does."""
    truths = [truth(control, part) for control in SERVED[-1]]
    team = Team([own.problem for own in truths], Settings(suggestions="never"), RESOURCES)
    team.run_round([own.lesson(range(21)) for own in truths], [label.document for label in truths[0].pool[20:]], 20)
    for learner in team.learners:
        learner.model.prepare([label.text for label in (*truths[0].pool, *truths[0].test)])


def warm(served: tuple[str, ...], seed: int, part: str = "test") -> dict[str, Any]:
    encode(part)
    truths = [truth(control, part) for control in served]
    loop = TimedLoop(truths, seed, WORK / "cache")
    trace = loop.run(truths[0].test, MARKS)
    scores = [trace.scores, *map(list, zip(*trace.more_scores, strict=True))]
    return {"scores": dict(zip(served, scores, strict=True)), "rounds": loop.seconds}


def cold(served: tuple[str, ...]) -> float:
    """A first round on labels that came with the project. Nothing is encoded, and each model trains in full."""
    truths, settings = [truth(control, "test") for control in served], Settings()
    pool = [label.document for label in truths[0].pool[COLD_LABELS:COLD_POOL]]
    with tempfile.TemporaryDirectory() as folder:
        team = Team([own.problem for own in truths], settings, Resources(Path(folder)))
        _load_encoders(Path(folder))
        started = time.process_time()
        team.run_round([own.lesson(range(COLD_LABELS + 1)) for own in truths], pool, settings.queue_size)
        team.suggest(pool, [own.knowledge for own in truths])
        return time.process_time() - started


def _load_encoders(cache: Path) -> None:
    store = FeatureStore(cache, larger=LARGER_ENCODER)
    for encoder in (store.joined_words(None, "words", ""), store.sentences()):
        encoder.prepare(["Loading is not timed."])


def experiment() -> Experiment:
    def run(served: tuple[str, ...], seed: int) -> dict[str, Any]:
        return kept(f"controls/{'+'.join(served)}-{seed}", partial(warm, served, seed))

    def first(served: tuple[str, ...]) -> float:
        return kept(f"controls/{'+'.join(served)}-cold", partial(cold, served))

    return Experiment(
        [
            *(partial(run, served, seed) for seed in SEEDS for served in SERVED),
            *(partial(first, one) for one in SERVED),
        ],
        lambda: {"+".join(one): {"runs": [run(one, seed) for seed in SEEDS], "cold": first(one)} for one in SERVED},
    )


if __name__ == "__main__":
    main({"controls": experiment})
