"""A linear text classifier."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit, softmax
from sklearn.preprocessing import normalize

from winnow.core.knowledge import NAMES, PHRASES, TERMS
from winnow.core.types import PERSON, Answer, Array, Document, Label, Prediction, Progress, Reading, Snapshot
from winnow.models.classification import thresholds
from winnow.models.classification.fitting import PRIORS, expected_shares, fit_weights, unseen_scores
from winnow.models.classification.logistic import chances_of, fit_logistic
from winnow.models.classification.rows import Rows, folded
from winnow.models.classification.space import Space, stored_rows
from winnow.models.encoders.frozen import SentenceEncoder
from winnow.selection import uncertainty
from winnow.selection.phrases import indicators
from winnow.selection.terms import Terms, are_short, project_terms

_FEWEST_READ = 50  # of the pool, to know where its centre lies
_PEOPLE_DECIDE = 10  # labels of theirs, from which on only those tell how many classes a text has
_NOTHING = "\0"  # stands in for an empty answer, as one more class
_PROJECTION = 128
_UPDATE_WEIGHT = 5.0  # of a label, against staying as it is
_BALD_PASSES, _BALD_DROPOUT = 25, 0.5


class Classifier:
    """Logistic regression on tf-idf terms and, for short texts, a sentence embedding.

    It makes one decision among the classes or, where many texts have several or none, one for each class. If the
    project allows `multiple` classes, either way a text gets each whose chance is over that class's threshold.
    """

    _terms: Terms
    _classes: list[str]
    _each: bool
    _weights: Array  # (features + 1, classes); the last row is the bias. One more column may be for no class.
    _thresholds: Array | None  # of each column; None where they are all a half

    def __init__(
        self, labels: Sequence[str], multiple: bool, encoder: SentenceEncoder, always_embed: bool, progress: Progress
    ) -> None:
        self._labels, self._multiple, self._encoder, self._progress = labels, multiple, encoder, progress
        self._embeds: bool | None = always_embed or None

    @property
    def pretrained(self) -> str | None:
        return None if self._embeds is False else self._encoder.name

    def unprepared(self, texts: Sequence[str]) -> list[str]:
        return self._encoder.missing(texts) if self._uses_encoder(texts) else []

    def prepare(self, texts: Sequence[str]) -> None:
        if self._uses_encoder(texts):
            self._encoder.prepare(texts)

    def fit(self, labels: Sequence[Label], seed: int, pool: Sequence[Document] = ()) -> None:
        examples = [label for label in labels if label.origin not in (NAMES, PHRASES)]
        self._progress("Counting words")
        self._terms = terms = project_terms(examples, pool)
        self._embeds = self._uses_encoder(terms.texts)
        answered = {name for label in labels for name in label.answer}
        self._classes = [name for name in self._labels if name in answered]
        sizes = _sizes(labels)
        self._each = bool((sizes != 1).sum() > thresholds.MOSTLY_ONE * len(sizes))
        single = labels if self._each else [one for label in labels for one in _singly(label)]
        columns = self._classes + [_NOTHING] * any(label.answer == (_NOTHING,) for label in single)
        self.prepare([*(example.text for example in examples), *terms.texts[:_FEWEST_READ]])
        self._progress("Training")
        space = Space(terms, self._encoder, self._embeds)
        self._weights = fit_weights(space, single, columns, self._each, self._embeds)
        self._thresholds = self._fitting_thresholds(space, labels) if self._multiple else None

    def update(self, new: Sequence[Label], older: Sequence[Label]) -> None:
        """The older labels are to keep the chances that they have. What all the texts share is no sign of a class."""
        new = new if self._each else [one for label in new for one in _singly(label)]
        new = [label for label in new if set(label.answer) <= set(self._columns)]  # the others wait for the round
        if not new or not older:
            return
        rows = self._features([label.text for label in (*new, *older)])
        scores, centre = rows @ self._weights, rows.dense.mean(axis=0)
        truth = np.vstack([indicators(new, self._columns), chances_of(scores[len(new) :], self._each)])
        weights = np.full(len(truth), _UPDATE_WEIGHT)
        step = fit_logistic(Rows(rows.terms, rows.dense - centre), truth, weights, scores, self._each)
        step[-1] = -centre @ step[-len(centre) :]
        self._weights = self._weights + step

    def chances(self, texts: Sequence[str], others: Sequence[Answer]) -> list[dict[str, float]]:
        """For each text: the probability of each of its own classes, and of the `others`."""
        rows = (dict(zip(self._labels, row, strict=True)) for row in self.label_chances(texts).tolist())
        return [
            {name: row[name] for name in (*own.answer, *other)}
            for row, own, other in zip(rows, self.predict(texts), others, strict=True)
        ]

    def objections(self, examples: Sequence[Label]) -> list[Prediction]:
        """Its own answers, each with the odds against the annotation. It cannot judge a class that it never met."""
        scores, found = self._scores([example.text for example in examples]), []
        for example, own, row in zip(examples, self._predictions(scores), scores, strict=True):
            answer = example.answer or (_NOTHING,) * (not self._each)
            given = np.array([name in answer for name in self._columns])
            if self._each:  # a class too many is the model's usual mistake, so one that was left out counts for less
                chances = expit(self._over_thresholds(row))
                least = np.where(given, chances, np.sqrt(1 - chances)).min()
            else:
                least = min(softmax(row)[given].sum(), 1)
            objects = own.answer != example.answer and set(answer) <= set(self._columns)
            odds = float(1 / max(least, 1e-12) - 1)
            found.append(Prediction(own.answer, uncertainty.objection(odds) if objects else 0.0))
        return found

    def label_chances(self, texts: Sequence[str]) -> Array:
        """Shape (texts, all labels): one width for all rounds, as a filter that learned earlier needs."""
        chances = np.zeros((len(texts), len(self._labels)))
        columns = [self._labels.index(label) for label in self._classes]
        chances[:, columns] = chances_of(self._scores(texts), self._each)[:, : len(columns)]
        return chances

    def predict(self, texts: Sequence[str]) -> list[Prediction]:
        return self._predictions(self._scores(texts))

    def uncertainty(self, texts: Sequence[str], strategy: str, seed: int) -> Array:
        features = self._features(texts)
        if strategy == "bald":
            masks = np.random.default_rng(seed).random((_BALD_PASSES, len(self._weights) - 1, 1)) >= _BALD_DROPOUT
            passes = (features @ (self._weights * np.vstack([mask / (1 - _BALD_DROPOUT), [1]])) for mask in masks)
            return uncertainty.disagreement(np.stack([self._decisions(scores).argmax(axis=2) for scores in passes]))
        decisions = self._decisions(features @ self._weights)
        if strategy == "entropy":
            return uncertainty.class_entropy(decisions)
        ranked = np.log(np.sort(np.pad(decisions, ((0, 0), (0, 0), (0, 1))), axis=2).clip(1e-12))
        best = ranked[:, :, -1].sum(axis=1)
        if strategy == "least-confidence":
            return uncertainty.least_confidence(best, np.full(len(texts), decisions.shape[1]))
        # The runner-up differs from the best answer in its closest decision.
        return 1 - uncertainty.margin(best, best + (ranked[:, :, -2] - ranked[:, :, -1]).max(axis=1))

    def read(self, texts: Sequence[str]) -> list[Reading]:
        """One state a text: its features, each scaled by how much the model uses it, and its classes."""
        projection = np.random.default_rng(0).standard_normal((len(self._weights), _PROJECTION), np.float32)
        projection[:-1] *= np.linalg.norm(self._weights[:-1], axis=1, keepdims=True)
        projection[-1] = 0
        content = normalize(self._features(texts) @ projection)
        classes = normalize(np.sqrt((chances := self.label_chances(texts)) + 1e-9))
        states = np.hstack([content, classes]).astype(np.float32)
        errors = chances - chances.round() if self._each else uncertainty.errors(chances)
        parts = zip(states[:, None], classes, zip(errors[:, None], self.inputs(texts), strict=True), strict=True)
        return [Reading(state, np.ones(1, np.float32), kind, last_layer) for state, kind, last_layer in parts]

    def inputs(self, texts: Sequence[str]) -> list[Array]:
        """One row a text: its embedding or, without one, its terms folded into few columns."""
        rows = self._encoder.embed(texts) if self._embeds else folded(self._terms.weights(texts))
        return list(rows[:, None])

    def snapshot(self) -> Snapshot:
        facts = {"terms": self._terms.names, "classes": self._classes, "each": self._each, "embeds": self._embeds}
        arrays = {"weights": self._weights, "idf": self._terms.idf}
        if self._thresholds is None and self._columns == self._classes:
            return Snapshot(arrays, facts)
        return Snapshot(arrays | {"thresholds": self._least_chances}, facts | {"format": 2})

    def restore(self, snapshot: Snapshot) -> None:
        self._terms, self._weights = Terms(snapshot.facts["terms"], snapshot.arrays["idf"]), snapshot.arrays["weights"]
        self._classes, self._each, self._embeds = (snapshot.facts[key] for key in ("classes", "each", "embeds"))
        self._thresholds = snapshot.arrays.get("thresholds")

    @property
    def _columns(self) -> list[str]:
        return [*self._classes, _NOTHING][: self._weights.shape[1]]

    @property
    def _least_chances(self) -> Array:
        return np.full(self._weights.shape[1], thresholds.EVEN) if self._thresholds is None else self._thresholds

    def _fitting_thresholds(self, space: Space, labels: Sequence[Label]) -> Array | None:
        shares = np.pad(expected_shares(labels, self._classes), (0, len(self._columns) - len(self._classes)))
        if not self._each:
            chances = softmax(space.pool @ self._weights, axis=1) if space.landscape.has_shape else None
            return thresholds.of_a_second(chances, shares, _sizes(labels))
        if not space.landscape.has_shape or all(label.origin in PRIORS for label in labels):
            return None
        if not self._embeds:  # its bias is set for unseen texts already
            return thresholds.of_each(expit(space.pool @ self._weights), shares, calibrated=False)
        scores = unseen_scores(space, labels, self._classes, self._weights)
        return thresholds.of_each(expit(scores), shares, calibrated=True)

    def _uses_encoder(self, texts: Sequence[str]) -> bool:
        """Long texts are read by their terms alone: encoding them takes hours on a laptop."""
        return bool(texts) and are_short(texts) if self._embeds is None else self._embeds

    def _features(self, texts: Sequence[str]) -> Rows:
        return stored_rows(self._terms, self._encoder if self._embeds else None, texts)

    def _scores(self, texts: Sequence[str]) -> Array:
        return self._features(texts) @ self._weights

    def _predictions(self, scores: Array) -> list[Prediction]:
        """Each as confident as it is of all its decisions, or of all the classes that it chose in one."""
        chances = chances_of(scores, self._each)
        chosen = chances > self._least_chances
        if not self._each:
            likeliest = chances.argmax(axis=1)
            chosen[likeliest == len(self._classes)] = False
            chosen[np.arange(len(chosen)), likeliest] = True
        confidences = np.where(chosen, chances, 1 - chances if self._each else 1).prod(axis=1)
        return [
            Prediction(tuple(sorted(self._classes[index] for index in np.flatnonzero(own))), float(confidence))
            for own, confidence in zip(chosen[:, : len(self._classes)], confidences, strict=True)
        ]

    def _decisions(self, scores: Array) -> Array:
        """Probabilities, shape (texts, decisions, options). One for each class is even at its threshold."""
        options = np.stack([0 * scores, self._over_thresholds(scores)], axis=2) if self._each else scores[:, None]
        return softmax(options, axis=2)

    def _over_thresholds(self, scores: Array) -> Array:
        return scores - logit(self._least_chances.clip(1e-9))


def _sizes(labels: Sequence[Label]) -> Array:
    """Of the answers that tell how many classes a text has."""
    telling = [label for label in labels if label.origin == PERSON]
    if len(telling) < _PEOPLE_DECIDE:
        telling = [label for label in labels if label.origin not in (NAMES, PHRASES, TERMS)]
    return np.array([len(label.answer) for label in telling])


def _singly(label: Label) -> list[Label]:
    """For one decision among the classes. A source of guesses is learned from as it is."""
    if len(label.answer) == 1 or label.origin in PRIORS:
        return [label]
    names = label.answer or (_NOTHING,)
    return [replace(label, answer=(name,), weight=label.weight / len(names)) for name in names]
