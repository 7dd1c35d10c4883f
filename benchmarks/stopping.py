"""The advice to stop, replayed on the four tagging tasks: `python -m benchmarks.stopping`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from benchmarks.common import SEEDS, Experiment, kept, load, main
from benchmarks.tagging import TASKS, replay
from winnow import kinds
from winnow.quality.stopping import Checkpoint, advise, remember
from winnow.simulation.replay import schedule

SLICE, SLICES = 150, 5
UNTIL = {"ner": 0.28, "pos": 0.2, "chunks": 0.28, "semtr": 0.5}


def recorded(task: str) -> dict[str, Any]:
    """One default run, with each round's answers on five evaluation slices that it never learns from."""
    base = replay(task)
    order = [base.pool[index] for index in np.random.default_rng(0).permutation(len(base.pool))]
    held, base = order[: SLICE * SLICES], replace(base, pool=order[SLICE * SLICES :])
    name, column, *_ = TASKS[task]
    dev = load(name, "dev", column).tasks.labelled[:1500] if task != "chunks" else []
    run, rounds = base.run("default", 0, UNTIL[task]), []
    for count in range(1, len(schedule(len(base.pool), UNTIL[task])) + 1):
        learner, point = base.final_team(replace(run, curve=run.curve[:count])).lead, run.curve[count - 1]
        answers = [*map(kinds.SPANS.to_plain, learner.answers([example.text for example in held]))]
        rounds.append({"labels": point.examples, "test": point.score, "dev": learner.evaluate(dev), "answers": answers})
    return {"pool": len(order), "truth": [kinds.SPANS.to_plain(example.answer) for example in held], "rounds": rounds}


def first_advice(record: dict[str, Any], number: int) -> dict[str, Any] | None:
    """As in Label Studio, one label in ten goes to the slice until it is full."""
    members, checkpoints = range(number * SLICE, (number + 1) * SLICE), []
    for step in record["rounds"]:
        answers = {member: kinds.SPANS.from_plain(step["answers"][member]) for member in members}
        checkpoints = remember(checkpoints, Checkpoint(step["labels"], answers))
        truth = {member: kinds.SPANS.from_plain(record["truth"][member]) for member in members[: step["labels"] // 9]}
        if advise(kinds.SPANS, checkpoints, truth).stop:
            return {"share": (step["labels"] + len(truth)) / record["pool"], "test": step["test"], "dev": step["dev"]}
    return None


def replayed() -> Experiment:
    jobs = {task: partial(kept, f"stopping-{task}", partial(recorded, task)) for task in TASKS}

    def result() -> dict[str, Any]:
        return {
            task: {
                "full": replay(task).summary([], SEEDS).full,
                "stops": [first_advice(job(), number) for number in range(SLICES)],
            }
            for task, job in jobs.items()
        }

    return Experiment(list(jobs.values()), result)


if __name__ == "__main__":
    main({"stopping": replayed})
