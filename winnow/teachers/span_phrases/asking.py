"""The next candidates to ask about."""

import numpy as np
import regex

from winnow.core.types import WinnowError
from winnow.selection.maxvolume import greedy_volume, truncated_svd
from winnow.selection.pools import distinct_texts, fitting, shuffled
from winnow.teachers.questions import Inquiry, Question
from winnow.teachers.span_phrases import beliefs
from winnow.teachers.span_phrases.survey import SURVEYED_TOKENS, Survey

_BEFORE = regex.compile(r"(?r)(?:\S{1,25}\s+){0,3}\S{0,25}\Z")
_AFTER = regex.compile(r"\S{0,25}(?:\s+\S{1,25}){0,3}")


def survey_of(inquiry: Inquiry) -> Survey:
    settings, sample = inquiry.settings, shuffled(distinct_texts(inquiry.pool))[:4000]
    encoder = inquiry.features.joined_words(settings.encoder, settings.split, "")
    return Survey(sample[: fitting([d.text for d in sample], SURVEYED_TOKENS)], settings.split, encoder.features)


def next_questions(inquiry: Inquiry, count: int) -> list[Question]:
    inquiry.resources.progress("Choosing phrases")
    survey, so_far = survey_of(inquiry), inquiry.so_far
    if not survey.mentions:
        raise WinnowError("The unlabelled texts hold no word that could be a span. Import more texts.")
    scores = beliefs.scores(survey, so_far)
    left, values = truncated_svd(survey.vectors, 100)
    worth = survey.counts**0.25 * np.clip(1 - scores[:, -1], 0.05, 1) ** 2
    taken = [survey.number[phrase.text] for phrase in so_far.asked if phrase.text in survey.number]
    return [question(survey, n) for n in greedy_volume(left * values, beliefs.NOISE, worth[:, None], taken, count)]


def question(survey: Survey, number: int) -> Question:
    """With its most typical mention."""
    own = np.flatnonzero(survey.phrase_of == number)
    document, start, end = survey.mentions[own[(survey.mention_vectors[own] @ survey.vectors[number]).argmax()]]
    text = document.text
    before, after = _BEFORE.findall(text, 0, start)[0], _AFTER.findall(text[end : end + 200])[0]
    line = "…" * (len(before) < start) + f"{before}[{text[start:end]}]{after}" + "…" * (end + len(after) < len(text))
    phrase = text[start:end] if survey.is_name[number] else text[start:end].lower()
    return Question(phrase, (" ".join(line.split()),), ((document.id, start, end),))
