"""The early estimate of a learner's score. It only reads the model, so it needs nothing from earlier rounds."""

from collections.abc import Sequence

import numpy as np

from winnow.core import metrics
from winnow.core.types import Answer, Array, Document, Label
from winnow.learning.learner import Learner, Lesson
from winnow.quality.estimates import Estimate, Expected, corrected, own_score, tempered
from winnow.selection.pools import fitting, shuffled

FEWEST_LABELS = 40  # with the evaluation tasks: the round that is live when a project reaches 50 has so many
_READ_TEXTS, _READ_TOKENS, _FEWEST_READ = 1500, 12_000, 5
# For the log-odds of a model's beliefs. Chosen on development data: a tagger is far too sure of itself.
_CLASS_SHARPNESS = 0.9
_PART_SHARPNESS, _PART_SHIFT = 0.5, -0.3


def estimate(
    learner: Learner, lesson: Lesson, pool: Sequence[Document], evaluation: Sequence[Label]
) -> Estimate | None:
    """The score of the model's own answers on new texts, from its beliefs about the encoded part of the `pool`.

    None with too few labels or texts, and for translators and the other taggers, whose beliefs were never measured.
    """
    is_measured = learner.kind.has_labels and learner.settings.model == "default"
    if not is_measured or not learner.trained or len(lesson.labels) + len(evaluation) < FEWEST_LABELS:
        return None
    texts = [*_sample(learner, pool), *(label.text for label in evaluation)]
    if len(texts) < _FEWEST_READ:
        return None
    learned = [label.answer for label in lesson.labels]
    if (chances := learner.kind.label_chances(learner.model, texts)) is None:
        answers, expected = _of_parts(learner, texts)
        counts = np.array([sum(map(len, learned))])
    else:
        answers = learner.answers(texts)
        expected, counts = _of_classes(learner, answers, chances), _indicators(learner, learned).sum(axis=0)
    pairs = zip(evaluation, answers[len(texts) - len(evaluation) :], strict=True)
    tallies = [metrics.tally([label.answer], [answer]) for label, answer in pairs]
    return corrected(
        own_score(expected, len(pool) + len(evaluation), counts),
        expected.last(len(evaluation)),
        np.array([tally.correct for tally in tallies]),
        np.array([(tally.predicted + tally.expected) / 2 for tally in tallies]),
    )


def _sample(learner: Learner, pool: Sequence[Document]) -> list[str]:
    """In the order in which a round encodes the pool."""
    texts = [document.text for document in shuffled(pool)[:_READ_TEXTS] if document.text.strip()]
    waiting = set(learner.model.unprepared(texts))
    texts = [text for text in texts if text not in waiting]
    return texts[: fitting(texts, _READ_TOKENS)]


def _of_parts(learner: Learner, texts: Sequence[str]) -> tuple[list[Answer], Expected]:
    """One F1 for all labels. The model is taken to miss as many parts as it makes up."""
    beliefs = learner.kind.chances(learner.model, texts, [()] * len(texts))
    right = [[tempered(np.array([*own.values()]), _PART_SHARPNESS, _PART_SHIFT).sum()] for own in beliefs]
    return [*map(tuple, beliefs)], Expected(np.array(right), np.array([[len(own)] for own in beliefs]))


def _of_classes(learner: Learner, answers: Sequence[Answer], chances: Array) -> Expected:
    if learner.problem.multiple:
        true = tempered(chances, _CLASS_SHARPNESS)
    else:
        true = chances**_CLASS_SHARPNESS
        true /= true.sum(axis=1, keepdims=True)
    given = _indicators(learner, answers)
    return Expected(given * true, (given + true) / 2)


def _indicators(learner: Learner, answers: Sequence[Answer]) -> Array:
    names, named = learner.problem.labels, [learner.kind.labels_of(answer) for answer in answers]
    return np.array([[name in own for name in names] for own in named], float).reshape(-1, len(names))
