"""A class's name and its description are examples of it."""

from collections.abc import Sequence

import regex

from winnow.core.knowledge import NAMES, Knowledge
from winnow.core.protocols import Model
from winnow.core.types import Answer, Document, Label

_JOINS = regex.compile(r"[_\-./]+|(?<=\p{Ll})(?=\p{Lu})|(?<=\p{L})(?=\d)")
_WORD = regex.compile(r"\p{Latin}{2,}|[\p{L}--\p{Latin}]+", regex.V1)
_FILLERS = {
    "label",
    "class",
    "category",
    "cat",
    "type",
    "option",
    "choice",
    "topic",
    "tag",
    "cluster",
    "group",
    "intent",
}


def spelled_out(name: str) -> str | None:
    """As words. None for a name that says nothing, such as B or LABEL_3."""
    words = " ".join(_JOINS.sub(" ", name.replace(" > ", ", ")).lower().split())
    found = _WORD.findall(words)
    is_numbered = len(words.split()) > len(found)
    return words if found and not (is_numbered and _FILLERS.issuperset(found)) else None


class Names:
    told: Sequence[Answer] = ()

    def __init__(self, labels: Sequence[str], knowledge: Knowledge) -> None:
        self._examples = [
            Label(Document(0, text), (label,), NAMES)
            for label in labels
            for text in (spelled_out(knowledge.names.get(label, label)), knowledge.descriptions.get(label))
            if text
        ]
        # A name means something only against another.
        self.say_anything = len({example.answer for example in self._examples}) > 1

    def teach(self, model: Model, known: Sequence[Label], pool: Sequence[Document], seed: int) -> list[Label]:
        return self._examples if pool or known else []
