"""The yardstick's pools, and the texts that they are scored on."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from benchmarks.common import DATA, load
from winnow.core.types import Document, Label
from winnow.kinds.base import Problem
from winnow.models.tagging.nesting import outermost

MARKS = (0, 25, 50, 100, 200, 400)  # labels at which a run is scored
# The sizes of the pool, and of the samples of development and of test texts. Long texts take long to encode.
SPANS = {
    "conll2003": (2000, 600, 1000),
    "mit_movie": (2000, 600, 1000),
    "crossner_science": (650, 150, 543),
    "bc5cdr": (500, 60, 100),
    "wnut17": (2000, 0, 1287),
}
CLASSES = {
    "banking77": (3000, 1000, 1540),
    "clinc150": (3000, 1000, 1500),
    "ag_news": (2000, 500, 1000),
    "trec": (2000, 600, 500),
    "imdb": (1000, 400, 600),
    "hate_offensive": (3000, 800, 1000),
    "goemotions": (2000, 1000, 1500),
    "tweet_emotion": (2000, 0, 1000),
}
SIZES = SPANS | CLASSES | {"stance": (1499, 300, 500), "litbank": (70, 10, 20)}


@dataclass(frozen=True)
class Split:
    problem: Problem
    pool: list[Label]
    held_out: list[Label]


@cache
def split(name: str, part: str = "test") -> Split:
    """One pool serves every seed, and both parts. A set without development texts is kept out of all tuning."""
    pool_size, dev_size, test_size = SIZES[name]
    if part == "dev" and not dev_size:
        raise SystemExit(f"{name} is run only for the published figures.")
    train = shuffled(name, "train")
    if name == "crossner_science":  # its training set has only 200 sentences
        train += shuffled(name, "dev")
        pool_size -= dev_size * (part == "dev")
    if part == "test":
        held_out = shuffled(name, "test")[:test_size]
    elif name != "crossner_science" and any((DATA / name).glob("dev.*")):
        held_out = shuffled(name, "dev")[:dev_size]
    else:
        held_out = train[pool_size : pool_size + dev_size]
    kind = load(name, "train").control.kind
    labels = tuple(sorted({own for label in train for own in kind.labels_of(label.answer)}))
    return Split(Problem(kind, labels, multiple=name == "goemotions"), numbered(train[:pool_size]), held_out)


def without_nesting(data: Split) -> Split:
    """The pool as the release reads it. The truth keeps all its spans."""
    if not data.problem.kind.has_offsets:
        return data
    return replace(data, pool=[replace(label, answer=outermost(label.answer)) for label in data.pool])


def shuffled(name: str, part: str) -> list[Label]:
    labels = load(name, part).tasks.labelled
    return [labels[index] for index in np.random.default_rng(0).permutation(len(labels))]


def numbered(labels: list[Label]) -> list[Label]:
    return [replace(label, document=Document(number, label.text)) for number, label in enumerate(labels, 1)]
