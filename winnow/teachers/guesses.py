"""Terms and imported predictions as labels of whole texts. The classifier decides how far to trust each source."""

from collections.abc import Callable, Sequence

from winnow.core.protocols import Model
from winnow.core.types import Answer, Document, Label
from winnow.selection.pools import fitting, shuffled

_MOST_TEXTS, _MOST_TOKENS = 4000, 1_000_000


def readable(model: Model, known: Sequence[Label], pool: Sequence[Document], tokens: int) -> list[Document]:
    """A sample of the texts that the model can read at once, which stays much the same from round to round."""
    left_out = {*model.unprepared([document.text for document in pool]), *(label.text for label in known)}
    ready = shuffled([document for document in pool if document.text not in left_out])[:_MOST_TEXTS]
    return ready[: fitting([document.text for document in ready], tokens)]


class Guesses:
    told: Sequence[Answer] = ()

    def __init__(self, origin: str, guess: Callable[[str], Answer | None]) -> None:
        self._origin, self._guess = origin, guess

    def teach(self, model: Model, known: Sequence[Label], pool: Sequence[Document], seed: int) -> list[Label]:
        guessed = ((document, self._guess(document.text)) for document in readable(model, known, pool, _MOST_TOKENS))
        return [Label(document, answer, self._origin) for document, answer in guessed if answer]
