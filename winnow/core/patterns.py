"""Users' regular expressions, run so that they cannot hang a round."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import regex

from winnow.core.knowledge import Match
from winnow.core.text import NOT_IN_A_WORD
from winnow.core.types import WinnowError

_MOST_UNROLLED = 10_000
_RECURSION = regex.compile(r"\(\?(?:R|[+-]?\d|&|P[>&])")
_ATOM = r"(?:\\\w|\[[^\]]*\]|[\w. ,-])"
_REPEATED_REPEAT = regex.compile(rf"(?<!\\)\((?:\?:)?{_ATOM}[+*](?:{_ATOM}[?*])*\)[+*](?!\+)")  # (a+)+, (\w+\s?)*
# What all the patterns together may spend, in seconds of CPU time, and how far they may run over.
_PER_TEXT, _PER_SEARCH, _PER_CHARACTER, _SLACK = 1e-4, 2e-5, 3e-6, 1.0
_PROBE_SECONDS = 0.5
_TOO_SLOW = "Avoid a repeat inside a repeat, such as (a+)+, and .* at the start or more than once."

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Pattern:
    label: str
    shown: str  # as the user would find it in their file
    where: str  # its file and line
    anywhere: regex.Pattern[str]
    between_words: regex.Pattern[str]  # the same, and several times slower

    @classmethod
    def checked(cls, source: str, label: str, where: str, shown: str | None = None) -> Pattern:
        """Raises for one that is invalid, matches the empty string, or is plainly too slow."""
        _check_size(source)
        try:
            compiled = [regex.compile(p, cache_pattern=False) for p in (source, _between_words(source))]
        except Exception as error:  # the package raises many kinds for bad syntax, not only its own
            raise WinnowError(f"the pattern is not a valid regular expression ({error}).") from None
        if _REPEATED_REPEAT.search(source) or not _passes_probes(compiled[0], shown or source):
            raise WinnowError(f"the pattern could take hours on one text. {_TOO_SLOW}")
        return cls(label, shown or source, where, *compiled)

    def matches(self, text: str, is_whole: Callable[[int, int], bool], timeout: float) -> list[Match]:
        for compiled in (self.anywhere, self.between_words):
            spans = [_trimmed(found) for found in compiled.finditer(text, concurrent=False, timeout=timeout)]
            whole = [Match(*span, self.label, self.shown) for span in spans if is_whole(*span)]
            if len(whole) == len(spans):  # or else a match in part of a word may hide one of all of it
                break
        return whole


class Patterns:
    """They share one allowance, which grows with the text that they read. When it is spent, the slowest must go."""

    def __init__(self, patterns: Iterable[Pattern]) -> None:
        self._spent = dict.fromkeys(patterns, 0.0)
        self._running, self._credit = tuple(self._spent), _SLACK
        self.switched_off: list[str] = []  # a message for each

    def matches(self, text: str, is_whole: Callable[[int, int], bool]) -> list[Match]:
        found, allowance = [], _PER_TEXT + _PER_SEARCH * len(self._running) + _PER_CHARACTER * len(text)
        self._credit = min(self._credit, self._slack) + allowance
        for pattern in self._running:
            began = time.thread_time()
            try:
                found += pattern.matches(text, is_whole, self._slack + allowance)
            except (TimeoutError, MemoryError):
                self._switch_off(pattern)
                continue
            taken = time.thread_time() - began
            self._spent[pattern] += taken
            self._credit -= taken
            if self._credit < 0:
                self._switch_off(max(self._running, key=self._spent.__getitem__, default=pattern))
        return found

    @property
    def _slack(self) -> float:
        """It shrinks, or a hundred slow patterns would cost a second each."""
        return _SLACK / (1 + len(self.switched_off))

    def _switch_off(self, pattern: Pattern) -> None:
        if pattern in self._running:
            self._running = tuple(other for other in self._running if other is not pattern)
            self.switched_off.append(f"{pattern.where}: the pattern is too slow, and is switched off. {_TOO_SLOW}")
            log.warning("%s", self.switched_off[-1])
        self._credit = self._slack


def _check_size(source: str) -> None:
    """Compiling has no timeout, and writes out each repeat's least count. This takes all groups to be nested."""
    if "\n" in source or _RECURSION.search(regex.sub(r"\\.", "", source)):
        raise WinnowError("the pattern has several lines or calls itself. Write it plainly, on one line.")
    bare = "".join(source.split())
    of_groups = [int(count or 1) + 1 for count in regex.findall(r"\)(?:\{([0-9]+)|\+)", bare)]
    of_others = [int(count) for count in regex.findall(r"(?<!\)|\\N)\{([0-9]+)", bare)]
    if math.prod(of_groups) * max([1, *of_others]) > _MOST_UNROLLED:
        raise WinnowError(f"the pattern's repeats multiply to over {_MOST_UNROLLED:,}. Lower them, or split it up.")


def _between_words(source: str) -> str:
    return f"{NOT_IN_A_WORD}(?:{source}){NOT_IN_A_WORD}"


def _passes_probes(compiled: regex.Pattern[str], source: str) -> bool:
    deadline = time.thread_time() + _PROBE_SECONDS
    for probe in _probes(source):
        try:
            found = compiled.search(probe, timeout=max(deadline - time.thread_time(), 0.05))
        except (TimeoutError, MemoryError):
            return False
        if found and not found[0]:
            raise WinnowError("the pattern matches the empty string. Make it require a character.")
    return True


def _probes(source: str) -> list[str]:
    """Runs that nearly match, on which backtracking explodes."""
    runs = sorted({"a", "A", "1", " ", "a ", "ab", *regex.findall(r"\w", source)[:10]})
    ends = "".join(dict.fromkeys(source))  # a search gives up at once if the text lacks a character that it needs
    return ["", *(f"{run * 60}\0\n{ends}" for run in runs)]


def _trimmed(found: regex.Match[str]) -> tuple[int, int]:
    start = found.end() - len(found[0].lstrip())
    return start, start + len(found[0].strip())
