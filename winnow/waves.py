"""The next phrases to ask about, in the light of the class names and of every answer so far."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from winnow.core import Array, Background, Example, Resources, WinnowError
from winnow.models.classifier import Classifier
from winnow.models.encoder import SENTENCE_ENCODER, SentenceEncoder
from winnow.rounds import Learner
from winnow.selection import phrases
from winnow.selection.terms import pool_terms

_LEAST_PROMISE = 0.02  # so that, where nothing guides it, the choice is plain max-volume


def next_phrases(
    learner: Learner, names: Sequence[str], labelled: Sequence[Example], background: Background, count: int
) -> list[str]:
    """Up to `count` phrases that are not in `background.phrases`, answered or not.

    `names` are the classes as people know them, and `learner` has been fitted to what is known.
    """
    terms = pool_terms([*(example.text for example in labelled), *background.texts])
    candidates = phrases.judgeable(terms, max(phrases.CANDIDATES, 2 * (count + len(background.phrases))))
    if not len(candidates):
        raise WinnowError("No phrase occurs in two texts. Import more texts, or label the few that there are directly.")
    learner.resources.progress("Choosing phrases")
    affinity = affinities([terms.names[number] for number in candidates], names, learner.resources)
    promise = expit(2 * (affinity - 2))
    if learner.trained and isinstance(learner.model, Classifier):
        waiting = set(learner.model.unprepared(terms.texts))
        texts = [text for text in terms.texts if text not in waiting]
        probabilities = learner.model.probabilities(texts)
        predicted = probabilities == probabilities.max(axis=1, keepdims=True)
        skew = phrases.predicted_skew(terms.weights(texts)[:, candidates].sign(), predicted.astype(np.float32))
        promise = np.where(predicted.any(axis=0), skew, promise)
    asked = {phrase.text for phrase in background.phrases}
    return phrases.choose_phrases(terms, candidates, promise + _LEAST_PROMISE, asked, count)


def affinities(candidates: Sequence[str], names: Sequence[str], resources: Resources) -> Array:
    encoder = SentenceEncoder(SENTENCE_ENCODER, resources.cache, resources.progress)
    return phrases.name_affinity(encoder.embed(candidates), encoder.embed([name.replace("_", " ") for name in names]))
