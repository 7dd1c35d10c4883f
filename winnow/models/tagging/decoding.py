"""What a tagger's lattice says of one text."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from winnow.core.types import Array, Span
from winnow.models.tagging.crf import Lattice
from winnow.models.tagging.nesting import Nesting, arranged, overlap
from winnow.models.tagging.objections import odds_against
from winnow.models.tagging.scheme import OUTSIDE, TagScheme, covered_tokens

LEAST_CHANCE = 0.35  # of a span among several rows': one raises F1 from about a third
_MAY_BE_NESTED = 0.1  # of somebody else's span lying in a deeper layer


@dataclass(frozen=True)
class Decoded:
    """From one row of tags, which holds no spans that overlap."""

    scheme: TagScheme
    nesting: Nesting
    offsets: Array
    lattice: Lattice
    rows: range  # the text's, of the lattice

    @cached_property
    def spans(self) -> tuple[Span, ...]:
        return self._spans_in(self.rows[0])

    @property
    def confidence(self) -> float:
        """That of its tokens on average, each counted as far as it may belong to a span.

        So the plain words of a long text neither raise nor lower it, and a span that may have been missed does.
        """
        inside = np.maximum(1 - self.lattice.marginals[self.rows, : len(self.offsets), OUTSIDE], 1e-9)
        return min(1.0, float(np.average([*map(self._confidences, self.rows)], weights=inside)))

    @property
    def whole_chance(self) -> float:
        """That no span is wrong or missing."""
        row = self.rows[0]
        return min(1.0, float(np.exp(self.lattice.best.scores[row] - self.lattice.log_partition[row])))

    def chances(self, others: Sequence[Span]) -> dict[Span, float]:
        """Of exactly each of its own spans, and of the `others`. Those are `nested` as far as it could believe that."""
        spans = dict.fromkeys([*(replace(span, nested=False) for span in others), *self.spans])
        return {span: self._chance_in(self.rows[0], span) for span in spans}

    def odds_against(self, given: Sequence[Span]) -> float:
        (layer,) = self.nesting.in_rows(given)
        return self._odds_in(self.rows[0], layer)

    def _spans_in(self, row: int) -> tuple[Span, ...]:
        return self.scheme.decode(
            self.lattice.best.tags[row, : len(self.offsets)], self.offsets, self._confidences(row)
        )

    def _confidences(self, row: int) -> Array:
        """Each token's probability of the tag that it got."""
        positions = np.arange(len(self.offsets))
        return self.lattice.marginals[row, positions, self.lattice.best.tags[row, positions]]

    def _chance_in(self, row: int, span: Span) -> float:
        """That the span has its tags, and does not go on."""
        covered = covered_tokens(span, self.offsets)
        if not covered or (tags := self.scheme.tags_of(span.label, len(covered))) is None:
            return 0.0
        longer = self.scheme.tags_of(span.label, len(covered) + 1) if covered.stop < len(self.offsets) else None
        goes_on = 0 if longer is None else self.lattice.probability(row, covered.start, longer)
        return max(0.0, self.lattice.probability(row, covered.start, tags) - goes_on)

    def _odds_in(self, row: int, given: Sequence[Span]) -> float:
        return odds_against(given, self._spans_in(row), self.offsets, self.scheme, self.lattice, row)


class DecodedLayers(Decoded):
    """From the layers as seen from the outside, and from the inside. The two sides have an equal say."""

    @cached_property
    def spans(self) -> tuple[Span, ...]:
        """The likeliest of all rows' spans, as far as they overlap in ways that the labels do."""
        chances = {span: self._chance(span) for span in sorted({s for row in self.rows for s in self._spans_in(row)})}
        kept, places_at = list[Span](), defaultdict[int, list[tuple[int, int]]](list)
        for span in sorted(chances, key=lambda span: -chances[span]):
            place, covered = (span.start, span.end), covered_tokens(span, self.offsets)
            ways = {overlap(place, other) for token in covered for other in places_at[token]}
            if chances[span] >= LEAST_CHANCE and ways.issubset(self.nesting.overlaps):
                kept.append(replace(span, confidence=chances[span]))
                for token in covered:
                    places_at[token].append(place)
        return arranged(kept)

    @property
    def whole_chance(self) -> float:
        layers = zip(self.rows, self.nesting.in_rows(self.spans), strict=True)
        chances = [self.lattice.probability(row, 0, self.scheme.encode(layer, self.offsets)) for row, layer in layers]
        return float(self._by_side(chances).prod(axis=1).mean())

    def chances(self, others: Sequence[Span]) -> dict[Span, float]:
        own, deeper = {span: span.confidence or 0.0 for span in self.spans}, self.rows[1 : self.nesting.depth]
        nested = {span for span in others if span.nested}
        return own | {
            replace(
                span, nested=span in nested or sum(self._chance_in(row, span) for row in deeper) >= _MAY_BE_NESTED
            ): self._chance(span)
            for span in others
            if span not in own
        }

    def odds_against(self, given: Sequence[Span]) -> float:
        odds = [self._odds_in(row, layer) for row, layer in zip(self.rows, self.nesting.in_rows(given), strict=True)]
        return float(np.sqrt(self._by_side(odds).max(axis=1).prod()))

    def _chance(self, span: Span) -> float:
        """From either side, a span is in one layer at most."""
        return float(self._by_side([self._chance_in(row, span) for row in self.rows]).sum(axis=1).clip(max=1).mean())

    def _by_side(self, of_rows: Sequence[float]) -> Array:
        return np.reshape(of_rows, (2, self.nesting.depth))
