"""What a round is written against."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from winnow.core.knowledge import Matcher
from winnow.core.types import Answer, Array, Document, Label, Prediction, Reading, Snapshot


class Reader(Protocol):
    def read(self, texts: Sequence[str]) -> list[Reading]: ...


@runtime_checkable
class Grounded(Protocol):
    def inputs(self, texts: Sequence[str]) -> list[Array]:
        """For each text a row for each state of its `Reading`: the features that it learns from."""


class Model(Reader, Protocol):
    @property
    def pretrained(self) -> str | None:
        """The name or the folder of the pretrained model that it needs beside its snapshot."""

    def unprepared(self, texts: Sequence[str]) -> list[str]:
        """The texts that still need the slow, cached part of the work."""

    def prepare(self, texts: Sequence[str]) -> None: ...

    def fit(self, labels: Sequence[Label], seed: int, pool: Sequence[Document] = ()) -> None:
        """`labels` are all that there are: one that was learned before and is missing must be forgotten."""

    def predict(self, texts: Sequence[str]) -> list[Prediction]: ...

    def uncertainty(self, texts: Sequence[str], strategy: str, seed: int) -> Array:
        """One score a text; higher means "label sooner"."""

    def snapshot(self) -> Snapshot: ...

    def restore(self, snapshot: Snapshot) -> None: ...


class Obedient(Protocol):
    """The model of a control that has a glossary."""

    def predict(self, texts: Sequence[str], terms: Matcher) -> list[Prediction]: ...


class Teacher(Protocol):
    """Turns what the user knows into labels on the pool."""

    @property
    def told(self) -> Sequence[Answer]:
        """What people have answered to it directly."""

    def teach(self, model: Model, known: Sequence[Label], pool: Sequence[Document], seed: int) -> list[Label]:
        """It may train the model as it likes: that is trained once more on `known` and on what it returns."""


class Memory(Protocol):
    """People's answers, which amend the next suggestions without any training."""

    def learn(self, label: Label) -> None:
        """In the order of people's last edits. A task's label replaces its earlier one, and counts as the newest."""

    def forget(self, task: int) -> None: ...

    def recall(self, text: str, suggested: Prediction) -> Prediction:
        """The suggestion, amended."""


class Grouper(Protocol):
    """Sorts candidates into groups whose members would teach the model the same thing."""

    def fit(self, pool: Sequence[str], seed: int) -> None: ...

    def group(self, texts: Sequence[str], count: int, seed: int) -> Array:
        """A group number for each text."""

    def snapshot(self) -> Snapshot: ...

    def restore(self, snapshot: Snapshot) -> None: ...
