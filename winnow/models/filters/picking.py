"""The filters that pick one text after another, each in view of those before it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from winnow.core.protocols import Grounded, Reader
from winnow.core.types import Array, Reading
from winnow.models.filters.gradients import gradients
from winnow.selection import variance
from winnow.selection.clustering import far_apart_by_chance

_SITES, _MOST_SITES, _SITES_A_PICK = 1500, 4000, 4
_KNOWN_SITES = 4000  # what older labels have taught shows in the model's doubts
_READ_AT_ONCE = 25  # texts
# Against all of the doubt. What this model happens to know already, the next one that learns these labels may not.
_ANSWERS, _ANY_TOKEN = 1.0, 0.5


@dataclass(frozen=True)
class Shortlist:
    texts: Sequence[str]
    worth: Array  # of each label, for its cost; none is negative
    costs: Array
    labelled: Sequence[str] = ()  # the newest last
    awaited: Sequence[str] = ()  # on annotators' screens


class Picker(ABC):
    """It keeps nothing from one round to the next."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    @abstractmethod
    def pick(self, shortlist: Shortlist, count: int, seed: int) -> tuple[list[int], Array]:
        """Up to `count` indices, the best first, and for each text the one that stands for it."""


class BadgeFilter(Picker):
    """Ash et al. (2020): k-means++ seeding on the gradients, which are long where the model doubts."""

    def pick(self, shortlist: Shortlist, count: int, seed: int) -> tuple[list[int], Array]:
        points, size = gradients(self._reader.read([*shortlist.texts, *shortlist.awaited])), len(shortlist.texts)
        return far_apart_by_chance(points[:size], points[size:], count, seed)


class VarianceFilter(Picker):
    def pick(self, shortlist: Shortlist, count: int, seed: int) -> tuple[list[int], Array]:
        readings = self._reader.read(shortlist.texts)
        lengths = np.array([len(reading.weights) for reading in readings])
        wanted = min(max(_SITES, _SITES_A_PICK * count), _MOST_SITES)
        kept, weights = variance.drawn(_weights(readings, shortlist), wanted, np.random.default_rng(seed))
        is_kept = np.split(np.isin(np.arange(lengths.sum()), kept), lengths.cumsum()[:-1])
        if isinstance(self._reader, Grounded):
            inputs = _inputs(self._reader, shortlist.texts)
            known = _newest_rows(self._reader, [*shortlist.labelled, *shortlist.awaited])
        else:  # reading a text is slow
            inputs, known = (reading.states for reading in readings), []
        rows = np.concatenate([own[wanted] for own, wanted in zip(inputs, is_kept, strict=True)], dtype=np.float32)
        points, known_points = variance.directions(rows, np.concatenate([rows[:0], *known]), seed)
        sites = variance.Sites(points, weights, np.arange(len(lengths)).repeat(lengths)[kept])
        return variance.most_teaching(sites, known_points, shortlist.costs, count)


PICKERS: dict[str, Callable[[Reader], Picker]] = {"variance": VarianceFilter, "badge": BadgeFilter}


def _weights(readings: Sequence[Reading], shortlist: Shortlist) -> Array:
    """Of all their tokens."""
    totals = shortlist.worth * shortlist.costs + 1e-9
    doubts = np.concatenate([total * reading.weights for total, reading in zip(totals, readings, strict=True)])
    if not (inside := [reading.inside for reading in readings if reading.inside is not None]):
        return doubts
    answers = np.concatenate(inside).clip(1e-9)
    return doubts / doubts.sum() + _ANSWERS * answers / answers.sum() + _ANY_TOKEN / len(doubts)


def _inputs(model: Grounded, texts: Sequence[str]) -> Iterator[Array]:
    for start in range(0, len(texts), _READ_AT_ONCE):
        yield from model.inputs(texts[start : start + _READ_AT_ONCE])


def _newest_rows(model: Grounded, texts: Sequence[str]) -> list[Array]:
    found, room = [], _KNOWN_SITES
    for rows in _inputs(model, [text for text in reversed(texts) if text.strip()]):
        found.append(rows[:room])
        if (room := room - len(rows)) <= 0:
            break
    return found
