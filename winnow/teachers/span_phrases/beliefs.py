"""What the answers say of the phrases that were not asked."""

import numpy as np

from winnow.core.types import Array
from winnow.teachers.phrases import Phrases
from winnow.teachers.span_phrases.survey import Survey

NOISE = 0.1


def answers_in(survey: Survey, phrases: Phrases) -> dict[int, int]:
    """By a phrase's number: its label's place, or the place after the last for none."""
    places = {label: place for place, label in enumerate(phrases.labels)}
    return {
        survey.number[phrase.text]: places.get(next(iter(phrase.answer), ""), len(places))
        for phrase in phrases.answered
        if phrase.text in survey.number
    }


def scores(survey: Survey, phrases: Phrases) -> Array:
    """Shape (phrases, labels and none)."""
    answers, width = answers_in(survey, phrases), len(phrases.labels) + 1
    prior = np.outer(np.where(survey.is_name, 0.0, 0.5), np.eye(width)[-1])
    rows, targets = list(answers), np.eye(width)[list(answers.values())]
    kernel = survey.vectors @ survey.vectors[rows].T
    found = prior + kernel @ np.linalg.solve(kernel[rows] + NOISE * np.eye(len(rows)), targets - prior[rows])
    found[rows] = targets
    return found
