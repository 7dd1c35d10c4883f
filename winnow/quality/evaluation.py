"""The evaluation tasks: a random sample of the whole pool, however many imports it came in."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from winnow.core.text import digest
from winnow.core.types import Document

EVERY = 10  # one task in so many is drawn, and one place in so many of the queue is theirs


def redraw(sample: Sequence[int], covered: int, new: Sequence[Document], most: int, seed: int) -> list[int]:
    """A sample of `covered` earlier tasks and the `new` ones together, each in proportion, and so is any start of it.

    The earlier tasks' share comes from their `sample` alone: what rounds have left of them is the easier part.
    """
    total = covered + len(new)
    size, rng = min(most, total // EVERY), np.random.default_rng([seed, total])
    # Rounded by chance, so that a trickle of small imports gets its share too.
    count = min(len(new), int(size * len(new) / max(total, 1) + rng.random()))
    drawn = [example.id for example in sorted(new, key=lambda example: digest(f"{seed} {example.text}"))[:count]]
    kept = sample[: size - count]
    places = {task: (rank + rng.random()) / len(part) for part in (kept, drawn) for rank, task in enumerate(part)}
    return sorted(places, key=places.__getitem__)


def measured(sample: Sequence[int], early: Collection[int], done: Collection[int]) -> list[int]:
    """The tasks of `sample` that are `done`, as far as they stand for the pool.

    Those that were done before the last import are `early`. Each counts once people have come as far as its place,
    or the earlier imports would outweigh the last.
    """
    later = [place for place, task in enumerate(sample) if task not in early]
    coming = later[1 + sum(sample[place] in done for place in later) :]  # one may be open
    reached = coming[0] if coming else len(sample)
    return [task for place, task in enumerate(sample) if task in done and (task not in early or place < reached)]


def drawn_from(sample: Sequence[int], tasks: Sequence[int]) -> list[int]:
    """The `tasks` that a sample was drawn from, where that was not recorded.

    So many after its last one that chance would skip them once in a thousand draws came in a later import.
    """
    last = max(sample, default=0)
    before = [task for task in tasks if task <= last]
    return list(tasks) if sample and len(sample) * math.log(len(tasks) / len(before)) < math.log(1000) else before
