"""Ticked phrases vote on the texts that hold them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from winnow.core.types import Answer, Array, Document, Label
from winnow.selection import phrases
from winnow.selection.terms import project_terms

_GUESSED_TEXTS = 10_000
_CONFIDENT_SHARE = 0.6
_LEAST_VOTED = 100  # texts of a class that are kept: a small pool has no votes to spare
# In people's labels: all guesses together, and one at most.
_ALL_GUESSES, _ONE_GUESS = 20_000 / 30, 1 / 3
_HALVING_LABELS = 200  # with so many labelled texts, the guesses weigh half


@dataclass(frozen=True)
class Phrases:
    labels: tuple[str, ...]
    answered: Sequence[Label] = ()  # each with the labels that it points to, which may be none
    waiting: Sequence[Document] = ()
    unsure: Sequence[Document] = ()  # skipped or "can't tell", for a kind to which that is not the same as none

    @property
    def asked(self) -> list[Label | Document]:
        return [*self.answered, *self.unsure, *self.waiting]

    @property
    def done(self) -> int:
        """Decisions that people have made."""
        return len(self.answered) + len(self.unsure)

    @property
    def told(self) -> list[Answer]:
        return [phrase.answer for phrase in self.answered if phrase.answer]

    def teach(self, model: Any, known: Sequence[Label], pool: Sequence[Document], seed: int) -> list[Label]:
        vote = self.vote(model, known, pool, seed)
        return vote.first_guesses() if vote else []

    def vote(self, model: Any, known: Sequence[Label], pool: Sequence[Document], seed: int) -> Vote | None:
        """None if no text that the model can read yet holds a ticked phrase."""
        if not self.told:
            return None
        terms = project_terms(known, pool)
        ticked = [phrase for phrase in self.answered if phrase.answer and phrase.text in terms.number]
        answered = {name for label in [*known, *ticked] for name in label.answer}
        classes, by_text = [name for name in self.labels if name in answered], {d.text: d for d in pool}
        left_out = {label.text for label in known} | set(model.unprepared(terms.texts))
        texts = [text for text in terms.texts if text not in left_out][:_GUESSED_TEXTS]
        votes = phrases.votes(terms, terms.weights(texts), ticked, classes)
        return (
            Vote(model, known, pool, seed, [by_text[text] for text in texts], classes, votes) if votes.any() else None
        )


@dataclass(frozen=True)
class Vote:
    model: Any  # a classifier
    known: Sequence[Label]
    pool: Sequence[Document]
    seed: int
    documents: Sequence[Document]
    classes: list[str]
    votes: Array  # (documents, classes)

    def first_guesses(self) -> list[Label]:
        # A class without phrases would never be guessed, so labelled texts help from the start if they cover all.
        helped = phrases.indicators(self.known, self.classes).any(axis=0).all() and not self.votes.any(axis=0).all()
        return self.guesses(self.with_model([]) if helped else self.votes, "phrases", _CONFIDENT_SHARE, _LEAST_VOTED)

    def with_model(self, guesses: Sequence[Label]) -> Array:
        """The votes keep their say, or the model drifts from the classes to the pool's main topics."""
        self.model.fit([*self.known, *guesses], self.seed, self.pool)
        scores = self.model.class_scores([document.text for document in self.documents], self.classes)
        return _standardised(scores) + _standardised(self.votes)

    def guesses(self, scores: Array, origin: str, share: float, least: int = 0) -> list[Label]:
        """Of the texts in which each class leads, the share where it leads by most. Each class weighs the same."""
        ranked = np.sort(np.pad(scores, ((0, 0), (1, 0)), constant_values=scores.min(initial=0)), axis=1)
        lead, leader = ranked[:, -1] - ranked[:, -2], scores.argmax(axis=1)
        class_weight = _ALL_GUESSES / (1 + len(self.known) / _HALVING_LABELS) / len(self.classes)
        several, guesses = any(len(label.answer) != 1 for label in self.known), []
        for column, name in enumerate(self.classes):
            own = np.flatnonzero((leader == column) & (lead > 0))
            kept = own[np.argsort(-lead[own])[: max(least, int(np.ceil(share * len(own))))]]
            for row in kept.tolist():
                # A second class that phrases point to is no negative example.
                others = [self.classes[other] for other in np.flatnonzero(self.votes[row])] if several else []
                weight = min(class_weight / len(kept), _ONE_GUESS)
                guesses.append(Label(self.documents[row], tuple(sorted({name, *others})), origin, weight))
        return guesses


def _standardised(scores: Array) -> Array:
    centred = scores - scores.mean(axis=1, keepdims=True)
    return centred / max(centred.std(), 1e-9)
