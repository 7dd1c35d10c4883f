"""The next phrases to ask about: those whose texts the class names and the answers so far leave open."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from winnow.core.types import Array, Document, Label, Resources, WinnowError
from winnow.models.classification.landscape import lead
from winnow.models.encoders.language import is_foreign
from winnow.models.encoders.store import FeatureStore
from winnow.selection import phrases
from winnow.selection.terms import PoolTerms, are_short, project_terms
from winnow.teachers.phrases import Phrases

_READ_TEXTS = 10_000
_SHARPNESS = 4.0
_FEW_TICKS = 10  # until a class has so many, phrases are sought for it


def next_phrases(
    names: Sequence[str],
    known: Sequence[Label],
    pool: Sequence[Document],
    so_far: Phrases,
    count: int,
    resources: Resources,
    model: Any = None,
) -> list[str]:
    """Up to `count` new phrases. `names` are what people know the labels by, and `model` is a trained classifier."""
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
    encoder = FeatureStore(resources.cache, resources.progress, is_foreign(terms.texts)).sentences()
    embeddings = encoder.embed(texts)
    affinity = phrases.name_affinity(embeddings, encoder.embed([name.replace("_", " ") for name in names]))
    ticks = phrases.indicators(answered, so_far.labels)
    waiting = set(model.unprepared(terms.texts) if model else terms.texts)
    texts = [text for text in terms.texts if text not in waiting][:_READ_TEXTS]
    if len(texts) >= min(len(terms.texts), _READ_TEXTS) / 10:
        # Squared, because a model that has seen no labelled text is more modest than it needs to be.
        weights, chances = terms.weights(texts), normalize(model.label_chances(texts) ** 2, "l1")
    else:
        weights = terms.matrix[:_READ_TEXTS]
        chances = _by_their_phrases(terms, weights, answered, ticks, weights[:, candidates] @ affinity[len(ticks) :])
    # In long texts most phrases say nothing, and those of one class would crowd out the others'.
    has_a_turn = (ticks.sum(axis=0) < _FEW_TICKS) | (not are_short(terms.texts))
    worth = phrases.worth(weights[:, candidates].sign(), chances, has_a_turn)
    worth *= _sounds_telling(embeddings, affinity.max(axis=1), ticks.sum(axis=1) > 0)[:, None]
    return phrases.choose_phrases(terms, candidates, worth, {phrase.text for phrase in so_far.asked}, count)


def _by_their_phrases(
    terms: PoolTerms, weights: sparse.csr_matrix, answered: Sequence[Label], ticks: Array, by_names: Array
) -> Array:
    """Each text's chances of the classes where there is no model to ask, or it has encoded few texts."""
    votes = weights[:, [terms.number[phrase.text] for phrase in answered]] @ ticks.astype(np.float32)
    votes, by_names = (scores - scores.mean(axis=0) for scores in (votes, by_names))
    scores = 2 * votes / lead(votes) + by_names / lead(by_names)
    return softmax(_SHARPNESS * scores / lead(scores), axis=1)


def _sounds_telling(embeddings: Array, affinity: Array, is_ticked: Array) -> Array:
    """How much each candidate sounds like the phrases that were ticked or, before that is known, like a name.

    The first rows are the answered phrases, and the rest the candidates.
    """
    answered = len(is_ticked)
    if is_ticked.all() or not is_ticked.any():
        return expit(2 * (affinity[answered:] - 2))
    features = np.c_[embeddings, affinity / 10]
    model = LogisticRegression(C=10, max_iter=500).fit(features[:answered], is_ticked)
    return model.predict_proba(features[answered:])[:, 1]
