"""The phrases of a project, and what people have said of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from winnow.core.knowledge import PHRASES
from winnow.core.protocols import Model
from winnow.core.types import Answer, Document, Label
from winnow.selection.terms import project_terms


@dataclass(frozen=True)
class Phrases:
    labels: tuple[str, ...]
    answered: Sequence[Label] = ()  # each with the labels that it points to, which may be none
    waiting: Sequence[Document] = ()
    unsure: Sequence[Document] = ()  # skipped or "can't tell", for a kind to which that is not the same as none

    @property
    def asked(self) -> list[Label | Document]:
        return [*self.answered, *self.unsure, *self.waiting]

    @property
    def done(self) -> int:
        """Decisions that people have made."""
        return len(self.answered) + len(self.unsure)

    @property
    def told(self) -> list[Answer]:
        return [phrase.answer for phrase in self.answered if phrase.answer]

    def teach(self, model: Model, known: Sequence[Label], pool: Sequence[Document], seed: int) -> list[Label]:
        """A classifier. It learns from the phrases that the texts still hold, once those tell two answers apart."""
        if not self.told:
            return []
        terms = project_terms(known, pool)
        held = [replace(phrase, origin=PHRASES) for phrase in self.answered if phrase.text in terms.number]
        return held if len({phrase.answer for phrase in held} - {()}) > 1 else []
