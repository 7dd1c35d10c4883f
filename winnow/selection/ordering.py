"""From a model's doubts to a queue: rank for cost, shortlist, and take turns between groups of look-alikes."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from winnow.core.types import Array, Document, Pick
from winnow.selection import uncertainty
from winnow.selection.lookalikes import with_copies
from winnow.settings import Settings

# From places in the ranking and how many are wanted, to all of them in a new order, and each one's group.
Thin = Callable[[Sequence[int], int], tuple[Array, Array]]


def by_worth(scores: Array, worth: Array, strategy: str, settings: Settings, size: int) -> tuple[Array, int]:
    """The indices by their `worth`, and how many of the first belong on the shortlist."""
    if settings.threshold is None:
        return np.argsort(-worth, kind="stable"), size * settings.shortlist
    passing = uncertainty.passes(scores, strategy, settings.threshold)
    return np.lexsort((-worth, ~passing)), int(passing.sum())


def by_chance(worth: Array, count: int, seed: int) -> Array:
    """The indices by their `worth`, but first `count` that are drawn with odds of its square.

    The very most doubtful of a large pool are its oddities, which tell little about the rest of it.
    """
    waits = np.random.default_rng(seed).exponential(size=len(worth)) / (from_zero(worth) ** 2).clip(1e-30)
    return np.lexsort((-worth, waits.argsort().argsort() >= count))


def from_zero(worth: Array) -> Array:
    """As amounts. Several controls' shared worth is in standard deviations, and a translator's may be infinite."""
    finite = np.r_[0, worth[np.isfinite(worth)]]
    return np.nan_to_num(worth).clip(finite.min(), finite.max()) - finite.min()


def without_redundancy(
    ranked: Sequence[Document], shortlisted: int, size: int, settings: Settings, thin: Thin | None
) -> list[Pick]:
    """Near-copies are held back in any case. Each pick names the tasks that it stands for."""
    passing = ranked if settings.threshold is None else ranked[:shortlisted]
    alike = with_copies([example.text for example in passing], shortlisted)
    kept = list(alike)
    picks = min(size, math.ceil(len(kept) / settings.shortlist))
    if thin and len(kept) > 1:
        order, groups = thin(kept, picks)
        kept, leaders = [kept[place] for place in order], dict[int, int]()
        for index, group in zip(kept, groups[order].tolist(), strict=True):
            alike[leaders.setdefault(group, index)].append(index)
    chosen = [*kept, *np.delete(np.arange(len(ranked)), kept)][:size]
    queued = set(chosen)
    return [
        Pick(ranked[index].id, "uncertain", tuple(ranked[i].id for i in alike.get(index, ()) if i not in queued))
        for index in chosen
    ]
