"""The next phrases to ask about, in the light of the class names and of every answer so far."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from winnow.core.types import Array, Document, Label, Resources, WinnowError
from winnow.models.encoders.language import is_foreign
from winnow.models.encoders.store import FeatureStore
from winnow.selection import phrases
from winnow.selection.terms import PoolTerms, project_terms
from winnow.teachers.phrases import Phrases

_LEAST_PROMISE = 0.02  # so that, where nothing guides it, the choice is plain max-volume


def next_phrases(
    names: Sequence[str],
    known: Sequence[Label],
    pool: Sequence[Document],
    so_far: Phrases,
    count: int,
    resources: Resources,
) -> list[str]:
    """Up to `count` phrases that have not been asked. `names` are what people know the labels by."""
    resources.progress("Choosing phrases")
    terms = project_terms(known, pool)
    candidates = phrases.judgeable(terms, max(phrases.CANDIDATES, 2 * (count + len(so_far.asked))))
    if not len(candidates):
        raise WinnowError(
            "No phrase that a person could judge occurs in two texts. Import more texts, or label the documents "
            "directly. Thai, Lao, Khmer, Burmese and Tibetan have no phrases."
        )
    answered = [phrase for phrase in so_far.answered if phrase.text in terms.number]
    texts = [*(phrase.text for phrase in answered), *(terms.names[number] for number in candidates)]
    embeddings, affinity = meanings(texts, names, resources, is_foreign(terms.texts))
    ticks = phrases.indicators(answered, so_far.labels)
    promise = _by_meaning(np.hstack([embeddings, affinity / 10]), ticks, affinity)[len(answered) :]
    guesses = _guessed_classes(terms, answered, known, so_far.labels)
    if guesses.any(axis=0).sum() > 1:
        skew = phrases.predicted_skew(terms.matrix[:, candidates].sign(), guesses)
        promise = np.where(guesses.any(axis=0), promise * skew, promise)
    return phrases.choose_phrases(terms, candidates, promise + _LEAST_PROMISE, {p.text for p in so_far.asked}, count)


def meanings(
    texts: Sequence[str], names: Sequence[str], resources: Resources, multilingual: bool = False
) -> tuple[Array, Array]:
    """Each phrase's embedding, and its affinity to each class's name."""
    encoder = FeatureStore(resources.cache, resources.progress, multilingual).sentences()
    embeddings = encoder.embed(texts)
    return embeddings, phrases.name_affinity(embeddings, encoder.embed([name.replace("_", " ") for name in names]))


def _by_meaning(features: Array, ticks: Array, affinity: Array) -> Array:
    """How much each phrase sounds like a class: like the phrases ticked for it or, before any is, like its name.

    The first rows of `features` are the answered phrases.
    """
    promise = expit(2 * (affinity - 2))
    for column, ticked in enumerate(ticks.T):
        if ticked.any() and not ticked.all():
            model = LogisticRegression(C=10, class_weight="balanced", max_iter=500).fit(features[: len(ticks)], ticked)
            promise[:, column] = model.predict_proba(features)[:, 1] ** 2
    return promise


def _guessed_classes(
    terms: PoolTerms, answered: Sequence[Label], labelled: Sequence[Label], labels: Sequence[str]
) -> Array:
    """Each pool text's label, or else the phrases' vote.

    A self-trained model's guesses are no use here: asking about what it believes confirms its mistakes.
    """
    votes = phrases.votes(terms, terms.matrix, answered, labels)
    guesses = (votes == votes.max(axis=1, keepdims=True)) & (votes > 0)
    known = dict(zip((example.text for example in labelled), phrases.indicators(labelled, labels), strict=True))
    return np.array([known.get(text, guess) for text, guess in zip(terms.texts, guesses, strict=True)])
