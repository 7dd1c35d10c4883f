"""What an audit would probably allow, and whether more labels first would cost people less.

It only sizes the audit and gives advice. The promise holds however wrong it is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy.special import expit, gammainccinv, logit

from winnow.core.types import Array
from winnow.quality import audit

Outcome: TypeAlias = tuple[float, bool]  # a model's confidence on a text that it had not learned, and if it was wrong

_STRETCHES = 60  # that the order is cut into
_GUESSES, _FUTURES = 4000, 160
# The log-odds of a mistake, as a line in those that the model gives itself, over a floor that it cannot see.
_SHIFT, _SLOPE, _LOG_FLOOR = (-0.3, 1.0), (0.8, 0.2), (np.log(0.003), 0.9)
_LEARNING = 0.3  # mistakes fall with this power of the labels, besides those that labelling takes out
_GROWTHS = (0.05, 0.1, 0.2, 0.35, 0.6, 1, 2, 4, 8)
_NOT_WORTH_WAITING = 0.005  # of the open tasks
_BLIND_COST = 0.25  # of a task, beyond that of one with a suggestion
_LEAST_CHANCE = 0.1
_LARGEST_AUDIT = 0.6  # of the tasks that it is drawn from
_TAKEN, _MOST_TAKEN = 0.2, 50  # of the offer: people go on labelling until the lead applies it
_AT_ONE_POINT = 0.7  # about so much of an audit's risk lies at the end of its line
LARGEST_STAKE, _STAKE_WHEN_EARLY = 0.8, 0.5  # of the risk that is left

# Failures, by tenths of those expected. Every plan has the same luck, so that they differ only by their merits.
_LUCK = np.random.default_rng(1).poisson(0.1, (_FUTURES, 20 * audit.MOST_FAILURES)).cumsum(axis=1)


@dataclass(frozen=True)
class Plan:
    population: int = 0  # the surest tasks, from which the audit is drawn
    size: int = 0
    expected: int = 0  # tasks in the offer
    chance: float = 0.0  # of any offer
    risk: float = 0.0

    @property
    def saving(self) -> float:
        """People label all that the offer leaves, and the audit without suggestions."""
        return self.expected - _BLIND_COST * self.size

    def ceilings(self, error: float) -> list[int]:
        """Empty if the audit is not worth people's time."""
        if self.chance < _LEAST_CHANCE:
            return []
        free = self.population - self.size
        return audit.ceilings(self.population, self.size, error * _spared(free) / free, self.risk)


@dataclass(frozen=True)
class Outlook:
    plan: Plan  # for an attempt now
    more_labels: int  # after which one costs least; 0 if that is now, or never
    expected_then: int

    @property
    def is_due(self) -> bool:
        return not self.more_labels and self.plan.chance >= 0.5


def outlook(
    confidences: Array, tasks: int, outcomes: Sequence[Outcome], labels: int, error: float, risk_left: float
) -> Outlook:
    """`confidences` are those on the open `tasks`, or on a fair sample of them."""
    if not len(confidences):
        return Outlook(Plan(), 0, 0)
    mistakes, labels = _mistakes(confidences, outcomes), max(labels, 50)

    def after(more: int, stake: float = LARGEST_STAKE) -> Plan:
        fewer = mistakes * (labels / (labels + more)) ** _LEARNING
        return _best_plan(fewer, tasks, tasks - more, error, stake * risk_left)

    now, later = after(0), {more: after(more) for growth in _GROWTHS if (more := round(growth * labels)) < tasks}
    enough = max([0, *(plan.saving for plan in later.values())]) - _NOT_WORTH_WAITING * tasks
    if now.saving >= enough:
        return Outlook(now, 0, now.expected)
    more = next(more for more, plan in later.items() if plan.saving >= enough)
    return Outlook(after(0, _STAKE_WHEN_EARLY), more, later[more].expected)


def _mistakes(confidences: Array, outcomes: Sequence[Outcome]) -> Array:
    """The share of wrong answers in each stretch of the order, in each of some futures that fit the outcomes."""
    rng = np.random.default_rng(0)
    shift, slope, floor = (rng.normal(mean, sd, (_GUESSES, 1)) for mean, sd in (_SHIFT, _SLOPE, _LOG_FLOOR))

    def chances(sureness: Array, rows: Array | slice) -> Array:
        unseen = np.exp(floor[rows]).clip(max=0.5)
        return unseen + (1 - unseen) * expit(shift[rows] - slope[rows] * logit(sureness.clip(1e-3, 1 - 1e-6)))

    sureness, wrong = np.array(outcomes, float).reshape(-1, 2).T
    fit = np.log(abs(1 - wrong - chances(sureness, slice(None))) + 1e-12).sum(axis=1)
    weights = np.exp(fit - fit.max())
    futures = np.searchsorted(np.cumsum(weights) / weights.sum(), (np.arange(_FUTURES) + 0.5) / _FUTURES)
    spread = np.quantile(confidences, 1 - (np.arange(5 * _STRETCHES) + 0.5) / (5 * _STRETCHES))
    return chances(spread, futures).reshape(_FUTURES, _STRETCHES, -1).mean(axis=2)


def _best_plan(mistakes: Array, tasks: int, left: int, error: float, risk: float) -> Plan:
    """Among the `left` surest of the `tasks`."""
    edges = np.linspace(0, tasks, _STRETCHES + 1).clip(max=left)
    wrong, ends = np.cumsum(mistakes * np.diff(edges), axis=1), edges[1:]
    best = Plan()
    for population in sorted({round(left * share) for share in (0.3, 0.45, 0.6, 0.7, 0.8, 0.87, 0.93, 0.97, 1)}):
        for size, line in _audits(population, error, risk):
            sampled = size / population
            found = np.take_along_axis(_LUCK, (10 * sampled * wrong).astype(int).clip(max=_LUCK.shape[1] - 1), axis=1)
            free = np.minimum(ends, population) * (1 - sampled)
            is_inside = edges[:-1] < population
            passes = is_inside & (np.r_[line, np.inf][found.clip(max=len(line))] <= error * _spared(free))
            offers = (passes * free).max(axis=1)
            plan = Plan(population, size, int(offers.mean()), float((offers > 0).mean()), risk)
            best = plan if plan.saving > best.saving else best
    return best


def _spared(free: Any) -> Any:
    return free - np.minimum(_TAKEN * free, _MOST_TAKEN)


def _audits(population: int, error: float, risk: float) -> Iterator[tuple[int, Array]]:
    """For some numbers of failures: the smallest audit that bears so many, with nearly its ceilings."""
    sizes = np.arange(1, min(_LARGEST_AUDIT * population, 2 * audit.MOST_FAILURES / error), dtype=int)
    sampled = sizes / population
    for most in (0, 1, 2, 3, 5, 7, 10, 14, 19, 25, 32, audit.MOST_FAILURES):
        level, found = risk * (_AT_ONE_POINT + (1 - _AT_ONE_POINT) / (1 + most)), np.arange(1, most + 2)
        # The wait for a number of hits is nearly gamma, narrowed since the audit is a part of the whole.
        excess = gammainccinv(found, level * audit.shares_of_risk(most)) - found
        last = (found[-1] * (1 - sampled) + excess[-1] * np.sqrt(1 - sampled)) / sampled
        if (bearing := last <= error * _spared(population - sizes)).any():
            share = sampled[bearing.argmax()]
            line = (found * (1 - share) + excess * np.sqrt(1 - share)) / share
            yield int(sizes[bearing.argmax()]), np.minimum.accumulate(line[::-1])[::-1]
