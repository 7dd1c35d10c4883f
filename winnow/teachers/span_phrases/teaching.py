"""The answers, spread over the words that are like them, as partial labels of the pool."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from winnow.core.knowledge import PHRASES
from winnow.core.text import Split, count_tokens
from winnow.core.types import Answer, Array, Document, Label, Span
from winnow.teachers.guesses import readable
from winnow.teachers.phrases import Phrases
from winnow.teachers.span_phrases.beliefs import Beliefs, Points
from winnow.teachers.span_phrases.survey import SURVEYED_TOKENS, surveyed
from winnow.teachers.span_phrases.words import APART
from winnow.teachers.spans import all_but

_HALVING_TOKENS = 350  # of people's. The phrases must fade quickly, or their wrong edges outweigh people's right ones.
_SHARPNESS = 5  # from scores to log-odds
_EAGERNESS = 0.1  # taken off the score of none
_ALIKE = 1.4  # added to the bond of two words that have one label
_SURE = 0.15  # a label's lead, without which the tagger is told nothing


class PhraseSpans:
    def __init__(self, phrases: Phrases, split: Split) -> None:
        self._phrases = phrases
        self._split: Split = split
        self.told: Sequence[Answer] = [
            (Span(0, len(x.text), x.answer[0]),) for x in phrases.answered if x.answer and x.answer[0] in phrases.labels
        ]

    def teach(self, model: Any, known: Sequence[Label], pool: Sequence[Document], seed: int) -> list[Label]:
        if not self.told:
            return []
        # With the labelled texts, the sample stays the same from round to round, and so need not be surveyed again.
        everything = {document.text: document for document in (*(label.document for label in known), *pool)}
        documents = readable(model, [], [d for d in everything.values() if d.text.strip()], SURVEYED_TOKENS)
        if not documents or not (survey := surveyed([d.text for d in documents], self._split, model.features)).phrases:
            return []
        beliefs, words = Beliefs(survey, self._phrases, known, model.features), survey.words
        scores = beliefs.scores(Points(survey.word_vectors, words.is_name.astype(np.float32)))
        scores[:, ~beliefs.labelled] = -1
        scores[:, -1] -= _EAGERNESS
        answers = np.array([beliefs.answers.get(n, -1) for n in range(len(survey.phrases))])
        answer_of = answers[survey.phrase_of[survey.mention_of]]
        scores[answer_of >= 0, answer_of[answer_of >= 0]] += 1
        columns, goes_on = best_path(_SHARPNESS * scores, survey.bonds + _ALIKE)
        lead, labels = np.diff(np.sort(scores)[:, -2:])[:, 0], self._phrases.labels
        spans, unknown = [list[Span]() for _ in documents], [list[tuple[int, int]]() for _ in documents]
        firsts = np.flatnonzero(~goes_on | (columns == len(labels)))
        stops = np.r_[firsts[1:], len(columns)]
        are_sure = np.add.reduceat(lead, firsts) >= _SURE * (stops - firsts)
        for first, stop, is_sure in zip(firsts.tolist(), stops.tolist(), are_sure.tolist(), strict=True):
            text, start, end = survey.place(first, stop - 1)
            if not is_sure:
                unknown[text].append((start, end))
            elif columns[first] < len(labels):
                spans[text].append(Span(start, end, labels[columns[first]]))
        weight = 1 / (1 + (sum(count_tokens(label.text) for label in known) / _HALVING_TOKENS) ** 2)
        labelled = {label.text for label in known}
        return [
            Label(document, tuple(own), PHRASES, weight, all_but(document.text, gaps))
            for document, own, gaps in zip(documents, spans, unknown, strict=True)
            if document.text not in labelled
        ]


def best_path(scores: Array, bonds: Array) -> tuple[Array, Array]:
    """Viterbi: each word's column, and whether it goes on the span before it. The last column is none.

    Runs of words between breaks are independent, so they all take their steps together.
    """
    joined, cut, places = -np.logaddexp(0, -bonds), -np.logaddexp(0, bonds), np.arange(len(bonds))
    depth = places - np.maximum.accumulate(np.where(bonds < APART / 2, places, 0))
    steps = np.split(np.argsort(depth, kind="stable"), np.cumsum(np.bincount(depth))[:-1])[1:]
    best, stays = scores.copy(), np.zeros(scores.shape, dtype=bool)
    for words in steps:
        anew, staying = (best[words - 1].max(axis=1) + cut[words])[:, None], best[words - 1] + joined[words, None]
        staying[:, -1] = best[words - 1, -1] + np.maximum(joined[words], cut[words])  # outside spans, either is right
        stays[words] = staying > anew
        best[words] += np.maximum(staying, anew)
    columns = best.argmax(axis=1)
    for words in reversed(steps):
        columns[words - 1] = np.where(stays[words, columns[words]], columns[words], columns[words - 1])
    return columns, stays[places, columns]
