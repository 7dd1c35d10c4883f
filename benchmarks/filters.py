"""The filters in the loop as it ships, with ten annotators and with one: `python -m benchmarks.filters [NAME ...]`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any
from unittest.mock import patch

from benchmarks.common import RESOURCES, SEEDS, Experiment, kept, main
from benchmarks.yardstick.sets import SPANS, split
from winnow.core.knowledge import NOTHING
from winnow.learning import selector
from winnow.settings import Settings
from winnow.simulation.shipped import ShippedLoop

SETS = ("conll2003", "mit_movie", "banking77", "trec")
OTHER_SETS = ("wnut17", "crossner_science", "imdb", "hate_offensive")  # they had no part in tuning a filter
METHODS = ("variance", "siamese", "cosine", "badge", "none", "random")
DRAWN = "cosine, drawn shortlist"  # as the variance filter's is
MARKS = (40, 60, 80, 120, 160, 200)  # each at a round, so that it takes no training of its own


def run(name: str, method: str, annotators: int, seed: int) -> dict[str, Any]:
    """Suggestions have no say in the order, and checking them would take most of the time."""

    def compute() -> dict[str, Any]:
        data, dev, own = split(name), list[float](), "cosine" if method == DRAWN else method
        order = {"strategy" if method == "random" else "filter": own}
        settings = Settings(seed=seed, annotators=annotators, suggestions="never", **order)
        with patch.object(selector, "_DRAWING", ("cosine",) if method == DRAWN else selector._DRAWING):
            held = split(name, "dev").held_out if name in SETS else []
            trace = ShippedLoop(data.problem, data.pool, settings, RESOURCES, NOTHING).run(
                data.held_out, MARKS, lambda learner, *_: dev.extend([learner.evaluate(held)] if held else [])
            )
        return {"test": trace.scores, "dev": dev, "words": trace.words, "chosen": trace.chosen}

    return kept(f"filters/{name}-{method}-{annotators}-{seed}", compute)


def compared(annotators: int, tagging_seeds: int, methods: Sequence[str], sets: Sequence[str] = SETS) -> Experiment:
    """A tagger's run takes five times as long as a classifier's."""
    seeds = {name: SEEDS[:tagging_seeds] if name in SPANS else SEEDS for name in sets}

    def curves(name: str, method: str) -> dict[str, Any]:
        runs = [run(name, method, annotators, seed) for seed in seeds[name]]
        return {key: [one[key] for one in runs] for key in ("test", "dev", "words")}

    return Experiment(
        [partial(run, n, m, annotators, seed) for seed in SEEDS for n in sets for m in methods if seed in seeds[n]],
        lambda: {"marks": MARKS, "methods": {m: {name: curves(name, m) for name in sets} for m in methods}},
    )


if __name__ == "__main__":
    main(
        {
            "filters-ten": partial(compared, 10, 3, (*METHODS, DRAWN)),
            "filters-elsewhere": partial(compared, 10, 3, ("variance", "cosine", "random"), OTHER_SETS),
            "filters-one": partial(compared, 1, 1, METHODS),
        }
    )
