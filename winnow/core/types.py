"""The data that every layer shares."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Answer: TypeAlias = tuple[Any, ...]  # of parts that only its kind looks into; empty means "nothing applies"
Progress: TypeAlias = Callable[[str], None]
TextPair: TypeAlias = tuple[str, str]  # a text and its translation
ScoredPair: TypeAlias = tuple[str, str, float]  # two texts, and their similarity from 0 to 1

PERSON = "person"


def silent(message: str) -> None:
    """The progress reporter of callers that have nobody to tell."""


class WinnowError(Exception):
    """A problem that the user can fix. Its message says how, and is shown without a traceback."""


class Unusable(Exception):
    """An annotation that would teach something false. The message says why."""


@dataclass(frozen=True, order=True)
class Span:
    """Offsets are code points, and `end` is exclusive, as in Label Studio and Python's slices."""

    start: int
    end: int
    label: str
    confidence: float | None = field(default=None, compare=False)
    # Meant to lie in, on or across another span. Not in the repr, of which the first release stored digests.
    nested: bool = field(default=False, compare=False, repr=False)


@dataclass(frozen=True)
class Translation:
    text: str


@dataclass(frozen=True)
class Region:
    """One result of a control, in terms that are the same for every kind of task and every tag that shows a text."""

    names: tuple[str, ...]  # labels, or what was written
    where: tuple[int, int] | None = None  # in the text that models read
    confidence: float | None = None


@dataclass(frozen=True)
class Document:
    """The text that models read."""

    id: int
    text: str
    texts: tuple[str, ...] = field(default=(), compare=False, repr=False)  # each control's, where they differ

    @classmethod
    def of(cls, number: int, texts: Sequence[str]) -> "Document":
        """A task as several controls read it together."""
        # A source may give a subclass of str, whose `layout` says where the text lies in what is shown.
        first, *others = ((text, getattr(text, "layout", None)) for text in texts)
        if all(own == first for own in others):
            return cls(number, texts[0])
        return cls(number, "\n".join(filter(None, dict.fromkeys(texts))), tuple(texts))

    def read_by(self, control: int) -> "Document":
        return Document(self.id, self.texts[control]) if self.texts else self


@dataclass(frozen=True)
class Label:
    """An answer to one control on one document. Where a control was not asked, there is no label."""

    document: Document
    answer: Answer
    origin: str = PERSON  # or a teacher's name
    weight: float = 1.0
    covers: tuple[range, ...] | None = None  # the characters of which a tagger's label says anything; None is all

    @property
    def id(self) -> int:
        return self.document.id

    @property
    def text(self) -> str:
        return self.document.text


@dataclass(frozen=True)
class Prediction:
    answer: Answer
    confidence: float


@dataclass(frozen=True)
class Pick:
    """A place in the queue."""

    id: int
    reason: str  # uncertain, disputed, rare, diverse, random, copy, evaluation or audit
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
    # A row a token in both: the chances less the likeliest answer, and what the last layer makes those chances of.
    last_layer: tuple[Array, Array] | None = None
    inside: Array | None = None  # (tokens,): the chance that each lies in a span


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
