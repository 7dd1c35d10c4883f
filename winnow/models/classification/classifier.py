"""A linear text classifier."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.preprocessing import normalize

from winnow.core.types import PERSON, Array, Document, Label, Prediction, Progress, Reading, Snapshot
from winnow.models.classification.logistic import NEVER, fit_logistic
from winnow.models.encoders.frozen import SentenceEncoder
from winnow.selection import phrases, uncertainty
from winnow.selection.terms import Terms, are_short, project_terms

_TERM_SCALE = 0.85  # beside the embedding
_TEXT_WEIGHT = 30.0  # against the regulariser
_MEMORISED_EMBEDDING = 0.8  # against 1 for terms alone, of which texts share far less
_PROJECTION = 128
_BALD_PASSES, _BALD_DROPOUT = 25, 0.5


class Classifier:
    """Logistic regression on tf-idf terms and, for short texts, a sentence embedding.

    It makes one decision among the classes or, where a text may have several, one for each class.
    """

    _terms: Terms
    _classes: list[str]
    _each: bool
    _weights: Array  # (features + 1, classes); the last row is the bias

    def __init__(self, labels: Sequence[str], encoder: SentenceEncoder, always_embed: bool, progress: Progress) -> None:
        self._labels, self._encoder, self._progress = labels, encoder, progress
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
        texts = [label.text for label in labels]
        by_people = np.array([label.origin == PERSON for label in labels], bool)
        self._progress("Counting words")
        self._terms = terms = project_terms(labels, pool)
        self._embeds = self._uses_encoder(terms.texts)
        answered = {name for label in labels for name in label.answer}
        self._classes = [name for name in self._labels if name in answered]
        self._each = any(len(label.answer) != 1 for label in labels)
        self._progress("Training")
        truth, weights = phrases.indicators(labels, self._classes), _TEXT_WEIGHT * np.array([x.weight for x in labels])
        if by_people.any() and not self._each:  # each class weighs the same, so that a rare one is soon learned
            shares = 1 / (truth[by_people] @ truth[by_people].sum(axis=0))
            weights[by_people] = weights[by_people] * shares / shares.mean()
        self._solve(
            self._features(texts), truth, weights, by_people.all() * (_MEMORISED_EMBEDDING if self._embeds else 1)
        )

    def class_scores(self, texts: Sequence[str], classes: Sequence[str]) -> Array:
        """Before the softmax, shape (texts, classes)."""
        scores = np.full((len(texts), len(classes)), NEVER, dtype=np.float32)
        scores[:, [classes.index(name) for name in self._classes]] = self._scores(self._features(texts))
        return scores

    def predict(self, texts: Sequence[str]) -> list[Prediction]:
        decisions = self._decisions(self._scores(self._features(texts)))
        return [
            Prediction(tuple(sorted(self._classes[index] for index in self._chosen(choice))), float(confidence))
            for choice, confidence in zip(decisions.argmax(axis=2), decisions.max(axis=2).prod(axis=1), strict=True)
        ]

    def uncertainty(self, texts: Sequence[str], strategy: str, seed: int) -> Array:
        features = self._features(texts)
        if strategy == "bald":
            masks = np.random.default_rng(seed).random((_BALD_PASSES, len(self._weights) - 1, 1)) >= _BALD_DROPOUT
            passes = (
                features @ (self._weights[:-1] * mask / (1 - _BALD_DROPOUT)) + self._weights[-1] for mask in masks
            )
            return uncertainty.disagreement(np.stack([self._decisions(scores).argmax(axis=2) for scores in passes]))
        decisions = self._decisions(self._scores(features))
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
        features = self._features(texts)
        used = features @ sparse.diags(np.linalg.norm(self._weights[:-1], axis=1))
        content = normalize(used @ np.random.default_rng(0).standard_normal((used.shape[1], _PROJECTION), np.float32))
        classes = normalize(np.sqrt(self._expected_classes(features) + 1e-9))
        states = np.hstack([content, classes]).astype(np.float32)
        return [Reading(state[None], np.ones(1, np.float32), kind) for state, kind in zip(states, classes, strict=True)]

    def snapshot(self) -> Snapshot:
        facts = {"terms": self._terms.names, "classes": self._classes, "each": self._each, "embeds": self._embeds}
        return Snapshot({"weights": self._weights, "idf": self._terms.idf}, facts)

    def restore(self, snapshot: Snapshot) -> None:
        self._terms, self._weights = Terms(snapshot.facts["terms"], snapshot.arrays["idf"]), snapshot.arrays["weights"]
        self._classes, self._each, self._embeds = (snapshot.facts[key] for key in ("classes", "each", "embeds"))

    def _uses_encoder(self, texts: Sequence[str]) -> bool:
        """Long texts are read by their terms alone: encoding them takes hours on a laptop."""
        return are_short(texts) if self._embeds is None else self._embeds

    def _features(self, texts: Sequence[str]) -> sparse.csr_matrix:
        terms = self._terms.weights(texts)
        if not self._embeds:
            return terms
        embeddings = self._encoder.embed(texts) if texts else self._encoder.embed([""])[:0]
        return sparse.hstack([_TERM_SCALE * terms, sparse.csr_matrix(embeddings)], format="csr")

    def _scores(self, features: sparse.csr_matrix) -> Array:
        return features @ self._weights[:-1] + self._weights[-1]

    def _decisions(self, scores: Array) -> Array:
        """Probabilities, shape (texts, decisions, options)."""
        return softmax(np.stack([0 * scores, scores], axis=2) if self._each else scores[:, None], axis=2)

    def _expected_classes(self, features: sparse.csr_matrix) -> Array:
        """Shape (texts, all labels): one width for all rounds, as a filter that learned earlier needs."""
        decisions = self._decisions(self._scores(features))
        expected = np.zeros((len(decisions), len(self._labels)))
        columns = [self._labels.index(label) for label in self._classes]
        expected[:, columns] = decisions[:, :, 1] if self._each else decisions[:, 0]
        return expected

    def _chosen(self, choice: Array) -> Array:
        return np.flatnonzero(choice) if self._each else choice

    def _solve(self, features: sparse.csr_matrix, truth: Array, weights: Array, memorised: float) -> None:
        used = np.flatnonzero(features.getnnz(axis=0))
        rows = [*used, features.shape[1]]
        self._weights = np.zeros((features.shape[1] + 1, len(self._classes)), dtype=np.float32)
        if self._each:
            for column, wanted in enumerate(truth.T):
                fitted = fit_logistic(features[:, used], wanted.astype(int), weights, 2, memorised)
                self._weights[rows, column] = fitted[:, 1] - fitted[:, 0]
        else:
            self._weights[rows] = fit_logistic(
                features[:, used], truth.argmax(axis=1), weights, truth.shape[1], memorised
            )
