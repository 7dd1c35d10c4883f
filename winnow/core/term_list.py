"""Finding the terms of a list in texts."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from winnow.core.knowledge import Match
from winnow.core.patterns import Pattern, Patterns
from winnow.core.text import Split, token_spans

_CACHED_TEXTS = 2**18
_LONGEST_WORDLIKE = 3  # letters of an acronym that may be a common word in lower case: US, IT, WHO

Spans = Sequence[tuple[int, int]]


class Term(NamedTuple):
    text: str
    label: str
    exact: tuple[bool, ...] | None = None  # for each word, whether its letter case counts; None for the usual rules
    shown: str | None = None  # as the user would find it in their file, if that is not `text`


class TermList:
    """Matches whole tokens, the leftmost first and of those the longest: `TermList([("New York", "LOC")])`.

    A term in lower case matches in any case. One with capitals matches as written and in capitals, and also in a text
    without any capitals, unless it is a short acronym.
    """

    def __init__(
        self, terms: Iterable[Term | tuple[str, str]], patterns: Iterable[Pattern] = (), split: Split = "words"
    ) -> None:
        patterns = list(patterns)
        self._split, self._patterns = split, Patterns(patterns)
        self._terms: dict[str, list[Term]] = {}  # by their folded tokens
        self._beginnings: set[str] = set()
        for term in dict.fromkeys(Term(*given) for given in terms):
            key = ""
            for token in _folded(term.text, token_spans(term.text, "words")):
                self._beginnings.add(key := f"{key} {token}" if key else token)
            self._terms.setdefault(key, []).append(term)
        self.is_empty = not (self._terms or patterns)
        self._cached = lru_cache(_CACHED_TEXTS)(self._find)

    @property
    def switched_off(self) -> list[str]:
        """A message for each pattern that has turned out too slow."""
        return self._patterns.switched_off

    def matches(self, text: str) -> Sequence[Match]:
        known = len(self.switched_off)
        found = self._cached(text)
        if len(self.switched_off) > known:  # or a pattern would go on matching in some texts
            self._cached.cache_clear()
        return found

    def _find(self, text: str) -> tuple[Match, ...]:
        spans = token_spans(text, "words")
        edges = spans if self._split == "words" else token_spans(text, self._split)
        starts, ends = {start for start, _ in edges}, {end for _, end in edges}

        def is_whole(start: int, end: int) -> bool:
            return start < end and start in starts and end in ends

        found = [match for match in self._listed(text, spans) if is_whole(match.start, match.end)]
        return _leftmost_longest(found + self._patterns.matches(text, is_whole))

    def _listed(self, text: str, spans: Spans) -> Iterator[Match]:
        tokens, uncased = _folded(text, spans), text == text.lower()
        for first, key in enumerate(tokens):
            last = first
            while key in self._beginnings:
                if terms := self._terms.get(key):
                    start, end = spans[first][0], spans[last][1]
                    for term in _fitting(terms, text[start:end], uncased):
                        yield Match(start, end, term.label, term.shown or term.text)
                if (last := last + 1) == len(tokens):
                    break
                key = f"{key} {tokens[last]}"


def _plain(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("’", "'")


def _folded(text: str, spans: Spans) -> list[str]:
    if text.isascii():
        text = text.lower()
        return [text[start:end] for start, end in spans]
    return [_plain(text[start:end]).casefold() for start, end in spans]


def _fitting(terms: Sequence[Term], found: str, uncased: bool) -> list[Term]:
    """Of the terms with these tokens. One that is written just so wins: Apple the firm over apple the fruit."""
    words = _plain(found).split()
    return [term for term in terms if _plain(term.text).split() == words] or [
        term for term in terms if _fits(term, words, uncased)
    ]


def _fits(term: Term, found: Sequence[str], uncased: bool) -> bool:
    words = _plain(term.text).split()
    if not _gaps(found) <= _gaps(words):  # .net is not in "It fell. Net sales rose."
        return False
    written, seen = "".join(words), "".join(found)
    if term.exact is not None:
        starts = [len("".join(words[:place])) for place in range(len(words))]
        return all(seen.startswith(w, at) for w, at, exact in zip(words, starts, term.exact, strict=True) if exact)
    if written == written.lower() or seen in (written, written.upper()):
        return True
    return uncased and not (written.isupper() and written.isalpha() and len(written) <= _LONGEST_WORDLIKE)


def _gaps(words: Sequence[str]) -> set[str]:
    return {"".join(words[:place]).casefold() for place in range(1, len(words))}


def _leftmost_longest(found: Iterable[Match]) -> tuple[Match, ...]:
    kept: dict[tuple[int, int, str], Match] = {}
    stretch = (0, 0)
    for match in sorted(found, key=lambda match: (match.start, -match.end)):
        if match.start >= stretch[1] or (match.start, match.end) == stretch:
            stretch = (match.start, match.end)
            kept.setdefault((*stretch, match.label), match)
    return tuple(kept.values())
