"""The answers, spread over the candidates that are like them, as partial labels of the pool."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from winnow.core.term_list import TermList
from winnow.core.text import Split, count_tokens
from winnow.core.types import Answer, Document, Label, Span
from winnow.teachers.guesses import readable
from winnow.teachers.phrases import Phrases
from winnow.teachers.span_phrases import beliefs
from winnow.teachers.span_phrases.survey import SURVEYED_TOKENS, Survey
from winnow.teachers.term_spans import TermSpans

_HALVING_TOKENS = 500  # of people's: with so many, the phrases weigh half


class PhraseSpans:
    def __init__(self, phrases: Phrases, split: Split) -> None:
        self._phrases = phrases
        self._split: Split = split
        self.told = _as_spans(phrases)

    def teach(self, model: Any, known: Sequence[Label], pool: Sequence[Document], seed: int) -> list[Label]:
        if not self.told:
            return []
        survey = Survey(readable(model, known, pool, SURVEYED_TOKENS), self._split, model.features)
        if not survey.mentions:
            return []
        best, labels = beliefs.scores(survey, self._phrases).argmax(axis=1), self._phrases.labels
        spans = defaultdict(list)
        for mention, place in zip(survey.mentions, best[survey.phrase_of].tolist(), strict=True):
            if place < len(labels):
                spans[mention.document.id].append(Span(mention.start, mention.end, labels[place]))
        weight = 1 / (1 + sum(count_tokens(label.text) for label in known) / _HALVING_TOKENS)
        return [Label(document, tuple(spans[document.id]), "phrases", weight) for document in survey.documents]


class PhraseTerms(TermSpans):
    """For a tagger without a frozen encoder, the answers are a term list."""

    def __init__(self, phrases: Phrases, split: Split) -> None:
        super().__init__(TermList([(x.text, x.answer[0]) for x in phrases.answered if x.answer], split=split), split)
        self.told = _as_spans(phrases)


def _as_spans(phrases: Phrases) -> list[Answer]:
    return [(Span(0, len(phrase.text), phrase.answer[0]),) for phrase in phrases.answered if phrase.answer]
