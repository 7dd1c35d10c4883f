"""A label's name is an example of it, and so is a class's description."""

from collections.abc import Sequence

import regex

from winnow.core.knowledge import NAMES, Knowledge
from winnow.core.protocols import Model
from winnow.core.types import Answer, Document, Label, Span

_HALVING_LABELS = 50  # with so many, a tagger hears the names half as well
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


class NameSpans:
    """They help a tagger that has a few spans, and are too little to start one."""

    told: Sequence[Answer] = ()

    def __init__(self, labels: Sequence[str], knowledge: Knowledge) -> None:
        self._names = {label: name for label in labels if (name := spelled_out(knowledge.names.get(label, label)))}

    def teach(self, model: Model, known: Sequence[Label], pool: Sequence[Document], seed: int) -> list[Label]:
        if not any(label.answer for label in known):
            return []
        weight = 1 / (1 + len(known) / _HALVING_LABELS)
        return [
            Label(Document(0, name), (Span(0, len(name), label),), NAMES, weight) for label, name in self._names.items()
        ]
