"""Spans of characters as one BIO tag a token, and back."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from winnow.core.types import Array, Span

OUTSIDE = 0


def covered_tokens(span: Span, offsets: Array) -> range:
    """The tokens that a span touches: one that ends inside a word takes the whole word."""
    return range(np.searchsorted(offsets[:, 1], span.start, side="right"), np.searchsorted(offsets[:, 0], span.end))


@dataclass(frozen=True)
class TagScheme:
    """O, a B tag for each label, and an I tag for each label that has spanned several tokens.

    Leaving out the other I tags makes a part-of-speech CRF four times smaller, and its neighbours
    with one label can never merge.
    """

    labels: tuple[str, ...]
    long_labels: tuple[str, ...]

    @classmethod
    def fitting(cls, annotated: Iterable[tuple[Sequence[Span], Array]]) -> TagScheme:
        sizes = {(span.label, len(covered_tokens(span, offsets))) for spans, offsets in annotated for span in spans}
        return cls(
            tuple(sorted({label for label, _ in sizes})), tuple(sorted({label for label, size in sizes if size > 1}))
        )

    @cached_property
    def _label_of(self) -> tuple[str, ...]:
        return ("", *self.labels, *self.long_labels)

    @cached_property
    def continues(self) -> Array:
        """Which tags are I tags."""
        return np.arange(len(self._label_of)) > len(self.labels)

    @property
    def allowed_moves(self) -> Array:
        names = np.array(self._label_of)
        return ~self.continues | (names[:, None] == names)

    def encode(self, spans: Sequence[Span], offsets: Array) -> Array:
        """A token has one tag, so of overlapping spans the longest is kept."""
        tags = np.full(len(offsets), OUTSIDE)
        for span in sorted(spans, key=lambda span: (span.start - span.end, span)):
            covered = covered_tokens(span, offsets)
            if covered and not tags[covered.start : covered.stop].any():
                tags[covered.start : covered.stop] = self.tags_of(span.label, len(covered))
        return tags

    def tags_of(self, label: str, tokens: int) -> Array | None:
        """None if the scheme has no such span."""
        if label not in (self.labels if tokens == 1 else self.long_labels):
            return None
        inner = [self._label_of.index(label, 1 + len(self.labels))] * (tokens - 1) if tokens > 1 else []
        return np.array([1 + self.labels.index(label), *inner])

    def decode(self, tags: Array, offsets: Array, confidences: Array) -> tuple[Span, ...]:
        """A span is as confident as its least confident token."""
        starts = np.flatnonzero(~self.continues[tags]).tolist()
        return tuple(
            Span(
                int(offsets[first, 0]),
                int(offsets[stop - 1, 1]),
                self._label_of[tags[first]],
                min(1.0, float(confidences[first:stop].min())),
            )
            for first, stop in zip(starts, [*starts[1:], len(tags)], strict=False)
            if tags[first] != OUTSIDE
        )
