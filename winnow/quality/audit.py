"""What a random audit proves about stored answers that stand in a fixed order, the surest first.

Take the wrong answers in that order. The audit is a uniform sample of all tasks, so how many of the first K it hits
is a hypergeometric walk in K, wherever they lie and however alike their texts are. `ceilings` is a line that this
walk falls under with a chance that is worked out exactly. Unless it does, every start of the order has at most
`ceilings[k]` wrong answers outside the audit, k being those that the audit found in it. That bounds a count, for all
starts at once. So the start may be chosen afterwards, and again whenever tasks are taken out of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from winnow.core.types import Array

RISK = 0.05  # of all attempts on a project together
MOST_FAILURES = 40  # in an audit; an offer gains little from a larger one
_TILT = 2.0  # how much of the risk goes to the longest starts, where offers mostly end
_HALVINGS = 10


@dataclass(frozen=True)
class Offer:
    reach: int  # it is made of the free tasks among so many first ones
    tasks: int
    most_wrong: int


def largest_offer(wrong: Array, free: Array, ceilings: Sequence[int], error: float) -> Offer:
    """`wrong` marks the audit's failures in the order, and `free` the tasks that may be offered."""
    most = np.r_[ceilings, np.inf][np.minimum(np.cumsum(wrong), len(ceilings))]
    tasks = np.cumsum(free)
    passing = np.flatnonzero(free & (most <= error * tasks + 1e-9))
    if not len(passing):
        return Offer(0, 0, 0)
    return Offer(int(passing[-1]) + 1, int(tasks[passing[-1]]), int(most[passing[-1]]))


def ceilings(population: int, size: int, error: float, risk: float) -> list[int]:
    """For an audit of `size` tasks, up to the most failures with which an offer is possible. Empty if none is."""
    allowed = error * (population - size) + 1e-9
    failures = np.arange(min(int(error * size), MOST_FAILURES) + 1)
    # Not even a line that had all the risk at its end would allow more.
    by_luck = _hypergeometric(failures, population, size, np.minimum(int(allowed) + failures[:, None] + 1, population))
    for most in np.flatnonzero(np.tril(by_luck).sum(axis=1) <= risk)[::-1].tolist():
        if (line := _lowest_line(population, size, most, risk))[-1] <= allowed:
            return line
    return []


def shares_of_risk(most: int) -> Array:
    """For each number of failures up to `most`, against that of the last."""
    return (np.arange(1, most + 2) / (most + 1)) ** _TILT


def chance_of_breach(population: int, size: int, line: Sequence[int]) -> float:
    """That some start has more wrong answers outside the audit than the line says, if all answers are wrong.

    With fewer wrong ones, the walk only ends sooner.
    """
    hits, passed, breach = np.arange(len(line)), 0, 0.0
    chances = (hits == 0).astype(float)
    for found, most in enumerate(line):
        if (stop := most + found + 1) > population:
            break
        before = hits[:, None]
        chances = chances @ _hypergeometric(hits - before, population - passed, size - before, stop - passed)
        breach += chances[: found + 1].sum()
        chances[: found + 1], passed = 0, stop
    return float(breach)


def _lowest_line(population: int, size: int, most: int, risk: float) -> list[int]:
    errors = np.arange(min(population, (20 + 3 * most) * population // size) + 1)[:, None]
    few_hits = _hypergeometric(np.arange(most + 1), population, size, errors).cumsum(axis=1)

    def line(level: float) -> list[int]:
        unlikely = few_hits <= level * shares_of_risk(most)
        stops = np.where(unlikely.any(axis=0), unlikely.argmax(axis=0), population + most + 1)
        counts = (stops - 1 - np.arange(most + 1)).clip(0, population - size)
        return np.minimum.accumulate(counts[::-1])[::-1].tolist()

    low, high, safe = 0.0, risk, [population - size] * (most + 1)
    for _ in range(_HALVINGS):
        level = (low + high) / 2
        if chance_of_breach(population, size, tried := line(level)) <= risk:
            low, safe = level, tried
        else:
            high = level
    return safe


def _hypergeometric(hits: Array, population: int, marked: Array | int, draws: Array | int) -> Array:
    """SciPy's takes a hundred times as long."""
    logs = _log_choices(marked, hits) + _log_choices(population - marked, draws - hits)
    return np.exp(logs - _log_choices(population, draws))


def _log_choices(among: Array | int, chosen: Array | int) -> Array:
    among, chosen = np.broadcast_arrays(among, chosen)
    possible = (chosen >= 0) & (chosen <= among)
    among, chosen = among * possible, chosen * possible
    return np.where(possible, gammaln(among + 1) - gammaln(chosen + 1) - gammaln(among - chosen + 1), -np.inf)
