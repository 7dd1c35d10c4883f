"""From a model's doubts to a queue: rank for cost, shortlist, and take turns between groups of look-alikes."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from winnow.core.types import Array, Document, Pick
from winnow.selection import uncertainty
from winnow.selection.clustering import interleave
from winnow.selection.lookalikes import with_copies
from winnow.settings import Settings

Group = Callable[[Sequence[str], int], Array]  # from texts and a number of clusters, to each text's cluster


def by_worth(
    sample: Sequence[Document], scores: Array, worth: Array, strategy: str, settings: Settings, size: int
) -> tuple[list[Document], int]:
    """The sample by its `worth`, and how many of its first belong on the shortlist."""
    if settings.threshold is None:
        return [sample[index] for index in np.argsort(-worth, kind="stable")], size * settings.shortlist
    passing = uncertainty.passes(scores, strategy, settings.threshold)
    return [sample[index] for index in np.lexsort((-worth, ~passing))], int(passing.sum())


def without_redundancy(
    ranked: Sequence[Document], shortlisted: int, size: int, settings: Settings, group: Group | None
) -> list[Pick]:
    """Near-copies are held back in any case. Each pick names the tasks that it stands for."""
    passing = ranked if settings.threshold is None else ranked[:shortlisted]
    alike = with_copies([example.text for example in passing], shortlisted)
    kept = list(alike)
    picks = min(size, math.ceil(len(kept) / settings.shortlist))
    clusters = settings.clusters or math.ceil(picks / settings.per_cluster)
    if group and 1 < clusters < len(kept):
        groups = group([ranked[index].text for index in kept], clusters)
        leaders: dict[int, int] = {}
        for index, cluster in zip(kept, groups.tolist(), strict=True):
            alike[leaders.setdefault(cluster, index)].append(index)
        kept = [kept[place] for place in interleave(groups, settings.per_cluster)]
    chosen = [*kept, *np.delete(np.arange(len(ranked)), kept)][:size]
    queued = set(chosen)
    return [
        Pick(ranked[index].id, "uncertain", tuple(ranked[i].id for i in alike.get(index, ()) if i not in queued))
        for index in chosen
    ]
