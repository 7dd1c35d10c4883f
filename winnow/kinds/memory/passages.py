"""A text as tokens, in which phrases are looked up."""

import sys
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from winnow.core.types import Span
from winnow.models.tagging.nesting import arranged

Phrase: TypeAlias = tuple[str, ...]  # tokens in lower case
Place: TypeAlias = tuple[int, int]  # the first token, and the one after the last

_ACRONYM = 3  # letters, up to which capitals tell words apart


class Passage:
    def __init__(self, text: str, bounds: Sequence[tuple[int, int]], spans: Sequence[Span]) -> None:
        self.written = [sys.intern(text[start:end]) for start, end in bounds]
        self.words = tuple(sys.intern(word.casefold()) for word in self.written)
        self._hashes = np.array([*map(hash, self.words)], np.int64)  # far quicker to search in a long text
        starts, ends = [start for start, _ in bounds], [end for _, end in bounds]
        self.spans: dict[Place, list[Span]] = {}
        self._reach = np.zeros(len(bounds) + 1, np.int32)  # of the spans that start at or before each token
        for span in arranged(spans):
            # As a tagger learns them: a span that ends inside a token takes all of it.
            first, after = place = bisect_right(ends, span.start), bisect_left(starts, span.end)
            if first < after:
                # Two flat spans in one token are no two labels on it.
                self.spans[place] = [o for o in self.spans.get(place, ()) if o.nested or span.nested] + [span]
                self._reach[first] = max(self._reach[first], after)
        np.maximum.accumulate(self._reach, out=self._reach)

    def phrase(self, place: Place) -> Phrase:
        return self.words[slice(*place)]

    def spelling(self, place: Place) -> str:
        return " ".join(self.written[slice(*place)])

    def neighbours(self, place: Place) -> tuple[Phrase, Phrase]:
        first, after = place
        return self.words[max(first - 1, 0) : first], self.words[after : after + 1]

    def is_in_a_longer_span(self, place: Place) -> bool:
        first, after = place
        return bool(self._reach[first] > after or (first > 0 and self._reach[first - 1] >= after))

    def around(self, place: Place) -> Phrase:
        """The words of the longer span that it is in."""
        after = int(self._reach[place[0]])
        return self.words[int(self._reach.searchsorted(after)) : after]

    def find(self, phrase: Phrase, rarest: int) -> Iterator[Place]:
        """`rarest` says which of its words to search for."""
        for first in (np.flatnonzero(self._hashes == hash(phrase[rarest])) - rarest).tolist():
            if self.phrase(place := (first, first + len(phrase))) == phrase:
                yield place


def may_be_written(marked: str, found: str) -> bool:
    """Of two spellings of the same words. Any word may be capitalised, but "Apple" is not "apple", nor "US" "Us"."""
    return marked == found or marked.islower() or (not found.islower() and len(marked) > _ACRONYM)
