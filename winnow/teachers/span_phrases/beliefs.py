"""What the answers say of the phrases and words that were not asked: a Gaussian process over their vectors."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from winnow.core.types import Array, Label
from winnow.teachers.phrases import Phrases
from winnow.teachers.span_phrases.survey import Encode, Survey, key_of

NOISE = 0.1
_MENTION_NOISE = 0.2  # more for a phrase whose vector rests on one mention
_SQUARED = 0.7  # of the kernel: near neighbours count far more than the rest
_AMONG_NAMES, _AMONG_WORDS = 0.15, 0.05  # what an answer says of all phrases with capitals, or without
_NONE = 0.8  # what is believed at first of a phrase without capitals
_MOST_ANSWERS = 1500


class Points(NamedTuple):
    vectors: Array
    capitals: Array  # the share of the words that are names

    def at(self, rows: Sequence[int] | Array) -> "Points":
        return Points(self.vectors[rows], self.capitals[rows])


def kernel(some: Points, others: Points) -> Array:
    cosines = some.vectors @ others.vectors.T
    cased = np.c_[_AMONG_NAMES * some.capitals, _AMONG_WORDS * (1 - some.capitals)]
    return cosines * (1 - _SQUARED + _SQUARED * np.abs(cosines)) + cased @ [others.capitals, 1 - others.capitals]


class Beliefs:
    """Scores have a column for each label, and a last one for none."""

    def __init__(self, survey: Survey, phrases: Phrases, known: Sequence[Label], encode: Encode) -> None:
        self._width = len(phrases.labels) + 1
        told = _told(phrases)
        said = dict([*(_marked(survey, phrases.labels, known) | told).items()][-_MOST_ANSWERS:])
        self.answers = {survey.number[key]: column for key, column in told.items() if key in survey.number}
        self.rows = [survey.number[key] for key in said if key in survey.number]
        absent = {key_of(x.text): x.text for x in phrases.answered if key_of(x.text) not in survey.number}
        absent = {key: text for key, text in absent.items() if key in said}
        self._points = Points(
            np.vstack([survey.vectors[self.rows], *map(survey.vector_of, encode([*absent.values()]))]),
            np.r_[survey.capitals[self.rows], [is_name for _, is_name in absent]].astype(np.float32),
        )
        columns = [*(column for key, column in said.items() if key in survey.number), *map(said.__getitem__, absent)]
        noise = NOISE + _MENTION_NOISE / np.r_[survey.counts[self.rows], np.ones(len(absent))]
        surprise = np.eye(self._width)[columns] - self._prior(self._points)
        self._weights = np.linalg.solve(kernel(self._points, self._points) + np.diag(noise), surprise)
        self.labelled = np.isin(np.arange(self._width), [*columns, self._width - 1])  # the columns that were met

    def scores(self, points: Points) -> Array:
        parts = np.array_split(np.arange(len(points.vectors)), 1 + len(points.vectors) // 4000)
        learned = [kernel(points.at(part), self._points) @ self._weights.astype(np.float32) for part in parts]
        return self._prior(points) + np.concatenate(learned)

    def _prior(self, points: Points) -> Array:
        none = _NONE * (1 - points.capitals)
        return np.c_[np.outer(1 - none, np.full(self._width - 1, 1 / max(self._width - 1, 1))), none]


def _told(phrases: Phrases) -> dict[tuple[str, bool], int]:
    """An answer whose label has left the config says nothing."""
    columns = {label: column for column, label in enumerate((*phrases.labels, None))}
    answers = {key_of(x.text): x.answer[0] if x.answer else None for x in phrases.answered if x.text.strip()}
    return {key: columns[label] for key, label in answers.items() if label in columns}


def _marked(survey: Survey, labels: Sequence[str], known: Sequence[Label]) -> dict[tuple[str, bool], int]:
    """A span that people marked in a text is an answer about its phrase."""
    votes = defaultdict[tuple[str, bool], Counter[int]](Counter)
    for label in known:
        for span in label.answer:
            if (key := key_of(label.text[span.start : span.end])) in survey.number and span.label in labels:
                votes[key][labels.index(span.label)] += 1
    return {key: counts.most_common(1)[0][0] for key, counts in votes.items()}
