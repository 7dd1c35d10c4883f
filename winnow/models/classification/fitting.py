"""A classifier's weights: what the user knows, corrected by the labels, and settled on the pool."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from winnow.core.knowledge import IMPORTED, NAMES, PHRASES, TERMS
from winnow.core.types import PERSON, Array, Label
from winnow.models.classification import priors
from winnow.models.classification.landscape import lead
from winnow.models.classification.logistic import chances_of, fair_bias, fit_logistic, left_out
from winnow.models.classification.self_training import from_phrases
from winnow.models.classification.space import Space
from winnow.selection.phrases import indicators

_TEXT_WEIGHT = 50.0  # against the regulariser
# So many times less beside trusted phrases: a few long texts would bend what the whole pool has borne out.
_BESIDE_PHRASES = 16
_EVEN_START = 3  # examples that each class is credited with, in its share
_CHANCES = 4
_SETTLING = 0.25
PRIORS = (NAMES, PHRASES, TERMS, IMPORTED)


def fit_weights(space: Space, labels: Sequence[Label], classes: Sequence[str], each: bool, embeds: bool) -> Array:
    """Shape (stored features + 1, classes). With `each`, a text may have any number of the classes."""
    examples = [label for label in labels if label.origin not in PRIORS]
    texts, truth = [example.text for example in examples], indicators(examples, classes)
    by_people, weights = np.array([x.origin == PERSON for x in examples], bool), np.array([x.weight for x in examples])
    if not each:
        weights[by_people] *= priors.balanced(truth[by_people])
    stored = space.stored_rows(texts)
    found = np.zeros((stored.width, len(classes)), np.float32)
    found[-1] = logit(_shares(truth).clip(0.01, 0.99)) * each
    text_weight = _TEXT_WEIGHT
    if sources := _sources(space, labels, classes):
        scores = np.stack([stored @ source for source in sources.values()])
        # The phrases have taken from the names what they bear out, so only people's labels can bring those back.
        counted = np.array([origin != NAMES or PHRASES not in sources for origin in sources])
        telling = weights * ~_is_unheard_of(truth, labels, classes) if PHRASES in sources else weights
        factors = priors.trust(scores, counted / counted.sum(), found[-1], truth, telling, each)
        if PHRASES in sources and not embeds:
            # The queue holds the hardest texts, on which right phrases earn only half of their due.
            earned = float(factors[place := [*sources].index(PHRASES)])
            factors[place] = np.clip(priors.usual_trust(len(classes)), earned, 2 * earned)
            text_weight /= _BESIDE_PHRASES ** min(2 * earned, 1)
        found += sum(factor * source for factor, source in zip(factors, sources.values(), strict=True))
    if examples:
        rows = space.rows(texts)
        found += space.from_rows(fit_logistic(rows, truth, text_weight * weights, stored @ found, each))
        if by_people.all() and not embeds:
            found[-1] += fair_bias(rows, stored @ found, truth, text_weight * weights, each)
    if examples and space.landscape.has_shape and embeds and not each:
        _settle(found, space)
    return found


def _is_unheard_of(truth: Array, labels: Sequence[Label], classes: Sequence[str]) -> Array:
    """Texts of a class that no source knows. Those are sought out, and must not discredit what is known of the rest."""
    known = indicators([label for label in labels if label.origin in PRIORS], classes).any(axis=0)
    return truth[:, ~known].sum(axis=1) > 0


def _sources(space: Space, labels: Sequence[Label], classes: Sequence[str]) -> dict[str, Array]:
    """The weights that each kind of knowledge gives alone."""
    given = {origin: [label for label in labels if label.origin == origin] for origin in PRIORS}
    named = priors.from_names(space, given[NAMES], classes)
    found = {NAMES: named} if given[NAMES] else {}
    if given[PHRASES]:
        found[PHRASES] = from_phrases(space, given[PHRASES], classes, named)
    return found | {one: priors.from_guesses(space, given[one], classes) for one in (TERMS, IMPORTED) if given[one]}


def unseen_scores(space: Space, labels: Sequence[Label], classes: Sequence[str], found: Array) -> Array:
    """Of the pool, for each class alone. A fit is sure of people's texts, which in the end are all of the pool."""
    scores, places = space.pool @ found, {text: place for place, text in enumerate(space.texts)}
    if known := [label for label in labels if label.origin == PERSON and label.text in places]:
        own, rows = [places[label.text] for label in known], space.rows([label.text for label in known])
        weights = _TEXT_WEIGHT * np.array([label.weight for label in known])
        scores[own] = left_out(rows, scores[own], indicators(known, classes), weights, each=True)
    return scores


def expected_shares(labels: Sequence[Label], classes: Sequence[str]) -> Array:
    """Of the pool. A class that people never choose may be absent, once they have had a few chances for each."""
    truth = indicators([label for label in labels if label.origin not in PRIORS], classes)
    return _shares(truth) * (truth.any(axis=0) | (len(truth) < _CHANCES * len(classes)))


def _shares(truth: Array) -> Array:
    return (truth.sum(axis=0) + _EVEN_START) / (len(truth) + _EVEN_START * truth.shape[1])


def _settle(weights: Array, space: Space) -> None:
    scores = space.pool @ weights
    step = _SETTLING / (1 + weights.shape[1] / 20)  # a class among many has too few texts to be told by its neighbours
    moved = step * lead(scores) * space.from_points(space.landscape.settled(chances_of(scores, each=False)))
    weights[:] = (weights + moved) / (1 + step)
