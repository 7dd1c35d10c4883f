"""A label's name is an example of it, and so is a class's description."""

from collections.abc import Sequence

import regex

from winnow.core.knowledge import NAMES, Knowledge
from winnow.core.protocols import Model
from winnow.core.types import Answer, Document, Label, Span

_HALVING_LABELS = 50  # with so many, a tagger hears the names half as well
_JOINS = regex.compile(r"[_\-./]+|(?<=\p{Ll})(?=\p{Lu})|(?<=\p{L})(?=\d)")
_WORD = regex.compile(r"\p{Latin}{2,}|[\p{L}--\p{Latin}]+", regex.V1)
_FILLER = regex.compile(r"label|class|category|cat|type|option|choice|topic|tag|cluster|group|intent")
# These answer a question that only the annotators know.
_VERDICT = regex.compile(r"(not |non |ir|in|un)?(yes|no|true|false|relevant|valid|correct|sure|ok|accept|reject|maybe)")
# With more labels, only those that people have used are named: each takes memory, and a tagger's their square in time.
_MOST_CLASSES, _MOST_SPAN_LABELS = 300, 30


def spelled_out(name: str) -> str | None:
    """As words. None for a name that says nothing, such as B, LABEL_3 or Yes."""
    words = " ".join(_JOINS.sub(" ", name.replace(" > ", ", ")).lower().split())
    found = _WORD.findall(words)
    is_numbered = len(words.split()) > len(found)
    is_empty = not found or _VERDICT.fullmatch(words) or (is_numbered and all(map(_FILLER.fullmatch, found)))
    return None if is_empty else words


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
        if len({example.answer for example in self._examples}) > _MOST_CLASSES:
            used = {name for label in known for name in label.answer}
            return [example for example in self._examples if example.answer[0] in used]
        return self._examples if pool or known else []


class NameSpans:
    """They help a tagger that has a few spans, and are too little to start one."""

    told: Sequence[Answer] = ()

    def __init__(self, labels: Sequence[str], knowledge: Knowledge) -> None:
        self._names = {label: name for label in labels if (name := spelled_out(knowledge.names.get(label, label)))}

    def teach(self, model: Model, known: Sequence[Label], pool: Sequence[Document], seed: int) -> list[Label]:
        if not (used := {span.label for label in known for span in label.answer}):
            return []
        weight = 1 / (1 + len(known) / _HALVING_LABELS)
        return [
            Label(Document(0, name), (Span(0, len(name), label),), NAMES, weight)
            for label, name in self._names.items()
            if label in used or len(self._names) <= _MOST_SPAN_LABELS
        ]
