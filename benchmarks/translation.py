"""What translators learn, and whether selection helps: `python -m benchmarks.translation [EXPERIMENT ...]`."""

from __future__ import annotations

import time
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from benchmarks.common import SEEDS, Experiment, kept, load, main, replay_of
from winnow.core.text import count_tokens
from winnow.core.types import Label
from winnow.learning.learner import Lesson
from winnow.learning.team import Team
from winnow.models.translation.languages import T5
from winnow.selection.pools import fitting
from winnow.simulation.replay import Replay

MULTI30K, EUROPARL = "multi30k_en_de", "europarl_en_es"
REPEATED = ("random", "least-confidence+siamese", "least-confidence+none")
ONCE = ("coverage+siamese", "distraction+siamese", "least-confidence+integrated")


@dataclass(frozen=True)
class Size:
    """What two cores allow."""

    settings: dict[str, Any]
    batch: int
    rounds: int
    test: int
    dev: int


SIZES = {
    "lstm": Size({"translator": "lstm"}, batch=300, rounds=5, test=1000, dev=1000),
    "t5": Size({"translator": T5, "languages": "en-de"}, batch=60, rounds=3, test=400, dev=300),
}


def replay(data: str, translator: str, **settings: Any) -> Replay:
    return replay_of(load(data, "train"), load(data, "test"), **SIZES[translator].settings, **settings)


def learned(base: Replay, labelled: list[Label], test: int | None = None) -> dict[str, float]:
    team, started = base.team(base.settings, 0), time.process_time()
    team.fit([Lesson(labelled)], [])
    facts = {"examples": len(labelled), "tokens": sum(count_tokens(example.text) for example in labelled)}
    return facts | {"cpu_seconds": time.process_time() - started} | team.lead.scores(base.test[:test])


def full(data: str) -> Experiment:
    base = replay(data, "lstm")
    job = partial(kept, f"lstm-{data}", partial(learned, base, base.pool))
    return Experiment([job], job)


def lift() -> Experiment:
    """Random post-edits, from none to a thousand."""
    base = replay(MULTI30K, "t5", beam=1)
    order = [base.pool[index] for index in np.random.default_rng(0).permutation(len(base.pool))]
    jobs = [partial(kept, f"t5-lift-{n}", partial(learned, base, order[:n])) for n in (0, 5, 20, 1000)]
    return Experiment(jobs, lambda: [job() for job in jobs])


def timed_rounds() -> list[dict[str, float]]:
    """By the clock, so on an idle machine and with two threads: all 1,000 annotations at once, and then 20 more."""
    base = replay(MULTI30K, "t5")
    team, rounds = Team([base.problem], base.settings, base.resources), []
    for count in (1000, 1020):
        started, cpu = time.time(), time.process_time()
        picks = team.run_round([Lesson(base.pool[:count])], base.documents[count:], team.settings.queue_size).picks
        texts = [base.pool[pick.id - 1].text for pick in picks]
        team.lead.suggest(texts[: fitting(texts, base.problem.kind.usual.queued_tokens)])
        team.lead.scores(base.test[: count // 10])
        rounds.append(
            {"annotations": count, "seconds": time.time() - started, "cpu_seconds": time.process_time() - cpu}
        )
    return rounds


def curve(translator: str, method: str, seed: int) -> dict[str, Any]:
    size = SIZES[translator]
    base = replay(MULTI30K, translator, beam=1)
    base = replace(base, test=base.test[: size.test], batch=size.batch, start=size.batch)
    run = base.run(method, seed, size.batch * size.rounds / len(base.pool))
    dev = base.final_team(run).lead.evaluate(load(MULTI30K, "dev").tasks.labelled[: size.dev])
    return {"method": method, "seed": seed, "curve": [*map(asdict, run.curve)], "dev": dev}


def curves(translator: str) -> Experiment:
    plan = [(method, seed) for seed in SEEDS for method in REPEATED] + [(method, 0) for method in ONCE]
    jobs = [partial(kept, f"{translator}-{m}-{seed}", partial(curve, translator, m, seed)) for m, seed in plan]
    return Experiment(jobs, lambda: [job() for job in jobs])


EXPERIMENTS = {
    "lstm-multi30k": partial(full, MULTI30K),
    "lstm-europarl": partial(full, EUROPARL),
    "lstm-curves": partial(curves, "lstm"),
    "t5-lift": lift,
    "t5-rounds": partial(Experiment, [], timed_rounds),
    "t5-curves": partial(curves, "t5"),
}

if __name__ == "__main__":
    main(EXPERIMENTS)
