"""The next candidates to ask about."""

from collections.abc import Sequence

import numpy as np
import regex
from scipy.special import softmax

from winnow.core.types import Array, Document, WinnowError
from winnow.selection.pools import distinct_texts, fitting, shuffled
from winnow.teachers.questions import Inquiry, Question
from winnow.teachers.span_phrases.beliefs import NOISE, Beliefs, Points, kernel
from winnow.teachers.span_phrases.survey import SURVEYED_TEXTS, SURVEYED_TOKENS, Encode, key_of, surveyed

_BEFORE = regex.compile(r"(?r)(?:\S{1,25}\s+){0,3}\S{0,12}\Z")
_AFTER = regex.compile(r"\S{0,12}(?:\s+\S{1,25}){0,3}")
_CONTEXT = 200  # characters that are searched on each side
_SHARPNESS = 10  # from scores to log-odds
_SHORTLIST = 800


class Candidates:
    """The phrases of a sample of the pool, and how much an answer is needed on each."""

    def __init__(self, inquiry: Inquiry, encode: Encode) -> None:
        sample = shuffled(distinct_texts(inquiry.pool))[:SURVEYED_TEXTS]
        self._documents: Sequence[Document] = sample[: fitting([d.text for d in sample], SURVEYED_TOKENS)]
        self.survey = survey = surveyed([d.text for d in self._documents], inquiry.settings.split, encode)
        if not survey.phrases:
            raise WinnowError("The unlabelled texts hold no word that could be a span. Import more texts.")
        beliefs, keys = Beliefs(survey, inquiry.so_far, inquiry.known, encode), inquiry.so_far.asked
        asked = (survey.number.get(key_of(phrase.text)) for phrase in keys)
        self.taken = sorted({*beliefs.rows, *(number for number in asked if number is not None)})
        self.open = np.setdiff1d(np.arange(len(survey.phrases)), self.taken)
        self.points = Points(survey.vectors, survey.capitals)
        chances = softmax(_SHARPNESS * beliefs.scores(self.points), axis=1)
        second, best = np.sort(np.pad(chances, ((0, 0), (1, 0))))[:, -2:].T
        self.doubt = (1 - best + second) * (1 - chances[:, -1]) + 1e-9  # that of a likely span counts for more

    def question(self, number: int) -> Question:
        survey, mention = self.survey, self.survey.shown[number]
        place, start, end = survey.place(survey.first[mention], survey.last[mention])
        text = survey.texts[place]
        before = _BEFORE.findall(text[max(0, start - _CONTEXT) : start])[0]
        after = _AFTER.findall(text[end : end + _CONTEXT])[0]
        line = (
            "…" * (len(before) < start) + f"{before}[{text[start:end]}]{after}" + "…" * (end + len(after) < len(text))
        )
        return Question(survey.phrases[number], (" ".join(line.split()),), ((self._documents[place].id, start, end),))


def next_questions(inquiry: Inquiry, count: int, encode: Encode) -> list[Question]:
    inquiry.resources.progress("Choosing phrases")
    candidates = Candidates(inquiry, encode)
    survey, points = candidates.survey, candidates.points
    need = candidates.doubt * np.sqrt(survey.counts)
    short = candidates.open[np.argsort(-need[candidates.open], kind="stable")[: max(_SHORTLIST, count)]]
    worth = survey.wholeness * candidates.doubt**0.25 * survey.counts**0.15
    left = unexplained(points.at(short), points.at(candidates.taken))
    return [candidates.question(short[row]) for row in pivots(left, need[short], worth[short], count)]


def unexplained(points: Points, taken: Points) -> Array:
    """The covariance that is left once the `taken` are answered."""
    between = kernel(points, taken)
    explained = between @ np.linalg.solve(kernel(taken, taken) + NOISE * np.eye(between.shape[1]), between.T)
    return (kernel(points, points) - explained).astype(np.float32)


def pivots(covariance: Array, need: Array, worth: Array, count: int) -> list[int]:
    """The elimination of greedy max-volume, with another pivot.

    Volume alone goes to the row that is least like the others, whose answer tells least about them. This takes
    the row that explains most of the others, each by its `need`.
    """
    left, need, chosen = covariance.copy(), need.astype(covariance.dtype), list[int]()
    for _ in range(min(count, len(left))):
        spread = left.diagonal() + NOISE
        gain = (left * left) @ need / spread * worth
        gain[chosen] = -1
        chosen.append(row := int(gain.argmax()))
        left -= np.outer(left[row], left[row] / spread[row])
    return chosen
