"""The filters in the loop as it ships, with ten annotators and with one: `python -m benchmarks.filters [NAME ...]`."""

from __future__ import annotations

from functools import partial
from typing import Any

from benchmarks.common import SEEDS, WORK, Experiment, kept, main
from benchmarks.yardstick.sets import SPANS, split
from winnow.core.knowledge import NOTHING
from winnow.core.types import Resources
from winnow.settings import Settings
from winnow.simulation.shipped import ShippedLoop

SETS = ("conll2003", "mit_movie", "banking77", "trec")
METHODS = ("variance", "siamese", "cosine", "badge", "none", "random")
MARKS = (40, 60, 80, 120, 160, 200)  # each at a round, so that it takes no training of its own
RESOURCES = Resources(WORK / "cache")


def run(name: str, method: str, annotators: int, seed: int) -> dict[str, Any]:
    """Suggestions have no say in the order, and checking them would take most of the time."""

    def compute() -> dict[str, Any]:
        data, dev, order = split(name), list[float](), {"strategy" if method == "random" else "filter": method}
        settings = Settings(seed=seed, annotators=annotators, suggestions="never", **order)
        trace = ShippedLoop(data.problem, data.pool, settings, RESOURCES, NOTHING).run(
            data.held_out, MARKS, lambda learner, *_: dev.append(learner.evaluate(split(name, "dev").held_out))
        )
        return {"test": trace.scores, "dev": dev, "words": trace.words, "chosen": trace.chosen}

    return kept(f"filters/{name}-{method}-{annotators}-{seed}", compute)


def compared(annotators: int, tagging_seeds: int) -> Experiment:
    """A tagger's run takes five times as long as a classifier's."""
    seeds = {name: SEEDS[:tagging_seeds] if name in SPANS else SEEDS for name in SETS}

    def curves(name: str, method: str) -> dict[str, Any]:
        runs = [run(name, method, annotators, seed) for seed in seeds[name]]
        return {key: [one[key] for one in runs] for key in ("test", "dev", "words")}

    return Experiment(
        [partial(run, n, m, annotators, seed) for seed in SEEDS for n in SETS for m in METHODS if seed in seeds[n]],
        lambda: {"marks": MARKS, "methods": {m: {name: curves(name, m) for name in SETS} for m in METHODS}},
    )


if __name__ == "__main__":
    main({"filters-ten": partial(compared, 10, 3), "filters-one": partial(compared, 1, 1)})
