"""What goes into a data set, and what a format makes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from winnow.core.types import Answer
from winnow.formats.studio.sources import Json


@dataclass(frozen=True)
class Row:
    """A labelled task."""

    id: int
    text: str
    data: Json
    result: Sequence[Mapping[str, Any]]  # in Label Studio's form, of all controls
    answer: Answer | None  # to the first control; None if only others were answered
    origin: Literal["person", "winnow"]
    confidence: float | None = None  # None for people
    annotation: Json | None = None  # None for a row of an offer that is not applied
    others: Sequence[tuple[str, Answer | None]] = ()  # the text and the answer of each further control

    def of(self, place: int) -> "Row":
        """As it would be with that control first."""
        return replace(self, text=self.others[place - 1][0], answer=self.others[place - 1][1]) if place else self


@dataclass(frozen=True)
class About:
    """What the card says beyond the rows."""

    title: str
    project: int
    left_out: Mapping[str, int] = field(default_factory=dict)  # tasks without a usable label, by reason
    promise: str | None = None  # a whole sentence, as is the next
    audit: str | None = None
    offer_classes: Mapping[str, int] = field(default_factory=dict)


class Written(NamedTuple):
    content: str  # may still hold characters that the file cannot
    warnings: list[str]
