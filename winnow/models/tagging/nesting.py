"""Spans that overlap, as layers in which none do."""

from __future__ import annotations

from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from winnow.core.types import PERSON, Label, Span

MOST_LAYERS = 4  # that are learned
# A layer is learned once it has this share of the spans, or this many. With fewer they may be slips.
_LEAST_SHARE, _ENOUGH_SPANS = 0.01, 30
_PEOPLE_DECIDE = 50  # spans of theirs, from which on a teacher's overlaps do not count


def is_flat(spans: Iterable[Span]) -> bool:
    return all(first.end <= second.start for first, second in pairwise(sorted(spans)))


def outermost(spans: Iterable[Span]) -> tuple[Span, ...]:
    """In reading order. Of two that are equally long, the one that is given first."""
    return _that_fit(_longest_first(spans))


def layers_of(spans: Sequence[Span], from_inside: bool = False) -> list[tuple[Span, ...]]:
    """The longest spans that fit together, then the longest of the rest, and so on. Or else the shortest."""
    if is_flat(spans):
        return [tuple(sorted(spans))]
    layers, left = list[tuple[Span, ...]](), _longest_first(sorted(set(spans)))[:: -1 if from_inside else 1]
    while left and len(layers) < MOST_LAYERS:
        layers.append(_that_fit(left))
        taken = set(layers[-1])
        left = [span for span in left if span not in taken]
    return layers


def arranged(spans: Iterable[Span]) -> tuple[Span, ...]:
    """As an answer: each once, in reading order, and `nested` unless it is in the first layer."""
    ordered = sorted(dict.fromkeys(spans))
    outer = set(ordered if is_flat(ordered) else outermost(ordered))
    return tuple(span if span.nested != (span in outer) else replace(span, nested=not span.nested) for span in ordered)


def overlap(one: tuple[int, int], other: tuple[int, int]) -> str:
    """The way in which two stretches overlap, given that they do."""
    if one == other:
        return "same"
    return "inside" if (one[0] - other[0]) * (one[1] - other[1]) <= 0 else "across"


@dataclass(frozen=True)
class Nesting:
    """How a project's spans overlap.

    A tagger learns each layer as a row of tags, once from the outside and once from the inside. So a short span is in
    one first row whether or not it is nested, and a long one in the other, and each learns from all of its like.
    """

    depth: int = 1
    overlaps: tuple[str, ...] = ()  # the ways that have been seen

    @classmethod
    def fitting(cls, labels: Sequence[Label]) -> Nesting:
        people = [label.answer for label in labels if label.origin == PERSON]
        sources = [people]
        if sum(map(len, people)) < _PEOPLE_DECIDE:
            sources.append([label.answer for label in labels if label.origin != PERSON])
        if (depth := max(map(_depth, sources))) == 1:
            return cls()
        return cls(depth, tuple(sorted({way for answers in sources for spans in answers for way in _ways(spans)})))

    @property
    def rows(self) -> int:
        return 1 if self.depth == 1 else 2 * self.depth

    def in_rows(self, spans: Sequence[Span]) -> list[Sequence[Span]]:
        """A flat tagger's one row gets them all, and its scheme keeps the longest."""
        if self.depth == 1:
            return [spans]
        sides = (layers_of(spans, from_inside) + [()] * self.depth for from_inside in (False, True))
        return [layer for side in sides for layer in side[: self.depth]]


def _longest_first(spans: Iterable[Span]) -> list[Span]:
    return sorted(spans, key=lambda span: span.start - span.end)


def _that_fit(spans: Iterable[Span]) -> tuple[Span, ...]:
    kept: list[Span] = []
    for span in spans:
        place = bisect(kept, span)
        if not any(span.start < other.end and other.start < span.end for other in kept[max(place - 1, 0) : place + 1]):
            kept.insert(place, span)
    return tuple(kept)


def _depth(answers: Sequence[Sequence[Span]]) -> int:
    sizes = Counter(number for spans in answers for number, layer in enumerate(layers_of(spans)) for _ in layer)
    least = min(_LEAST_SHARE * sizes.total(), _ENOUGH_SPANS)
    return 1 + max((number for number, size in sizes.items() if size >= least), default=0)


def _ways(spans: Sequence[Span]) -> Iterable[str]:
    unfinished: list[tuple[int, int]] = []
    for place in sorted((span.start, span.end) for layer in layers_of(spans) for span in layer):
        unfinished = [earlier for earlier in unfinished if earlier[1] > place[0]]
        yield from (overlap(earlier, place) for earlier in unfinished)
        unfinished.append(place)
