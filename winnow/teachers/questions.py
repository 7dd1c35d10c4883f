"""What a phrase task asks, and what its choice may go by."""

from collections.abc import Sequence
from dataclasses import dataclass

from winnow.core.protocols import Model
from winnow.core.text import count_tokens
from winnow.core.types import Document, Label, Resources
from winnow.models.encoders.store import FeatureStore
from winnow.settings import Settings
from winnow.teachers.phrases import Phrases


@dataclass(frozen=True)
class Question:
    phrase: str
    contexts: tuple[str, ...] = ()
    places: tuple[tuple[int, int, int], ...] = ()  # of a tagger's mentions in those: the task, the start and the end

    @property
    def words(self) -> int:
        """On the screen."""
        return sum(map(count_tokens, (self.phrase, *self.contexts)))


@dataclass(frozen=True)
class Inquiry:
    names: Sequence[str]  # what people know the labels by
    known: Sequence[Label]
    pool: Sequence[Document]
    so_far: Phrases
    settings: Settings
    resources: Resources
    features: FeatureStore
    model: Model | None = None  # the last round's, if it was trained
