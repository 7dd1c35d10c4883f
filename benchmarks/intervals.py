"""How often the 95% interval holds the score of the whole pool: `python -m benchmarks.intervals`."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from benchmarks.common import Experiment, kept, main
from winnow import kinds
from winnow.core.types import Answer, Document, Span, Translation
from winnow.kinds.base import Kind
from winnow.quality import evaluation

TRIALS, POOL = 1000, 30_000
FIRST_IMPORT, SECOND_IMPORT = 200, 10_000
SIZES = (30, 60, 150)
SEED = 7  # the interval's constants were chosen with seed 0


@dataclass(frozen=True)
class Population:
    """Every task of a pool, with its right answer and the model's."""

    kind: Kind
    expected: Sequence[Answer]
    predicted: Sequence[Answer]

    def draw(self, size: int, rng: np.random.Generator) -> Sequence[int]:
        """The evaluation tasks of one trial."""
        return rng.choice(len(self.expected), size, replace=False).tolist()


class Imported(Population):
    """In two imports. The first one's evaluation tasks are all answered when the second comes."""

    @cached_property
    def _tasks(self) -> list[Document]:
        return [Document(task, str(task)) for task in range(len(self.expected))]

    def draw(self, size: int, rng: np.random.Generator) -> Sequence[int]:
        seed, most = int(rng.integers(2**31)), max(SIZES)
        first = evaluation.redraw([], 0, self._tasks[:FIRST_IMPORT], most, seed)
        sample = evaluation.redraw(first, FIRST_IMPORT, self._tasks[FIRST_IMPORT:], most, seed)
        return evaluation.measured(sample, first, {*first, *sample[:size]})


def imported_twice(make: Callable[..., Population], seed: int = 0) -> Population:
    """The model knows the first import well, and the second far less."""
    first, second = make(right=0.98, seed=seed + 1), make(right=0.75, seed=seed)
    return Imported(
        first.kind,
        [*first.expected[:FIRST_IMPORT], *second.expected[:SECOND_IMPORT]],
        [*first.predicted[:FIRST_IMPORT], *second.predicted[:SECOND_IMPORT]],
    )


def classes(count: int, right: float, skew: float = 0, errors: str = "uniform", seed: int = 0) -> Population:
    """Class `k` is as common as `k ** -skew`, and about the share `right` of the answers is right."""
    rng, shares = np.random.default_rng(seed), np.arange(1.0, count + 1) ** -skew
    shares /= shares.sum()
    truth = rng.choice(count, POOL, p=shares)
    hardness = {"by class": rng.gamma(1, size=count), "rare are hard": np.arange(1, count + 1) ** 0.5}.get(
        errors, np.ones(count)
    )
    wrong = rng.random(POOL) < ((1 - right) * hardness / (hardness @ shares))[truth]
    other = (truth + (rng.choice([-1, 1], POOL) if errors == "neighbours" else rng.integers(1, count, POOL))) % count
    if errors == "rare are hard":  # and are taken for common ones
        common = rng.choice(count, POOL, p=shares)
        other = np.where(common == truth, other, common)
    return Population(kinds.CLASSES, *([(str(c),) for c in side] for side in (truth, np.where(wrong, other, truth))))


def several_classes(count: int, right: float, skew: float = 0, seed: int = 0) -> Population:
    """Two classes a text, on average."""
    rng, shares = np.random.default_rng(seed), np.arange(1.0, count + 1) ** -skew
    shares *= 2 / shares.sum()
    truth = rng.random((POOL, count)) < shares
    guess = rng.random((POOL, count)) < np.where(truth, right, (1 - right) * shares)
    return Population(kinds.CLASSES, *([tuple(map(str, np.flatnonzero(row))) for row in s] for s in (truth, guess)))


def spans(per_text: float, right: float, clustered: bool = False, seed: int = 0) -> Population:
    """A span is missed, mislabelled or made up. Clustered mistakes fall mostly in a few texts."""
    rng, expected, predicted = np.random.default_rng(seed), [], []
    for count in rng.poisson(per_text * rng.gamma(3, 1 / 3, POOL)):
        chance = rng.beta(2 * (1 - right), 2 * right) if clustered else 1 - right
        fates = np.where(rng.random(count) < chance, rng.integers(1, 4, count), 0).tolist()
        expected.append(tuple(Span(at, at + 1, "A") for at, fate in enumerate(fates) if fate != 1))
        predicted.append(tuple(Span(at, at + 1, "AAB"[fate]) for at, fate in enumerate(fates) if fate != 3))
    return Population(kinds.SPANS, expected, predicted)


def translations(right: float, seed: int = 0) -> Population:
    """Each draft has its own share of wrong words, and may stop short."""
    rng, expected, predicted = np.random.default_rng(seed), [], []
    for length in 3 + rng.poisson(rng.gamma(3, 4, POOL // 6)):
        words = rng.integers(1000, size=length)
        draft = np.where(rng.random(length) < rng.beta(6 * right, 6 * (1 - right)), words, words + 1000)
        expected.append((Translation(" ".join(map(str, words))),))
        predicted.append((Translation(" ".join(map(str, draft[: length - rng.integers(2)]))),))
    return Population(kinds.TRANSLATION, expected, predicted)


SCENARIOS: dict[str, Callable[..., Population]] = {
    f"{name}, {right:.0%} right": partial(make, right=right)
    for name, make in {
        "2 classes": partial(classes, 2),
        "2 classes, four to one": partial(classes, 2, skew=2),
        **{
            f"{count} {'skewed' if skew else 'even'} classes, {errors}": partial(
                classes, count, skew=skew, errors=errors
            )
            for count in (20, 77)
            for skew in (0, 1)
            for errors in ("uniform", "by class", "neighbours", "rare are hard")[: 3 + skew]
        },
        "20 skewed classes, several a text": partial(several_classes, 20, skew=1),
        "spans, 2 a text": partial(spans, 2),
        "spans, 1 in 3 texts": partial(spans, 1 / 3),
        "spans, 8 a text, clustered mistakes": partial(spans, 8, clustered=True),
    }.items()
    for right in (0.6, 0.85, 0.97)
} | {"translations": partial(translations, 0.6)}
SCENARIOS |= {
    f"{name}, after a second import": partial(imported_twice, make)
    for name, make in {
        **{f"{count} classes": partial(classes, count) for count in (2, 20, 77)},
        "spans": partial(spans, 2),
    }.items()
}


def measure(population: Population, size: int, trials: int = TRIALS, seed: int = 0) -> dict[str, float]:
    """`held` is a percentage of the trials. `spread` is the width of the central 95% of their estimates."""
    kind, rng, found = population.kind, np.random.default_rng([seed, size]), []
    truth = kind.score(population.expected, population.predicted)
    for _ in range(trials):
        tasks = population.draw(size, rng)
        sample = [[side[task] for task in tasks] for side in (population.expected, population.predicted)]
        found.append([kind.estimate(*sample), *kind.interval(*sample)])
    estimates, low, high = np.array(found).T
    return {
        "tasks": size,
        "truth": truth,
        "estimate": estimates.mean(),
        "held": 100 * np.mean((low <= truth) & (truth <= high)),
        "width": np.mean(high - low),
        "spread": np.ptp(np.percentile(estimates, [2.5, 97.5])),
    }


def measured(name: str) -> list[dict[str, Any]]:
    population = SCENARIOS[name](seed=SEED)
    sizes = SIZES[:2] if population.kind is kinds.TRANSLATION else SIZES  # BLEU is slow, and small samples are hardest
    return [{"scenario": name} | measure(population, size, seed=SEED) for size in sizes]


def coverage() -> Experiment:
    jobs = [partial(kept, "intervals-" + re.sub(r"\W+", "-", name), partial(measured, name)) for name in SCENARIOS]
    return Experiment(jobs, lambda: [row for job in jobs for row in job()])


if __name__ == "__main__":
    main({"intervals": coverage})
