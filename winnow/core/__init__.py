"""The data that every layer shares, and the protocols that a round is written against."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Progress: TypeAlias = Callable[[str], None]
TextPair: TypeAlias = tuple[str, str]  # a text and its translation
ScoredPair: TypeAlias = tuple[str, str, float]  # two texts, and their similarity from 0 to 1


def silent(message: str) -> None:
    """The progress reporter of callers that have nobody to tell."""


class WinnowError(Exception):
    """A problem that the user can fix. Its message says how, and is shown without a traceback."""


class Kind(StrEnum):
    SPANS = "spans"
    CLASSES = "classes"
    TRANSLATION = "translation"


@dataclass(frozen=True)
class Problem:
    """What a project asks of its annotators."""

    kind: Kind
    labels: tuple[str, ...]
    multiple: bool = False  # whether a text may have several classes


@dataclass(frozen=True, order=True)
class Span:
    """Offsets are code points, and `end` is exclusive, as in Label Studio and Python's slices."""

    start: int
    end: int
    label: str
    confidence: float | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Translation:
    text: str


# Spans in reading order, class names in alphabetical order, or one translation. Empty means "nothing applies".
Answer: TypeAlias = tuple[Span, ...] | tuple[str, ...] | tuple[Translation]


def labels_of(answer: Answer) -> list[str]:
    return [part.label if isinstance(part, Span) else part for part in answer if not isinstance(part, Translation)]


def translation_of(answer: Answer) -> str:
    return "".join(part.text for part in answer if isinstance(part, Translation))


def to_plain(answer: Answer) -> list[Any]:
    """For JSON, and for comparing: without confidences."""
    return [
        [part.start, part.end, part.label] if isinstance(part, Span) else part if isinstance(part, str) else [part.text]
        for part in answer
    ]


def from_plain(parts: Sequence[Any]) -> Answer:
    made: list[Any] = [p if isinstance(p, str) else Span(*p) if len(p) == 3 else Translation(*p) for p in parts]
    return tuple(made)


@dataclass(frozen=True)
class Example:
    id: int
    text: str
    answer: Answer | None = None  # None until somebody has labelled it


@dataclass(frozen=True)
class Background:
    """What a classifier learns from besides labelled texts."""

    texts: Sequence[str] = ()  # the pool
    phrases: Sequence[Example] = ()  # each with the classes that it points to; none for "can't tell"


@dataclass(frozen=True)
class Prediction:
    answer: Answer
    confidence: float


@dataclass(frozen=True)
class Pick:
    """A place in the queue."""

    id: int
    reason: str  # uncertain, diverse, random or evaluation
    alike: tuple[int, ...] = field(default=(), compare=False)  # what the filter held back in its favour


@dataclass(frozen=True)
class Round:
    picks: tuple[Pick, ...]  # first to label first
    scored: int = 0  # how many texts the model compared


@dataclass(frozen=True)
class Reading:
    """How a model sees one text: what the redundancy filters compare."""

    states: Array  # (tokens, width)
    weights: Array  # (tokens,), summing to 1: where the model's doubt lies
    structure: Array  # a unit vector: what kind of answer the model expects, whatever the topic


@dataclass(frozen=True)
class Snapshot:
    """What a trained part stores: arrays for safetensors, and facts for JSON."""

    arrays: Mapping[str, Array]
    facts: Mapping[str, Any]


@dataclass(frozen=True)
class Resources:
    """What a learner needs from the world outside its settings."""

    cache: Path | None  # without one, texts are encoded each time
    progress: Progress = silent
    pairs: Sequence[ScoredPair] | None = None
    vectors: tuple[Sequence[str], Array] | None = None  # words, and a row for each
    parallel: Sequence[TextPair] = ()


class Reader(Protocol):
    def read(self, texts: Sequence[str]) -> list[Reading]: ...


class Model(Reader, Protocol):
    @property
    def pretrained(self) -> str | None:
        """The name or the folder of the pretrained model that it needs beside its snapshot."""

    def unprepared(self, texts: Sequence[str]) -> list[str]:
        """The texts that still need the slow, cached part of the work."""

    def prepare(self, texts: Sequence[str]) -> None: ...

    def fit(self, examples: Sequence[Example], seed: int, background: Background | None = None) -> None:
        """`examples` are all that there are: one that was learned before and is missing must be forgotten."""

    def predict(self, texts: Sequence[str]) -> list[Prediction]: ...

    def uncertainty(self, texts: Sequence[str], strategy: str, seed: int) -> Array:
        """One score a text; higher means "label sooner"."""

    def snapshot(self) -> Snapshot: ...

    def restore(self, snapshot: Snapshot) -> None: ...


class Grouper(Protocol):
    """Sorts candidates into groups whose members would teach the model the same thing."""

    def fit(self, pool: Sequence[str], seed: int) -> None: ...

    def group(self, texts: Sequence[str], count: int, seed: int) -> Array:
        """A group number for each text."""

    def snapshot(self) -> Snapshot: ...

    def restore(self, snapshot: Snapshot) -> None: ...
