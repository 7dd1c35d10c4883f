"""What a user knows of a control before anybody has labelled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from winnow.core.types import Answer

NAMES, TERMS, IMPORTED = "names", "terms", "imported"  # the origins of the labels that knowledge gives
PHRASES = "phrases"  # and of those that answers about phrases give


@dataclass(frozen=True)
class Match:
    """A place where a term occurs."""

    start: int
    end: int
    label: str
    term: str  # or the pattern, as the user would find it in their file


class Matcher(Protocol):
    def matches(self, text: str) -> Sequence[Match]:
        """In reading order. Two overlap only if they are the same stretch with different labels."""


@dataclass(frozen=True)
class Knowledge:
    names: Mapping[str, str] = field(default_factory=dict)  # by label: what annotators see, where that differs
    descriptions: Mapping[str, str] = field(default_factory=dict)  # by label
    terms: Matcher | None = None
    imported: Mapping[str, Answer] = field(default_factory=dict)  # by text: somebody else's prediction
    glossary: Matcher | None = None  # for a translator: each match's label is a translation of its term

    @property
    def has_answers(self) -> bool:
        return bool(self.terms or self.imported)


NOTHING = Knowledge()
