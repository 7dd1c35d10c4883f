"""The early estimate and the disputes, in the loop as it ships: `python -m benchmarks.yardstick.insight`."""

from __future__ import annotations

import time
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from benchmarks.common import RESOURCES, Experiment, kept, main
from benchmarks.yardstick.mistakes import planted
from benchmarks.yardstick.sets import CLASSES, SPANS, Split, split
from winnow.core.knowledge import NOTHING
from winnow.core.types import Document, Label
from winnow.learning.estimating import estimate
from winnow.learning.learner import Learner, Lesson
from winnow.quality.disputes import find_disputes
from winnow.settings import Settings
from winnow.simulation.shipped import ShippedLoop

SEEDS = range(1)  # the constants were chosen with the seed 100
ESTIMATED, DISPUTED = (40, 50, 100, 200, 300), (200, 400)  # labels spent
_SHOWN = 10


def with_texts_aside(name: str, seed: int) -> Split:
    """A random quarter of the pool is the truth. Some test sets differ from their pools, which no estimate can know."""
    whole = split(name)
    order = np.random.default_rng(seed).permutation(len(whole.pool))
    aside, pool = np.split(order, [min(len(order) // 4, len(order) - DISPUTED[-1])])
    return Split(whole.problem, [whole.pool[place] for place in sorted(pool)], [whole.pool[place] for place in aside])


def disputes(learner: Learner, lesson: Lesson, pool: list[Document], seed: int) -> dict[str, int]:
    wrong = planted(learner.problem, lesson.labels, np.random.default_rng([seed, len(lesson.labels)]))
    labels = [wrong.get(label.id, label) for label in lesson.labels]
    shown = find_disputes(learner.kind, lambda rest: learner.trial(replace(lesson, labels=rest), pool), labels)[:_SHOWN]
    return {"planted": len(wrong), "shown": len(shown), "real": sum(label.id in wrong for label, _ in shown)}


def watched(name: str, seed: int) -> dict[str, Any]:
    data, found = with_texts_aside(name, seed), dict[str, Any](estimates={}, disputes={})

    def watch(learner: Learner, lesson: Lesson, pool: list[Document], evaluation: list[Label]) -> None:
        found["larger_encoder"] = learner.features.larger
        if (spent := len(lesson.labels) + len(evaluation)) in ESTIMATED:
            learner.answers([label.text for label in evaluation])  # as a live round has, which encodes them
            started, early = time.process_time(), estimate(learner, lesson, pool, evaluation)
            assert early is not None
            found["estimates"][spent] = asdict(early) | {"seconds": time.process_time() - started}
        if spent in DISPUTED:
            found["disputes"][spent] = disputes(learner, lesson, pool, seed)

    # Suggestions change neither the models nor the order, and checking them takes most of the time.
    settings = Settings(seed=seed, suggestions="never")
    loop = ShippedLoop(data.problem, data.pool, settings, RESOURCES, NOTHING)
    trace = loop.run(data.held_out, sorted({*ESTIMATED, *DISPUTED}), watch)
    return found | {"truth": dict(zip(trace.marks, trace.scores, strict=True))}


def insight() -> Experiment:
    def run(name: str, seed: int) -> dict[str, Any]:
        return kept(f"insight/{name}-{seed}", partial(watched, name, seed))

    return Experiment(
        [partial(run, name, seed) for seed in SEEDS for name in CLASSES | SPANS],
        lambda: {name: [run(name, seed) for seed in SEEDS] for name in SPANS | CLASSES},
    )


if __name__ == "__main__":
    main({"insight": insight})
