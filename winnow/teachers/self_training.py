"""A classifier retrains on its own most confident guesses, starting from those of phrases."""

from collections.abc import Sequence

from winnow.core.protocols import Model, Teacher
from winnow.core.types import Document, Label
from winnow.teachers.phrases import Phrases

_CONFIDENT_SHARES = (0.7, 0.8)  # of the guesses that each pass keeps


class SelfTraining:
    def __init__(self, phrases: Phrases) -> None:
        self._phrases, self.told = phrases, phrases.told

    def teach(self, model: Model, known: Sequence[Label], pool: Sequence[Document], seed: int) -> list[Label]:
        if not (vote := self._phrases.vote(model, known, pool, seed)):
            return []
        guesses = vote.first_guesses()
        for share in _CONFIDENT_SHARES:
            guesses = guesses and vote.guesses(vote.with_model(guesses), "self-training", share)
        return guesses


def teachers_from(phrases: Phrases) -> list[Teacher]:
    return [SelfTraining(phrases)] if phrases.asked else []
