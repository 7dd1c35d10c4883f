"""A linear text classifier that learns from labelled texts and from ticked phrases at once."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.preprocessing import normalize

from winnow.core import Array, Background, Example, Prediction, Problem, Progress, Reading, Snapshot
from winnow.models.classification.logistic import fit_logistic
from winnow.models.encoders.frozen import SentenceEncoder
from winnow.selection import phrases, uncertainty
from winnow.selection.terms import PoolTerms, Terms, are_short, pool_terms

_TERM_SCALE = 0.85  # beside the embedding
_TEXT_WEIGHT = 30.0  # against the regulariser
_MEMORISED_EMBEDDING = 0.8  # against 1 for terms alone, of which texts share far less
_GUESSES_WEIGHT = 20_000.0  # of all guessed texts together
_HALVING_LABELS = 200  # with so many labelled texts, the guesses weigh half
_GUESSED_TEXTS = 10_000
_CONFIDENT_SHARES = (0.6, 0.7, 0.8)  # of the guesses that each pass of self-training keeps
_LEAST_VOTED = 100  # texts of a class that the first pass keeps: a small pool has no votes to spare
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

    def __init__(self, problem: Problem, encoder: SentenceEncoder, always_embed: bool, progress: Progress) -> None:
        self._problem, self._encoder, self._progress = problem, encoder, progress
        self._embeds: bool | None = always_embed or None

    @property
    def pretrained(self) -> str | None:
        return None if self._embeds is False else self._encoder.name

    def unprepared(self, texts: Sequence[str]) -> list[str]:
        return self._encoder.missing(texts) if self._uses_encoder(texts) else []

    def prepare(self, texts: Sequence[str]) -> None:
        if self._uses_encoder(texts):
            self._encoder.prepare(texts)

    def fit(self, examples: Sequence[Example], seed: int, background: Background | None = None) -> None:
        background, texts = background or Background(), [example.text for example in examples]
        self._progress("Counting words")
        self._terms = terms = pool_terms([*texts, *background.texts])
        self._embeds = self._uses_encoder(terms.texts)
        ticked = [phrase for phrase in background.phrases if phrase.answer and phrase.text in terms.number]
        answered = {label for example in [*examples, *ticked] for label in example.answer or ()}
        self._classes = [label for label in self._problem.labels if label in answered]
        self._each = any(len(example.answer or ()) != 1 for example in examples)
        self._progress("Training")
        known, truth = self._features(texts), phrases.indicators(examples, self._classes)
        self._solve(known, truth, self._text_weights(truth), _MEMORISED_EMBEDDING if self._embeds else 1)
        if ticked:
            self._spread(known, truth, terms, ticked, set(texts))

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
        """Shape (texts, the problem's labels): one width for all rounds, as a filter that learned earlier needs."""
        decisions = self._decisions(self._scores(features))
        expected = np.zeros((len(decisions), len(self._problem.labels)))
        columns = [self._problem.labels.index(label) for label in self._classes]
        expected[:, columns] = decisions[:, :, 1] if self._each else decisions[:, 0]
        return expected

    def _chosen(self, choice: Array) -> Array:
        return np.flatnonzero(choice) if self._each else choice

    def _text_weights(self, truth: Array) -> Array:
        """Each class weighs the same in all, so that a rare one is learned from its first few labels."""
        if self._each or not len(truth):
            return np.full(len(truth), _TEXT_WEIGHT)
        shares = 1 / (truth @ truth.sum(axis=0))
        return _TEXT_WEIGHT * shares / shares.mean()

    def _solve(self, features: sparse.csr_matrix, truth: Array, weights: Array, memorised: float = 0) -> None:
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

    def _spread(
        self, known: sparse.csr_matrix, truth: Array, terms: PoolTerms, ticked: Sequence[Example], labelled: set[str]
    ) -> None:
        """Phrases vote on the pool, and the model then retrains on its own most confident guesses."""
        left_out = labelled | set(self.unprepared(terms.texts))
        texts = [text for text in terms.texts if text not in left_out][:_GUESSED_TEXTS]
        features = self._features(texts)
        scores = votes = phrases.votes(terms, terms.weights(texts), ticked, self._classes)
        # A class without phrases would never be guessed, so labelled texts help from the start if they cover all.
        if len(texts) and truth.any(axis=0).all() and not votes.any(axis=0).all():
            scores = _standardised(self._scores(features)) + _standardised(votes)
        class_weight = _GUESSES_WEIGHT / (1 + len(truth) / _HALVING_LABELS) / len(self._classes)
        for step, share in enumerate(_CONFIDENT_SHARES if votes.any() else ()):
            rows = _confident_rows(scores, share, least=0 if step else _LEAST_VOTED)
            guesses = np.eye(len(self._classes), dtype=bool)[scores[rows].argmax(axis=1)]
            guess_weights = np.minimum(class_weight / (guesses @ guesses.sum(axis=0)), _TEXT_WEIGHT / 3)
            if self._each:  # a second class that phrases point to is no negative example
                guesses |= votes[rows] > 0
            weights = np.concatenate([self._text_weights(truth), guess_weights])
            self._solve(sparse.vstack([known, features[rows]], format="csr"), np.vstack([truth, guesses]), weights)
            # The votes keep their say, or the model drifts from the classes to the pool's main topics.
            scores = _standardised(self._scores(features)) + _standardised(votes)


def _standardised(scores: Array) -> Array:
    centred = scores - scores.mean(axis=1, keepdims=True)
    return centred / max(centred.std(), 1e-9)


def _confident_rows(scores: Array, share: float, least: int) -> Array:
    """Of the rows in which each class leads, the share where it leads by most."""
    ranked = np.sort(np.pad(scores, ((0, 0), (1, 0)), constant_values=scores.min(initial=0)), axis=1)
    lead, leader = ranked[:, -1] - ranked[:, -2], scores.argmax(axis=1)
    rows = [np.flatnonzero((leader == column) & (lead > 0)) for column in range(scores.shape[1])]
    return np.concatenate([own[np.argsort(-lead[own])[: max(least, int(np.ceil(share * len(own))))]] for own in rows])
