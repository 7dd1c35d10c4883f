"""Whole answers, for copies of a labelled text."""

from winnow.core.text import digest
from winnow.core.types import Answer, Label, Prediction
from winnow.kinds.memory.verdicts import Verdicts


class Copies:
    """A copy may differ in case and in white space, so this does not suit answers with offsets."""

    def __init__(self) -> None:
        self._answers = Verdicts[bytes, Answer]()

    def learn(self, label: Label) -> None:
        self._answers.put(label.id, {_key(label.text): label.answer})

    def forget(self, task: int) -> None:
        self._answers.withdraw(task)

    def recall(self, text: str, suggested: Prediction) -> Prediction:
        answer = self._answers.latest(_key(text))
        return suggested if answer is None else Prediction(answer, 1.0)


def _key(text: str) -> bytes:
    return digest(" ".join(text.casefold().split()))
