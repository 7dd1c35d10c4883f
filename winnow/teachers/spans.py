"""A tagger's teachers: imported spans, and its own surest answers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import regex

from winnow.core import metrics
from winnow.core.knowledge import IMPORTED
from winnow.core.protocols import Model, Teacher
from winnow.core.text import count_tokens
from winnow.core.types import Answer, Document, Label, Span
from winnow.teachers.guesses import readable

TAUGHT_TOKENS = 25_000
GLUE = regex.compile(r"(?<=\b\p{Lu})\.|(?<=\w)[-'’](?=\w{2})")  # as in J. Smith or Rolls-Royce
_WITHIN_NAME = regex.compile(r"[-'’]| ?")
_BENEFIT_OF_DOUBT = 3  # right spans that a source is credited with
_USELESS, _AS_GOOD_AS_PEOPLE = 0.5, 0.9  # shares of right spans
_HALVING_LABELS = 200  # with so many, imported spans weigh half
_REHEARSED_TOKENS = 12_000
_ENOUGH_TOKENS = 6000  # of people's: from there on, rehearsing is not worth a second training
_SURE = 0.6


def earned(right: float, total: float) -> float:
    """From 0 to 1, by how many of a source's spans people have borne out."""
    share = (right + _BENEFIT_OF_DOUBT) / (total + _BENEFIT_OF_DOUBT)
    return float(np.clip((share - _USELESS) / (_AS_GOOD_AS_PEOPLE - _USELESS), 0, 1) ** 2)


def all_but(text: str, gaps: Iterable[tuple[int, int]]) -> tuple[range, ...]:
    covered, start = [], 0
    for first, end in sorted(gaps):
        covered += [range(start, first)] * (start < first)
        start = max(start, end)
    return (*covered, range(start, len(text))) if start < len(text) else tuple(covered)


class ImportedSpans:
    told: Sequence[Answer] = ()

    def __init__(self, imported: Mapping[str, Answer]) -> None:
        self._imported = imported

    def teach(self, model: Model, known: Sequence[Label], pool: Sequence[Document], seed: int) -> list[Label]:
        checked = [label for label in known if label.text in self._imported]
        counts = metrics.tally([label.answer for label in checked], [self._imported[label.text] for label in checked])
        weight = earned(counts.correct, (counts.predicted + counts.expected) / 2) / (1 + len(known) / _HALVING_LABELS)
        having = readable(model, known, [d for d in pool if d.text in self._imported], TAUGHT_TOKENS)
        return [Label(document, self._imported[document.text], IMPORTED, weight) for document in having if weight]


class Rehearsal:
    """The tagger learns from people and its other teachers, and then from what it is sure of in the pool."""

    told: Sequence[Answer] = ()

    def __init__(self, teachers: Sequence[Teacher], names: Teacher) -> None:
        self._teachers, self._names = teachers, names

    def teach(self, model: Any, known: Sequence[Label], pool: Sequence[Document], seed: int) -> list[Label]:
        taught = [label for teacher in self._teachers for label in teacher.teach(model, known, pool, seed)]
        is_needed = sum(count_tokens(label.text) for label in known) < _ENOUGH_TOKENS
        if not is_needed or not any(label.answer for label in [*known, *taught]):
            return taught
        if not (documents := readable(model, known, pool, _REHEARSED_TOKENS)):
            return taught
        model.fit([*known, *taught, *self._names.teach(model, known, pool, seed)], seed)
        rehearsed = []
        for document, found in zip(documents, model.eager_spans([d.text for d in documents]), strict=True):
            spans = found if known else _whole_names(document.text, found)
            sure = tuple(span for span in spans if (span.confidence or 0) >= _SURE)
            doubtful = [(span.start, span.end) for span in spans if span not in sure]
            rehearsed.append(Label(document, sure, "self-training", covers=all_but(document.text, doubtful)))
        return rehearsed if any(label.answer for label in rehearsed) else taught


def _whole_names(text: str, spans: Sequence[Span]) -> list[Span]:
    """Until people show otherwise, capitalised spans that touch are one name, with the label of its surest part."""
    joined: list[Span] = []
    for span in spans:
        follows = joined and joined[-1].end <= span.start
        are_names = follows and text[joined[-1].start].isupper() and text[span.start].isupper()
        if are_names and _WITHIN_NAME.fullmatch(text, joined[-1].end, span.start):
            last = joined.pop()
            span = replace(max(last, span, key=lambda part: part.confidence or 0), start=last.start, end=span.end)
        ends_in_initial = text[span.end : span.end + 1] == "." and GLUE.match(text, span.end)
        joined.append(replace(span, end=span.end + 1) if ends_in_initial else span)
    return joined
