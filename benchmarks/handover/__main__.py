"""Whether the promise holds, and what is left to people: `python -m benchmarks.handover`."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

from benchmarks.common import Experiment, kept, main
from benchmarks.handover import audits
from benchmarks.handover.team import EARLY, ERROR, Labelling, Moment

FINISHED = ("banking77", "clinc150", "conll2003", "ag_news")
AUDITED = (*FINISHED, "hate_offensive")
ERRORS = (0.02, 0.05, 0.1)
SEEDS = range(1)


def advised(name: str, seed: int) -> list[Moment]:
    most = math.inf if name in FINISHED else 2 * EARLY[-1]
    return kept(f"handover/{name}-advised-{seed}", lambda: Labelling(name, seed).as_advised(most))


def shares(name: str, order: str, seed: int) -> dict[str, Any]:
    """Status's advice supposes Winnow's order, so a random one stops at its best moment, known afterwards."""

    def compute() -> dict[str, Any]:
        at_random = partial(kept, f"handover/{name}-random-{seed}", lambda: Labelling(name, seed).at_random())
        moments = advised(name, seed)[-1:] if order == "winnow" else at_random()
        return min((audits.peoples_share(moment, ERROR) for moment in moments), key=lambda found: found["share"])

    return kept(f"handover/{name}-{order}-share-{seed}", compute)


def validity(name: str) -> dict[str, Any]:
    return kept(f"handover/{name}-validity", lambda: audits.validity(advised(name, 0), ERRORS))


def handover() -> Experiment:
    orders = ("winnow", "random")
    jobs = [partial(validity, name) for name in AUDITED]
    jobs += [partial(shares, name, order, seed) for seed in SEEDS for order in orders for name in FINISHED]
    return Experiment(
        jobs,
        lambda: {
            "validity": {name: validity(name) for name in AUDITED},
            "shares": {name: {o: [shares(name, o, seed) for seed in SEEDS] for o in orders} for name in FINISHED},
        },
    )


if __name__ == "__main__":
    main({"handover": handover})
