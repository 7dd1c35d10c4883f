"""Cutting, thinning and merging lists of examples."""

import math
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from winnow.core.text import count_tokens, text_key
from winnow.core.types import Document, Label

T = TypeVar("T")


def distinct_texts(pool: Iterable[Document], excluding: Iterable[Document | Label] = ()) -> list[Document]:
    """The first example of each text that is not blank and not excluded."""
    seen = {"", *(example.text.strip() for example in excluding)}
    distinct = []
    for example in pool:
        if (text := example.text.strip()) not in seen:
            seen.add(text)
            distinct.append(example)
    return distinct


def weave(main: Sequence[T], extra: Sequence[T], every: int, first: int | None = None) -> list[T]:
    """Give `extra` one place in `every`, starting at place `first`; what is left of either comes last."""
    woven = list(main)
    for turn, item in enumerate(extra):
        woven.insert((every - 1 if first is None else first) + turn * every, item)
    return woven


def fitting(texts: Sequence[str], budget: float) -> int:
    """How many of the first texts it takes to use up a budget of tokens."""
    return min(len(texts), 1 + int(np.searchsorted(np.cumsum([count_tokens(text) for text in texts]), budget)))


def shuffled(pool: Iterable[Document]) -> list[Document]:
    """Two texts keep their order, whatever else joins or leaves the pool."""
    return sorted(pool, key=lambda example: text_key(example.text))


def window(pool: Sequence[Document], turn: int, most_texts: float, most_tokens: float) -> list[Document]:
    """One of the equal, unbiased parts that `pool` must be cut into to stay within the limits."""
    tokens = sum(count_tokens(example.text) for example in pool)
    parts = max(1, min(math.ceil(max(len(pool) / most_texts, tokens / most_tokens)), len(pool)))
    part = turn % parts
    return shuffled(pool)[part * len(pool) // parts : (part + 1) * len(pool) // parts]
